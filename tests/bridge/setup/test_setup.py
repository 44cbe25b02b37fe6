"""`setup` on a real terminal and by flags, with real ntfy and a service that really runs."""

import pytest

from exporter.service.manager import Launchd, Systemd
from tests.support import telegram_faults as faults
from tests.support.gateway_engine import both_engines
from tests.support.homes import fingerprint
from tests.support.programs import free_port, start_bridge, wait_for
from tests.support.telegram import OWN_TOKEN, TOKEN
from tests.support.telegram_chats import BOT_ID, OWN_BOT_ID, STRANGER, USER

pytestmark = pytest.mark.slow

OWN = {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN}
SETTINGS_ONLY = ("--yes", "--no-plugin", "--no-service", "--no-test-alert")


def pair(terminal, telegram):
    terminal.expect(r"https://t\.me/test_status_bot\?start=(\S+)\s")
    telegram.updates.say(f"/start {terminal.match[1]}")


def sent(telegram, text):
    return [each for each in telegram.chat.messages if text in each.text]


def test_a_new_user_takes_every_offer_and_ends_with_a_service_that_answers(machine, telegram, ntfy):
    with machine.terminal("setup") as terminal:
        terminal.answer("Where should alerts go?")
        terminal.answer("Use a bot of its own?")
        terminal.answer("Token", OWN_TOKEN)
        terminal.expect(r"start=(\S+)\s")
        telegram.updates.say("/start guess", user=STRANGER, chat=telegram.add_chat(STRANGER))
        wait_for(lambda: not telegram.updates.waiting, "the stranger's code to be read")
        telegram.updates.say(f"/start {terminal.match[1]}")
        for question in ("Turn commands on?", "Install the plugin?"):
            terminal.answer(question)
        terminal.answer("Time of the report", "breakfast")
        terminal.answer("Time of the report", "7:30")
        terminal.answer("dead machine? [Y")
        terminal.answer("ntfy server [", ntfy.url)
        terminal.answer("US dollars a day", "$5")
        terminal.answer("Start the service?")
        terminal.expect(rf"{ntfy.url}/(\S+)\s+(?=Installed)")
        ntfy.topic = terminal.match[1]
        assert terminal.finish() == 0, terminal.shown

    token, topic = (machine.config.with_name(name) for name in ("telegram.token", "ntfy.url"))
    bridge = machine.settings["bridge"]
    assert bridge == {
        "telegram": {"token_file": str(token), "chat_id": str(USER), "commands": "true"},
        "report": {"daily": "7:30"},
        "dead_man": {"ntfy_url_file": str(topic)},
        "channels": [{"name": "ntfy", "url_file": str(topic), "when": "fallback"}],
    }
    assert machine.settings["exporter"] == {"budget": {"daily_usd": "$5"}}
    assert {file.stat().st_mode & 0o777 for file in (token, topic, machine.config)} == {0o600}
    assert OWN_TOKEN.partition(":")[2] not in terminal.shown + machine.config.read_text() + machine.unit.read_text()
    assert (machine.home / "plugins/hermes-exporter/plugin.yaml").exists()
    assert (machine.manager / "hermes-bridge.service.enabled").exists() and (machine.manager / "lingers").exists()
    assert wait_for(lambda: telegram.chat.pinned).sender == OWN_BOT_ID
    assert [each.silent for each in sent(telegram, "Test alert")] == [False]
    assert "Test alert" in ntfy.messages()[0]["message"] and len(wait_for(ntfy.waiting)) == 1
    telegram.updates.say("/help")
    wait_for(lambda: sent(telegram, "/status"), "an answer")
    assert [each.sender for each in telegram.chats[STRANGER].messages] == [STRANGER]
    assert "✗" not in machine.run("doctor")


def test_hermes_bot_is_never_polled_and_what_is_declined_is_left_out(machine, telegram):
    before = fingerprint(machine.home)
    with machine.terminal("setup") as terminal:
        terminal.answer("Where should alerts go?")
        terminal.answer("Use a bot of its own?", "n")
        terminal.answer("Install the plugin?", "n")
        terminal.answer("Time of the report", "off")
        terminal.answer("dead machine?", "n")
        for question in ("US dollars a day", "Start the service?"):
            terminal.answer(question)
        assert terminal.finish() == 0, terminal.shown
    assert machine.settings == {"bridge": {"telegram": {"use_hermes_bot": "true"}}}
    assert wait_for(lambda: telegram.chat.pinned).sender == BOT_ID and len(sent(telegram, "Test alert")) == 1
    assert "getUpdates" not in telegram.methods and fingerprint(machine.home) == before


def test_a_wrong_token_is_asked_for_again_and_never_shown(machine, telegram):
    revoked = f"{OWN_BOT_ID}:revoked"
    with machine.terminal("setup", "--own-bot") as terminal:
        for typed, complaint in (("hush", "no bot token"), (revoked, "refuses that token"), (TOKEN, "agent's own")):
            terminal.answer("Token", typed)
            terminal.expect_exact(complaint)
        terminal.answer("Token", f" {OWN_TOKEN} ")
        pair(terminal, telegram)
        terminal.expect_exact("Paired")
    assert not any(secret in terminal.shown for secret in ("hush", "revoked", "TEST", "MINE"))


