"""Who is heard, and which bot is polled."""

import gc
import json

import pytest

from bridge.control.access import own_account
from bridge.control.checks import check_control
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from exporter.sdk.checkup import Level
from tests.support import telegram_faults as faults
from tests.support.alerting import issue
from tests.support.homes import copy_home
from tests.support.phone import Phone
from tests.support.programs import run_bridge, start_bridge
from tests.support.telegram import OWN_TOKEN, TOKEN
from tests.support.telegram_chats import OWN_BOT_ID, STRANGER, USER

pytestmark = pytest.mark.slow

IGNORED = "hermes_bridge_ignored_updates_total"
HELP = "/status · "


def test_a_stranger_gets_no_answer_and_causes_nothing(phone, telegram, runs):
    alert = phone.alert_for(issue("gateway_down"))
    question = phone.ask("/do restart")
    theirs = telegram.add_chat(STRANGER)
    for text in ("/start", "/status", "/mute all 1d", "/do restart"):
        phone.updates.say(text, user=STRANGER, chat=theirs)
    for message, label in ((alert, "Mute 2h"), (question, "Confirm")):
        phone.updates.tap(message, label, user=STRANGER, chat=theirs)
        phone.updates.tap(message, label, user=STRANGER)
    assert HELP in phone.ask("/help").text
    assert phone.metric(IGNORED) == 8 and len(phone.said) == 3
    assert not [each for each in theirs.messages if each.sender == OWN_BOT_ID] and not theirs.menu
    assert not phone.updates.answers and not runs.read_text() and not phone.monitor.dispatcher.mutes().mutes


def test_the_owner_is_not_heard_in_another_chat(phone, group):
    phone.updates.say("/status", chat=group)
    phone.ask("/help")
    assert len(group.messages) == 1


def test_in_a_group_nobody_is_heard_unless_listed(telegram, tmp_path, group):
    with Phone(telegram, tmp_path, chat=group) as phone:
        phone.updates.say("/status", chat=group)
        phone.wait_for(lambda: phone.metric(IGNORED) == 1)
    assert not phone.said


def test_in_a_group_only_commands_of_listed_members_that_are_meant_for_us_count(telegram, tmp_path, group):
    with Phone(telegram, tmp_path, chat=group, telegram={"allowed_users": [USER], "thread_id": 7}) as phone:
        alert = phone.alert_for(issue("gateway_down"))
        phone.updates.say("/mute all", user=STRANGER, chat=group)
        phone.updates.tap(alert, "Ack", user=STRANGER, chat=group)
        for text in ("good morning", "/status@other_bot", "/new"):
            phone.updates.say(text, chat=group)
        phone.updates.say("/mute all", chat=group, sender_chat=group.as_json())
        answer = phone.ask("/Help@Test_Status_Bot", thread_id=8)
        assert (HELP in answer.text, answer.thread_id) == (True, 8)
    assert phone.said == [alert, answer] and not phone.updates.answers


