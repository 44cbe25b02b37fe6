"""The main job, with a real gateway and the bridge as a user starts it."""

from tests.support import telegram_faults as faults
from tests.support.gateway_engine import both_engines
from tests.support.homes import copy_home, fingerprint, small_disk
from tests.support.programs import run_bridge, start_bridge
from tests.support.telegram import TOKEN

# The machine that runs the tests may be short of disk, which is not what is tested here.
QUIET = {"HERMES_BRIDGE_ALERTS_ENABLED": "false", "HERMES_EXPORTER_DISABLED": "disk"}


def wait_for_top_line(bridge, chat, start):
    try:
        bridge.wait_for(lambda: chat.pinned and chat.pinned.top_line.startswith(start), start)
    except AssertionError as error:
        error.add_note(chat.pinned.text if chat.pinned else "nothing is pinned")
        raise


def wait_for_edits(bridge, telegram, count):
    target = telegram.methods.count("editMessageText") + count
    bridge.wait_for(lambda: telegram.methods.count("editMessageText") >= target, f"{count} more edits")


def assert_nothing_private(telegram, folder, *outputs):
    screens = [shown.text for message in telegram.chat.messages for shown in (*message.earlier, message.shown)]
    for text in (*outputs, *screens):
        assert not [
            each for each in (TOKEN.partition(":")[2], str(telegram.chat.id), "PRIVATE-TEXT") if each in text
        ], text
    stored = b"".join(filter(None, fingerprint(folder).values()))
    assert b"message_id" in stored
    assert TOKEN.partition(":")[2].encode() not in stored
    assert b"PRIVATE-TEXT" not in stored


@both_engines
def test_one_message_follows_the_gateway_through_a_kill_and_restarts(gateway, telegram, user_home):
    gateway.ask("PRIVATE-TEXT RUN echo PRIVATE-TEXT")
    assert gateway.run_cron_job(gateway.add_cron_job("digest", prompt="PRIVATE-TEXT"))["last_status"] == "ok"
    flags = ("run", "--use-hermes-bot", "--home", gateway.home, "--period", "1", "--log-level", "debug")
    env, chat = QUIET | {"HERMES_BRIDGE_TELEGRAM_API_URL": telegram.url}, telegram.chat

    with start_bridge(*flags, env=env) as first:
        wait_for_top_line(first, chat, "🟢 Healthy")
        message = chat.pinned
        wait_for_edits(first, telegram, 1)
        gateway.kill()
        screens_before = len(message.earlier) + 1
        wait_for_top_line(first, chat, "🔴 Critical")
        since_the_kill = [shown.text[0] for shown in (*message.earlier, message.shown)][screens_before:]
        assert "🔴" in since_the_kill[:2]
        assert first.stop() == 0
        assert message.top_line.startswith("⚪ Monitor stopped")

    with start_bridge(*flags, env=env) as second:
        wait_for_top_line(second, chat, "🔴 Critical")
        gateway.start()
        wait_for_top_line(second, chat, "🟢 Healthy")
        second.kill()

    with start_bridge(*flags, env=env) as third:
        wait_for_edits(third, telegram, 2)

    assert chat.messages == [message] == [chat.pinned]
    assert message.shown.tappable == []
    assert_nothing_private(telegram, user_home, first.output, second.output, third.output)


@both_engines
def test_the_chat_is_the_one_that_sethome_stored(make_gateway, telegram):
    gateway = make_gateway(dotenv={"TELEGRAM_HOME_CHANNEL": None, "TELEGRAM_ALLOWED_USERS": f"5,{telegram.chat.id}"})
    once = ("once", "--use-hermes-bot", "--home", gateway.home)
    env = QUIET | {"HERMES_BRIDGE_TELEGRAM_API_URL": telegram.url}
    refused = run_bridge(*once, env=env)
    assert (refused.returncode, "/sethome" in refused.stderr) == (2, True)
    gateway.start()
    gateway.say("/sethome")
    gateway.wait_for(lambda: "TELEGRAM_HOME_CHANNEL=" in (gateway.home / ".env").read_text(), "a home channel")
    assert run_bridge(*once, env=env).returncode == 0
    assert telegram.chat.pinned
    gateway.kill()


def test_no_failure_puts_the_token_or_the_chat_in_a_debug_log(telegram, tmp_path, user_home):
    home = copy_home("stores-0.22.2", tmp_path)
    for fault in (faults.PROXY_PAGE, faults.UNAUTHORIZED, faults.DROPPED, faults.NOT_FOUND, faults.BAD_MARKUP):
        telegram.fail(fault, "editMessageText", times=1)
    flags = ("--home", home, "--log-level", "debug")
    with start_bridge("run", *flags, "--period", "0.2", env=telegram.env) as bridge:
        wait_for_edits(bridge, telegram, 7)
    telegram.fail(faults.PROXY_PAGE)
    others = [run_bridge(command, *flags, env=telegram.env) for command in ("once", "doctor")]
    assert [done.returncode for done in others] == [1, 1]
    assert "refused the bot token" in bridge.output
    assert_nothing_private(telegram, user_home, bridge.output, *(done.stdout + done.stderr for done in others))


def test_once_obeys_a_flood_limit_that_an_earlier_run_met_and_says_so_in_one_line(telegram, tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    telegram.fail(faults.flood(600), times=1)
    for _ in range(2):
        done = run_bridge("once", "--home", home, env=telegram.env)
        assert (done.returncode, done.stderr.count("\n"), "flood limit" in done.stderr) == (1, 1, True), done.stderr
    assert len(telegram.calls) == 1


def test_a_full_disk_causes_no_second_message(telegram, tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    with small_disk(tmp_path / "disk") as disk:
        disk.fill()
        env = telegram.env | QUIET | {"HERMES_BRIDGE_STATE_DIR": disk.path}
        for _ in range(2):
            with start_bridge("run", "--home", home, "--period", "0.2", env=env, prefix=disk.prefix) as bridge:
                wait_for_edits(bridge, telegram, 2)
    [message] = telegram.chat.messages
    assert "telegram.json is unsaved" in message.text
