import shutil
import subprocess

import pytest

from tests.support import telegram_faults as faults
from tests.support.discord import FakeDiscord
from tests.support.homes import copy_home, fingerprint
from tests.support.programs import free_port, start_bridge, wait_for
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import USER

pytestmark = pytest.mark.slow


def print_service(machine, name, *flags):
    printed = machine.run("service", "systemd", "--use-hermes-bot", *flags).partition("\nTo enable")[0]
    return machine.write(machine.unit.with_name(name), printed)


def test_it_shows_and_asks_first_and_then_removes_all_that_is_ours_and_nothing_else(machine, telegram, ntfy):
    telegram.chat.pin(theirs := telegram.chat.post("the owner's own pin"))
    hermes, own = fingerprint(machine.home), {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN}
    machine.run("setup", "--yes", "--chat-id", USER, "--ntfy-server", f"{ntfy.url}/{ntfy.topic}", env=own)
    wait_for(lambda: len(telegram.chat.pins) == 2 and ntfy.waiting(), "the pin and the dead-man")
    [state], settings = machine.state.glob("bridge-*"), fingerprint(machine.config.parent)
    foreign = {machine.write(state / name, "{}") for name in ("notes.json", "my.lock", "old/telegram.json")}
    for left_over in (".mutes.json.k1ll_ed9.tmp", "history.db.damaged-wal", "mutes.json.damaged"):
        machine.write(state / left_over, "")
    other_unit = machine.write(machine.unit.with_name("hermes-exporter.service"), "[Service]\nExecStart=/bin/true\n")

    assert "add --yes" in machine.run("uninstall", exits=2)
    with machine.terminal("uninstall") as terminal:
        terminal.answer("Go on?")
        assert terminal.finish() == 1
    listed = (machine.unit, "Unpin", "dead-man", machine.home / "plugins/hermes-exporter", state, "history.db")
    assert [each for each in listed if str(each) not in terminal.shown.partition("Go on?")[0]] == []
    assert len(telegram.chat.pins) == 2 and machine.jobs and machine.unit.exists()

    with machine.terminal("uninstall") as terminal:
        terminal.answer("Go on?", "y")
        assert terminal.finish() == 0, terminal.shown
    assert (telegram.chat.pins, ntfy.waiting(), machine.jobs) == ({theirs.id}, [], [])
    assert list(machine.unit.parent.iterdir()) == [other_unit] and not list(machine.manager.glob("*.enabled"))
    assert {file for file in machine.state.rglob("*") if file.is_file()} == foreign
    assert (fingerprint(machine.home), fingerprint(machine.config.parent)) == (hermes, settings)
    assert "Nothing is installed" in machine.run("uninstall")


def test_what_was_set_up_by_hand_goes_too_without_its_flags(machine, telegram):
    print_service(machine, "hermes-watchdog.service", "--for", "watchdog")
    print_service(machine, "hermes-watchdog.timer", "--for", "watchdog-timer")
    machine.run("once", "--use-hermes-bot")
    machine.run("uninstall", "--yes")
    assert (telegram.chat.pins, list(machine.unit.parent.iterdir()), list(machine.state.iterdir())) == (set(), [], [])


def test_no_message_keeps_the_colour_of_its_last_look(machine, telegram, tmp_path):
    with FakeDiscord() as discord:
        env = discord.webhook_env(tmp_path)
        machine.run("once", "--use-hermes-bot", env=env)
        assert "from cron too" in machine.run("uninstall", "--yes", env=env)
    assert [each.top_line[:17] for each in telegram.chat.messages] == ["⚪ Monitor removed"]
    assert ["Monitor removed" in str(each.embed) for each in discord.messages] == [True]


@pytest.mark.parametrize("flag", ["--home", "--exporter"])
def test_with_no_flags_it_removes_the_one_service_that_there_is_with_its_message(machine, telegram, tmp_path, flag):
    elsewhere = (
        shutil.copytree(machine.home, tmp_path / "agent") if flag == "--home" else f"http://127.0.0.1:{free_port()}"
    )
    print_service(machine, "hermes-bridge.service", flag, elsewhere, "--config", machine.write(tmp_path / "mine", ""))
    for words in (["daemon-reload"], ["enable", "--now", machine.unit.name]):
        subprocess.run([machine.manager / "systemctl", "--user", *words], check=True)
    wait_for(lambda: telegram.chat.pinned, "the pin")
    machine.run("uninstall", "--yes")
    assert (machine.jobs, telegram.chat.pins, list(machine.state.iterdir())) == ([], set(), [])


def test_a_service_that_cannot_be_stopped_keeps_its_file_and_is_not_called_stopped(machine, telegram):
    machine.run("setup", "--yes", "--use-hermes-bot", "--no-plugin", "--no-test-alert")
    (machine.manager / "systemctl").unlink()
    said = machine.run("uninstall", "--yes", exits=2)
    assert "does not answer" in said and "✓" not in said and machine.unit.exists()


def test_the_service_of_another_home_or_settings_file_stays(machine, tmp_path):
    other = copy_home("stores-0.19.0", tmp_path)
    print_service(machine, "hermes-bridge.service")
    assert "`hermes-bridge uninstall` removes it.\nNothing is" in machine.run("uninstall", "--yes", "--home", other)
    assert "Nothing is installed" in machine.run("uninstall", "--yes", env={"HERMES_HOME": other})
    assert "Nothing is installed" in machine.run("uninstall", "--yes", "--config", machine.write(tmp_path / "a", ""))


def test_a_service_file_of_the_first_release_is_ours(machine):
    machine.write(machine.unit, "[Service]\nExecStart=/opt/bin/hermes-bridge run --use-hermes-bot\n")
    machine.run("uninstall", "--yes")
    assert not machine.unit.exists()


def test_a_bridge_that_still_runs_keeps_its_pin_and_state(machine, telegram):
    with start_bridge("run", "--use-hermes-bot", env=machine.env) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned and list(machine.state.glob("*/telegram.json")), "the pin")
        assert "still running" in machine.run("uninstall", "--yes", exits=2)
    assert telegram.chat.pinned and list(machine.state.glob("*/telegram.json"))


def test_a_step_that_fails_says_what_is_left_and_stops_no_other(machine, telegram):
    machine.run("once", "--use-hermes-bot")
    telegram.fail(faults.UNAUTHORIZED)
    assert "unpin it in Telegram" in machine.run("uninstall", "--yes", exits=1)
    assert [file.name for file in machine.state.glob("*/*")] == ["telegram.json"]
    telegram.recover()
    machine.run("uninstall", "--yes")
    assert (list(machine.state.iterdir()), telegram.chat.pins) == ([], set())


def test_it_says_how_to_go_on_when_hermes_was_removed_first(machine):
    machine.run("once", "--use-hermes-bot")
    print_service(machine, "hermes-bridge.service")
    shutil.rmtree(machine.home)
    assert "an empty folder" in machine.run("uninstall", "--yes", exits=2)
    machine.home.mkdir()
    assert "unpin it in Telegram" in machine.run("uninstall", "--yes", exits=1)
    assert len(list(machine.state.glob("*/*"))) == 1 and not machine.unit.exists()