def test_what_the_owner_forwards_is_no_command(phone):
    phone.updates.say("/mute all", forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"})
    assert HELP in phone.ask("/help").text and not phone.monitor.dispatcher.mutes().mutes


def test_an_update_of_any_shape_costs_only_itself(phone):
    sound = phone.chat.message_json(phone.chat.post("/nothing", STRANGER))
    for junk in (None, "x", [], {}, -1, 1e300, {"id": "x"}):
        phone.updates.push(message=junk)
        phone.updates.push(callback_query={"id": "1", "from": junk, "message": junk, "data": junk})
        for field in (*sound, "reply_to_message", "message_thread_id"):
            phone.updates.push(message=sound | {field: junk})
    assert HELP in phone.ask("/help").text and len(phone.said) == 1


def test_a_flood_from_strangers_leaves_nothing_behind_and_holds_up_no_alert(phone, telegram):
    def flood(count):
        goal = phone.metric(IGNORED) + count
        for number in range(count):
            sender = {"id": int(goal) * 1000 + number, "is_bot": False, "first_name": "x"}
            chat = {"id": sender["id"], "type": "private"}
            phone.updates.push(message={"message_id": 1, "date": 1, "chat": chat, "from": sender, "text": "/do"})
        return lambda: phone.metric(IGNORED) == goal

    def objects():
        phone.wait_for(lambda: phone.updates.is_polled)
        gc.collect()
        return len(gc.get_objects())

    phone.wait_for(flood(200))
    stored = sorted((path, path.read_bytes()) for path in phone.settings.bridge.state_dir.glob("commands*"))
    before = objects()
    phone.wait_for(flood(3000))
    assert objects() - before < 1000
    assert stored == [(path, path.read_bytes()) for path, _ in stored] and not phone.said
    # The alert needs nothing of the polling, even while that hangs with updates left.
    telegram.fail(faults.HANGS, "getUpdates")
    flood(1000)
    assert phone.alert_for(issue("gateway_down")).buttons and phone.updates.waiting


@pytest.mark.parametrize("rival", ["poller", "webhook"])
def test_a_conflict_stops_the_polling_and_nothing_else(phone, telegram, rival):
    phone.wait_for(lambda: phone.updates.is_polled)
    phone.updates.webhook = "https://example.org/hook" if rival == "webhook" else ""
    phone.updates.interrupt()
    phone.wait_for(lambda: "another program takes this bot's messages" in phone.chat.pinned.text)
    polls = telegram.methods.count("getUpdates")
    assert not phone.alert_for(issue("gateway_down")).buttons and not phone.chat.pinned.buttons
    assert telegram.methods.count("getUpdates") == polls and phone.metric("hermes_bridge_commands_up") == 0


def test_a_bot_that_may_be_hermes_keeps_its_menu_when_the_first_poll_conflicts(telegram, tmp_path):
    phone = Phone(telegram, tmp_path)
    (tmp_path / "hermes").rmdir()
    with phone:
        phone.wait_for(lambda: phone.updates.is_polled)
        phone.updates.interrupt()
        phone.wait_for(lambda: not phone.chat.pinned.buttons)
    assert "setMyCommands" not in telegram.methods


def test_polling_goes_on_after_an_outage(phone, telegram):
    telegram.fail(faults.BAD_GATEWAY, "getUpdates", times=1)
    phone.ask("/help")
    assert HELP in phone.ask("/help").text


def test_with_commands_off_nothing_is_polled_and_no_button_is_shown(telegram, tmp_path):
    env = telegram.own_env | {"HERMES_BRIDGE_TELEGRAM_COMMANDS": None, "HERMES_BRIDGE_ALERTS_AFTER": 0}
    home = copy_home("gateway-0.19.0", tmp_path, state="killed")
    with start_bridge("run", "--home", home, "--period", "0.2", env=env) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned and telegram.chat.unpinned, "an alert")
    assert "getUpdates" not in telegram.methods and not any(each.buttons for each in telegram.chat.messages)


def test_with_hermes_token_run_exits_before_any_call(telegram, tmp_path):
    (tmp_path / ".env").write_text(f"TELEGRAM_BOT_TOKEN={OWN_TOKEN}\n")
    done = run_bridge("run", "--home", tmp_path, env=telegram.own_env | {"HERMES_EXPORTER_LISTEN": "127.0.0.1:0"})
    assert (done.returncode, telegram.calls) == (2, []) and "BotFather" in done.stderr and OWN_TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("file", "content", "more"),
    [
        ("profiles/work/.env", f"export TELEGRAM_BOT_TOKEN='{OWN_TOKEN}'\r\n", {}),
        ("profiles/work/config.yaml", json.dumps({"platforms": {"telegram": {"token": OWN_TOKEN}}}), {}),
        (".env", f"TELEGRAM_BOT_TOKEN={OWN_BOT_ID}:an-earlier-token", {}),
        (".env", f"TELEGRAM_BOT_TOKEN={TOKEN}", {"use_hermes_bot": True}),
    ],
)
def test_the_bot_of_any_profile_is_refused_even_if_that_is_not_watched(tmp_path, file, content, more):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(content)
    telegram = {"commands": True, "chat_id": USER, **more}
    settings = settings_from({"exporter": {"home": tmp_path, "profiles": "default"}, "bridge": {"telegram": telegram}})
    with pytest.raises(SetupError, match="would take the agent's messages"):
        own_account(settings, {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN})


def test_doctor_finds_what_would_keep_commands_and_actions_from_working(telegram, tmp_path, monkeypatch):
    def check(command="true", **more):
        telegram_settings = {"commands": True, "chat_id": USER, "api_url": telegram.url, **more}
        bridge = {"telegram": telegram_settings, "actions": {"restart": {"command": [command]}}}
        findings = check_control(settings_from({"exporter": {"home": tmp_path}, "bridge": bridge}))
        return " ".join(each.text for each in findings if each.level is not Level.PASSED)

    assert "no Telegram bot is set up" in check()
    monkeypatch.setenv("HERMES_BRIDGE_TELEGRAM_TOKEN", OWN_TOKEN)
    assert check() == check(chat_id=-100123, allowed_users=USER) == ""
    assert "is not found" in check("systemctl --user restart")
    assert "nobody can ask for it" in check(commands=False)
    assert "allowed_users" in check(chat_id=-100123) and "allowed_users" in check(allowed_users=STRANGER)
    telegram.updates.webhook = "https://example.org/hook"
    assert "webhook" in check() and "getUpdates" not in telegram.methods
