"""`setup` for owners with no Telegram, in a group, with Docker, or on a line that drops."""

import os
import signal

import pytest

from tests.support.discord import FakeDiscord
from tests.support.homes import fingerprint
from tests.support.programs import wait_for
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import STRANGER, USER
from tests.support.tools import tool

pytestmark = pytest.mark.slow

THE_REST = ("--no-plugin", "--daily-report=off", "--daily-budget=off", "--service")
SETTINGS_ONLY = ("--yes", "--no-service", "--no-test-alert")


def test_an_owner_on_discord_gets_the_status_and_an_alert_there(machine, telegram, tmp_path):
    (machine.home / ".env").write_text("DISCORD_BOT_TOKEN=a.b.c\n")
    with FakeDiscord() as discord, machine.terminal("setup", *THE_REST, "--no-ntfy") as terminal:
        [file] = (value for name, value in discord.webhook_env(tmp_path).items() if name.endswith("FILE"))
        url = (tmp_path / file).read_text().strip()
        terminal.answer("Where should alerts go? [discord]")
        for typed in ("general", url):
            terminal.expect_exact("URL: ")
            terminal.sendline(typed)
        assert terminal.finish() == 0, terminal.shown
        wait_for(lambda: len(discord.messages) == 2, "the status and the test alert")
    assert "the answer must hold a URL like" in terminal.shown and url not in terminal.shown
    assert list(machine.settings["bridge"]) == ["discord"] and telegram.calls == []


def test_an_owner_with_ntfy_alone_gets_alerts_and_a_dead_man_on_one_topic(machine, telegram, ntfy):
    with machine.terminal("setup", *THE_REST) as terminal:
        terminal.answer("Where should alerts go?", "ntfy")
        terminal.answer("dead machine? [Y")
        terminal.answer("ntfy server [", f"{ntfy.url}/{ntfy.topic}")
        assert terminal.finish() == 0, terminal.shown
    assert "Test alert" in ntfy.messages()[0]["message"] and wait_for(ntfy.waiting) and telegram.calls == []
    assert "stay as they were" in machine.run("setup", "--yes", "--no-test-alert")
    assert machine.run("doctor").splitlines()[-1].startswith("Next: nothing needs fixing")


def test_a_script_names_an_apprise_url_and_can_replace_it(machine, telegram, ntfy, tmp_path):
    for topic in ("old", ntfy.topic, ntfy.topic):
        file = machine.write(tmp_path / "url", f"{ntfy.url.replace('http', 'ntfy')}/{topic}\r\n")
        said = machine.run("setup", "--yes", "--channel-url-file", file, "--no-plugin", "--no-service")
    assert "stay as they were" in said and len(machine.settings["bridge"]["channels"]) == 1
    assert len(ntfy.messages()) == 2 and "dead_man" not in machine.settings["bridge"] and telegram.calls == []


def test_whoever_pairs_in_a_topic_may_give_commands_there_and_proves_it(machine, telegram):
    group = telegram.add_chat(-1001234, "supergroup", topics={7})
    with machine.terminal("setup", "--own-bot", "--commands", "--no-ntfy", *THE_REST) as terminal:
        terminal.answer("Token", OWN_TOKEN)
        terminal.expect(r"send there: (.+)\r")
        telegram.updates.say(terminal.match[1], chat=group, thread_id=7, sender_chat=group.as_json())
        terminal.expect(r"(?s)anonymous admin.*send there: (\S+ \S+)\r")
        telegram.updates.say(terminal.match[1], chat=group, thread_id=7)
        terminal.expect_exact("send /status")
        telegram.updates.say("/help", user=STRANGER, chat=group, thread_id=7)
        telegram.updates.say("/status", chat=group, thread_id=7)
        assert terminal.finish() == 0 and "takes your commands" in terminal.shown, terminal.shown
    saved = machine.settings["bridge"]["telegram"]
    assert (saved["chat_id"], saved["thread_id"], saved["allowed_users"]) == ("-1001234", "7", [str(USER)])
    assert wait_for(lambda: group.pinned).thread_id == 7 and telegram.chat.messages == []