@pytest.mark.parametrize("moment", ["Token: ", "?start=", "Start the service?"])
def test_ctrl_c_leaves_nothing_written_and_the_terminal_as_it_was(machine, telegram, ntfy, user_home, moment):
    machine.write(machine.config, "timezone: UTC  # mine\n")
    before = fingerprint(user_home)
    answers = ("--own-bot", "--commands", "--plugin", "--daily-report", "08:00", "--daily-budget", "5")
    with machine.terminal("setup", *answers, "--ntfy", "--ntfy-server", ntfy.url) as terminal:
        if moment != "Token: ":
            terminal.answer("Token", OWN_TOKEN)
        if moment == "Start the service?":
            pair(terminal, telegram)
        terminal.expect_exact(moment)
        terminal.sendintr()
        assert (terminal.finish(), terminal.getecho()) == (130, True)
    assert "Traceback" not in terminal.shown and fingerprint(user_home) == before


def test_flags_answer_everything_and_the_same_flags_again_change_nothing(machine, telegram, ntfy, tmp_path):
    home, config = machine.home.rename(tmp_path / "my 100% agent"), tmp_path / "new folder/mine.yaml"
    flags = (
        *("--config", config, "--home", home, "--chat-id", USER, "--no-commands", "--plugin"),
        *("--token-file", machine.write(tmp_path / "token", f"\ufeff{OWN_TOKEN}\r\n"), "--daily-report", "off"),
        *("--ntfy-server", ntfy.url, "--daily-budget", "2.50", "--service"),
    )
    machine.run("setup", *flags)
    written, pinned = fingerprint(config.parent), wait_for(lambda: telegram.chat.pinned)
    assert sorted(written) == ["mine.yaml", "ntfy.url", "telegram.token"] and not machine.config.exists()
    assert "stay as they were" in machine.run("setup", *flags)
    assert (fingerprint(config.parent), telegram.chat.pins, len(machine.jobs)) == (written, {pinned.id}, 1)
    assert "getUpdates" not in telegram.methods


def test_a_second_run_changes_only_what_is_answered_anew(machine, telegram):
    machine.run("setup", *SETTINGS_ONLY, "--chat-id", USER, "--daily-budget", "5", env=OWN)
    mine = f"# Mine\ntimezone: Europe/Berlin  # home\n\n{machine.config.read_text()}# The end\n"
    machine.config.write_text(mine)
    with machine.terminal("setup") as terminal:
        for question in ("alerts go?", "a bot of its own?", "commands on?", "the plugin?", "Time of the report"):
            terminal.answer(question)
        terminal.answer("dead machine?", "n")
        terminal.answer("US dollars a day", "7")
        terminal.answer("Start the service? [Y", "n")  # nothing watches yet
        assert terminal.finish() == 0, terminal.shown
    assert machine.config.read_text() == mine.replace("'5'", "'7'")
    assert "getUpdates" not in telegram.methods and not (machine.home / "plugins").exists()


def test_a_revoked_token_is_replaced_without_pairing_again(machine, telegram):
    machine.run("setup", *SETTINGS_ONLY, "--chat-id", USER, env=OWN)
    telegram.tokens = {new := f"{OWN_BOT_ID}:new"}
    assert "The saved token: Telegram refuses" in machine.run("setup", "--yes", exits=2)
    machine.run("setup", "--yes", env={"HERMES_BRIDGE_TELEGRAM_TOKEN": new})
    assert len(sent(telegram, "Test alert")) == 1


def test_the_message_in_a_chat_that_is_left_keeps_neither_its_pin_nor_its_colour(machine, telegram):
    machine.run("once", "--use-hermes-bot")
    machine.run("setup", *SETTINGS_ONLY, "--use-hermes-bot")
    assert telegram.chat.pinned.top_line.startswith("🔴")
    machine.run("setup", *SETTINGS_ONLY, "--chat-id", telegram.add_chat(STRANGER).id)
    assert telegram.chat.pins == set() and telegram.chat.messages[0].text.startswith("⚪ The monitor has moved")


