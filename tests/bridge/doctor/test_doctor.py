import json

import pytest

from bridge.doctor import check_hermes
from bridge.settings import settings_from
from exporter.sdk.checkup import Level
from exporter.sdk.stage import StagedProcesses
from tests.support import telegram_faults as faults
from tests.support.homes import copy_home, fingerprint, read_only
from tests.support.loopback import Canned, Response
from tests.support.programs import run_bridge, start_bridge
from tests.support.telegram import TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    return copy_home("gateway-0.19.0", tmp_path)


def failures(done):
    assert done.returncode == 1, done.stdout + done.stderr
    assert TOKEN not in done.stdout
    return [line for line in done.stdout.splitlines() if line.startswith("✗") and "none is running" not in line]


def findings(home, environment):
    identity, processes = json.loads((home / "gateway.pid").read_text()), StagedProcesses()
    processes.add(identity["pid"], identity["start_time"], 0).environment = environment
    return {each.topic: each for each in check_hermes(settings_from({"exporter": {"home": str(home)}}), processes)}


def test_a_sound_set_up_fails_only_for_want_of_a_bridge_and_nothing_is_sent_or_changed(telegram, home, user_home):
    before = fingerprint(home)
    done = run_bridge("doctor", "--home", home, env=telegram.env)
    assert failures(done) == [] and "✗ Bridge: none is running" in done.stdout
    passed = [line[2:].partition(":")[0] for line in done.stdout.splitlines() if line.startswith("✓")]
    assert passed == ["Home", "Rights", "State", "Exporter", "Token", "Chat", "Pin"]
    assert "set `bridge.heartbeat_url`" in done.stdout
    assert (telegram.chat.messages, fingerprint(home), fingerprint(user_home)) == ([], before, {})


def test_it_passes_beside_a_bridge_or_a_timely_once_and_fails_as_soon_as_the_bridge_is_killed(telegram, home):
    def doctor():
        return run_bridge("doctor", "--home", home, env=telegram.env).returncode

    with start_bridge("run", "--home", home, env=telegram.env) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned, "a pinned message")
        assert doctor() == 0
    assert doctor() == 1
    run_bridge("once", "--home", home, env=telegram.env)
    assert doctor() == 0


@pytest.mark.parametrize(
    ("fault", "method", "expected"),
    [
        (faults.UNAUTHORIZED, None, "✗ Token: Telegram refused"),
        (faults.CHAT_NOT_FOUND, "getChat", "✗ Chat: chat not found"),
    ],
)
def test_a_bad_token_or_chat_fails_with_its_fix(telegram, home, fault, method, expected):
    telegram.fail(fault, method)
    [failure] = failures(run_bridge("doctor", "--home", home, env=telegram.env))
    assert failure.startswith(expected)


def test_a_group_where_the_bot_may_not_pin_and_an_alert_chat_where_it_may_not_post_both_fail(telegram, home):
    telegram.chat.kind, telegram.chat.can_pin = "supergroup", False
    muted = telegram.add_chat(-4000000001, "group", can_pin=False, can_send=False)
    done = run_bridge("doctor", "--home", home, env=telegram.env | {"HERMES_BRIDGE_ALERTS_CHAT_ID": muted.id})
    pin, alerts = failures(done)
    assert "make it an admin" in pin
    assert alerts.startswith("✗ Alert chat: the bot is shut out")


def test_a_discord_webhook_that_is_no_url_fails_and_telegram_is_then_not_required(home, tmp_path):
    (tmp_path / "webhook").write_text("general")
    done = run_bridge("doctor", "--home", home, env={"HERMES_BRIDGE_DISCORD_WEBHOOK_URL_FILE": tmp_path / "webhook"})
    [failure] = failures(done)
    assert failure.startswith("✗ Discord")


def test_on_a_bare_machine_it_names_the_missing_home_and_bot():
    no_home, no_bot = failures(run_bridge("doctor"))
    assert "--home DIR" in no_home
    assert "--use-hermes-bot" in no_bot


def test_a_wrong_exporter_and_a_read_only_state_folder_fail(telegram, tmp_path):
    telegram.chat.kind = "channel"
    with Canned(Response(200, "<html>", "text/html")) as page:
        env = telegram.env | {"HERMES_BRIDGE_STATE_DIR": tmp_path / "state"}
        state, exporter = failures(run_bridge("doctor", "--exporter", page.url, env=env, prefix=read_only(tmp_path)))
    assert "`bridge.state_dir`" in state
    assert "start `hermes-exporter`" in exporter


@pytest.mark.parametrize(
    ("environment", "level"),
    [
        ({"INVOCATION_ID": "5f2c"}, Level.PASSED),
        ({"XPC_SERVICE_NAME": "ai.hermes.gateway"}, Level.PASSED),
        ({"XPC_SERVICE_NAME": "0"}, Level.WARNING),
        ({}, Level.WARNING),
        (None, Level.UNCHECKED),
    ],
)
def test_a_gateway_that_nothing_would_restart_is_a_warning(home, environment, level):
    assert findings(home, environment)["Gateway"].level is level


def test_kanban_dispatch_switched_off_is_a_warning(home):
    assert "Kanban" not in findings(home, {})
    assert "unset" in findings(home, {"HERMES_KANBAN_DISPATCH_IN_GATEWAY": "off"})["Kanban"].text
    (home / "config.yaml").write_text("kanban: {dispatch_in_gateway: false}")
    assert findings(home, {})["Kanban"].level is Level.WARNING


def test_a_file_that_cannot_be_read_fails_the_rights_check(home):
    (home / "state.db").unlink()
    (home / "state.db").symlink_to("gone")  # unreadable for root too
    rights = findings(home, {})["Rights"]
    assert (rights.level, "state.db" in rights.text) == (Level.FAILED, True)


def test_a_folder_that_is_no_home_fails(tmp_path):
    [finding] = check_hermes(settings_from({"exporter": {"home": str(tmp_path)}}), StagedProcesses())
    assert (finding.level, finding.topic) == (Level.FAILED, "Home")