def test_a_script_never_leaves_commands_on_in_a_group_where_nobody_is_allowed(machine):
    flags, env = (*SETTINGS_ONLY, "--no-plugin", "--chat-id=-1001234"), {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN}
    assert "--allowed-user" in machine.run("setup", *flags, "--commands", env=env, exits=2)
    assert "Commands are off" in machine.run("setup", *flags, env=env)
    assert "commands" not in machine.settings["bridge"]["telegram"]
    machine.run("setup", *flags, "--commands", "--allowed-user", USER)
    assert machine.settings["bridge"]["telegram"]["allowed_users"] == [str(USER)]


@pytest.mark.parametrize("moment", ["Install the plugin?", "Saved the settings"])
def test_after_a_lost_connection_a_second_run_finishes_the_job(machine, telegram, moment):
    flags = ("--own-bot", "--commands") if moment.endswith("?") else ("--yes", "--chat-id", USER)
    machine.env |= {} if moment.endswith("?") else {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN}
    with machine.terminal("setup", *flags) as terminal:
        if moment.endswith("?"):
            terminal.answer("Token", OWN_TOKEN)
            terminal.expect(r"start=(\S+)\s")
            telegram.updates.say(f"/start {terminal.match[1]}")
        terminal.expect_exact(moment)
        os.killpg(terminal.pid, signal.SIGKILL)
    machine.env.pop("HERMES_BRIDGE_TELEGRAM_TOKEN", None)
    machine.run("setup", "--yes")
    assert wait_for(lambda: telegram.chat.pinned) and (machine.home / "plugins/hermes-exporter/plugin.yaml").exists()
    assert sorted(fingerprint(machine.config.parent)) == ["config.yaml", "telegram.token"]
    assert machine.settings["bridge"]["report"] == {"daily": "08:00"}


def test_the_home_of_a_container_is_found_and_its_own_hermes_enables_the_plugin(machine, tmp_path):
    home = machine.home.rename(tmp_path / "data")
    machine.add_container("hermes", home)
    machine.add_container("hermes-dashboard", home, ["dashboard"])
    assert "container `hermes`; run `hermes-bridge setup`" in machine.run("doctor", exits=1)
    said = machine.run("setup", *SETTINGS_ONLY, "--use-hermes-bot")
    assert (machine.settings["exporter"]["home"], machine.settings["bridge"]["container"]) == (str(home), "hermes")
    assert "docker restart hermes" in said and "✓ Plugin" in machine.run("doctor", exits=1)


def test_a_home_that_the_containers_user_keeps_closed_gets_the_exact_fix(machine):
    is_root = os.getuid() == 0
    owner = 10000 if is_root else os.getuid()
    machine.add_container("hermes", machine.home, env=[] if is_root else [f"HERMES_UID={owner}"])
    os.chown(machine.home, owner, -1)
    machine.home.chmod(0o700 if is_root else 0)
    as_a_user = [tool("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if is_root else []
    said = [
        machine.run(*words, prefix=as_a_user, exits=code) for words, code in ((("setup", "--yes"), 2), (["doctor"], 1))
    ]
    machine.home.chmod(0o700)
    assert all(f"HERMES_UID={os.getuid()} and HERMES_GID=" in each.splitlines()[-1] for each in said), said
    assert f"cannot read {machine.home}" in said[0] and not machine.config.exists()


def test_doctor_tells_of_a_plugin_that_is_disabled_or_old(machine):
    machine.run("setup", *SETTINGS_ONLY, "--use-hermes-bot")
    assert "! Plugin: it is installed, but" in machine.run("doctor", exits=1)
    (machine.home / "config.yaml").write_text("plugins: {enabled: [hermes-exporter]}")
    (machine.home / "plugins/hermes-exporter/plugin.yaml").write_text('name: hermes-exporter\nversion: "0.0.1"\n')
    said = machine.run("doctor", exits=1)
    assert "! Plugin: it is older (0.0.1)" in said and said.splitlines()[-1].startswith("Next (Bridge): start its")