def test_going_back_to_hermes_bot_turns_commands_off(machine, telegram):
    machine.run("setup", *SETTINGS_ONLY, "--chat-id", USER, env=OWN)
    machine.run("setup", "--yes", "--use-hermes-bot", "--service")
    assert wait_for(lambda: telegram.chat.pinned).sender == BOT_ID


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ((), "no terminal to ask on; add --channel"),
        (("--yes",), "add --token-file"),
        (("--yes", "--token-file", OWN_TOKEN), "does not exist"),
        (("--yes", "--use-hermes-bot", "--commands"), "needs a bot of its own"),
        (("--yes", "--channel", "discord"), "add --channel-url-file"),
        (("--yes", "--channel-url-file", ".hermes/.env"), "alone, on one line"),
        (("--yes", "--channel-url-file", ".hermes/gateway.pid"), "no URL that Apprise can use"),
        (("--yes", "--use-hermes-bot", "--chat-id", "me and you"), "--chat-id must be"),
        (("--yes", "--use-hermes-bot", "--daily-report", "25:00"), "--daily-report must be"),
        (("--yes", "--use-hermes-bot", "--daily-budget", "-1"), "--daily-budget must be"),
        (("--yes", "--use-hermes-bot", "--ntfy-server", "http://127.0.0.1:PORT"), "ntfy gave no answer"),
        (("--yes", "--use-hermes-bot", "--home", ".hermes/logs"), "is no Hermes home"),
    ],
)
def test_a_bad_answer_is_one_line_and_nothing_is_written(machine, user_home, flags, complaint):
    before = fingerprint(user_home)
    said = machine.run("setup", *(each.replace("PORT", str(free_port())) for each in flags), exits=2)
    assert complaint in said.splitlines()[-1] and "MINE" not in said and fingerprint(user_home) == before


def test_a_home_that_is_not_found_is_asked_for(machine, user_home):
    home = machine.home.rename(user_home / "agent")
    assert all("no Hermes home at" in machine.run("setup", *flags, exits=2) for flags in ((), ("--yes",)))
    answers = ("--use-hermes-bot", "--no-plugin", "--daily-report=off", "--no-ntfy", "--daily-budget=off")
    with machine.terminal("setup", *answers, "--no-service") as terminal:
        terminal.answer("The folder with", "~/elsewhere")
        terminal.answer("The folder with", "~/agent")
        assert terminal.finish() == 0, terminal.shown
    assert machine.settings["exporter"] == {"home": str(home)}


def test_with_no_service_manager_it_says_what_to_run_unless_a_bridge_runs(machine, telegram):
    (machine.manager / "systemctl").unlink()
    said = machine.run("setup", "--yes", "--use-hermes-bot")
    assert "No service manager" in said and "bridge run\n" in said and "* * * * * " in said
    assert len(sent(telegram, "Test alert")) == 1 and not machine.unit.exists()
    with start_bridge("run", env=machine.env) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned, "the pin")
        assert "nothing watches" not in machine.run("setup", "--yes")
        assert "No service manager" in machine.run("setup", "--yes", "--service", exits=1)


def test_a_service_that_does_not_start_and_an_alert_that_does_not_arrive_are_failures(machine, telegram):
    machine.write(machine.unit, "[Service]\nExecStart=/bin/false\n[Install]\nWantedBy=default.target\n")
    said = machine.run("setup", "--yes", "--use-hermes-bot", "--keep-service", exits=1)
    assert "journalctl --user -u hermes-bridge" in said and "/bin/false" in machine.unit.read_text()
    telegram.fail(faults.BLOCKED, "sendMessage")
    assert "did not confirm" in machine.run("setup", "--yes", "--no-service", exits=1)


@pytest.mark.parametrize("by", ["flag", "secrets file"])
def test_a_service_made_by_hand_does_not_overrule_the_new_bot(machine, telegram, by):
    beat = {"HERMES_BRIDGE_HEARTBEAT_URL": f"http://127.0.0.1:{free_port()}/hush"}
    flags, env = (["--use-hermes-bot"], {}) if by == "flag" else ([], telegram.env)
    machine.write(machine.unit, machine.run("service", "systemd", *flags, env=env).partition("\nTo enable")[0])
    secrets = machine.write(machine.config.with_name("secrets.env"), f"HERMES_BRIDGE_TELEGRAM_TOKEN='{TOKEN}'\nA=b\n")
    machine.run("setup", "--yes", "--chat-id", USER, env=OWN | beat)
    assert wait_for(lambda: telegram.chat.pinned).sender == OWN_BOT_ID
    assert "A=b\n" in secrets.read_text() and "hush" in secrets.read_text() and "hush" not in machine.unit.read_text()


@both_engines
def test_the_restart_action_names_the_service_that_the_engine_writes(engine, machine):
    code = "from hermes_cli import gateway; print(gateway.{}())"
    unit, plist = (
        engine.run_python(code.format(f"generate_{it}"), machine.home) for it in ("systemd_unit", "launchd_plist")
    )
    machine.write(machine.unit.with_name("hermes-gateway.service"), unit)
    machine.write(Launchd().files("")[0].with_name("ai.hermes.gateway.plist"), plist)
    assert Systemd().gateway_restart(machine.home)[1:] == ["--user", "restart", "hermes-gateway"]
    assert Launchd().gateway_restart(machine.home)[-1].endswith("/ai.hermes.gateway.plist")
    assert [each.gateway_restart(machine.home / "profiles/work") for each in (Systemd(), Launchd())] == [None, None]
