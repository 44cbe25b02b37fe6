"""A running bridge and its settings file."""

import json
import os
import signal
import sys

import pexpect
import pytest

from tests.support.homes import copy_home
from tests.support.programs import clean_env, free_port, run_bridge, start_bridge, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    return copy_home("stores-0.19.0", tmp_path)


@pytest.fixture
def configure(user_home, home):
    file = user_home / ".config" / "hermes-exporter" / "config.yaml"
    file.parent.mkdir(parents=True)

    def write(exporter=None, **bridge):
        bridge = {"look_every": "0.3s", "alerts": {"enabled": False}} | bridge
        file.write_text(json.dumps({"exporter": {"home": str(home)} | (exporter or {}), "bridge": bridge}, indent=1))

    write()
    write.file = file
    return write


def shows(bridge, chat, text, absent="\0"):
    def is_shown():
        return chat.pinned and text in chat.pinned.text and absent not in chat.pinned.text

    bridge.wait_for(is_shown, text)


def test_a_good_file_is_taken_up_a_bad_one_is_named_and_the_message_stays_the_same(telegram, configure, tmp_path):
    chat = telegram.chat
    with start_bridge("run", env=telegram.env) as bridge:
        shows(bridge, chat, "Updated every 1m")
        configure(period="2m")
        shows(bridge, chat, "Updated every 2m")

        configure(period="PRIVATE-TEXT")
        shows(bridge, chat, "The settings file is wrong (line 10, bridge.period); the old settings still hold")
        assert "Updated every 2m" in chat.pinned.text and "PRIVATE" not in chat.pinned.text

        configure(period="3m", discord={"webhook_url_file": "missing"})  # bad only once it is opened
        shows(bridge, chat, "bridge.discord.webhook_url_file")
        assert "Updated every 2m" in chat.pinned.text

        configure(period="4m", state_dir=str(tmp_path / "elsewhere"))
        shows(bridge, chat, "Restart the bridge for the new bridge.state_dir", absent="is wrong")
        assert "Updated every 4m" in chat.pinned.text and not (tmp_path / "elsewhere").exists()

        configure.file.unlink()
        shows(bridge, chat, "is wrong")

        configure({"profiles": ["default"]}, period="5m")
        shows(bridge, chat, "Updated every 5m", absent="is wrong")
        assert bridge.stop() == 0
    assert len(chat.messages) == 1
    assert sum("Monitor stopped" in shown.text for shown in (*chat.pinned.earlier, chat.pinned.shown)) == 1


def test_sighup_reads_the_settings_again(telegram, configure):
    with start_bridge("run", env=telegram.env) as bridge:
        shows(bridge, telegram.chat, "Updated every 1m")
        bridge.send_signal(signal.SIGHUP)
        bridge.wait_for(lambda: bridge.output.count("serving the bridge's own metrics") == 2, "a second opening")
        assert "Monitor stopped" not in telegram.chat.pinned.text
        assert bridge.stop() == 0


def test_new_settings_wait_for_a_running_action(telegram, configure, tmp_path):
    chat, hold = telegram.chat, tmp_path / "hold"
    actions = {"slow": {"command": ["sh", "-c", f"touch {hold}; while [ -e {hold} ]; do sleep 0.1; done"]}}
    configure(actions=actions, period="1s")
    with start_bridge("run", env=telegram.own_env) as bridge:
        telegram.updates.say("/do slow")
        [question] = bridge.wait_for(lambda: [each for each in chat.messages if "Confirm" in each.buttons])
        telegram.updates.tap(question, "Confirm")
        bridge.wait_for(hold.exists)
        configure(actions=actions, period="2s")
        edits = telegram.methods.count("editMessageText")
        bridge.wait_for(lambda: telegram.methods.count("editMessageText") > edits + 5, "several polls of the file")
        hold.unlink()
        shows(bridge, chat, "Updated every 2s")
        assert "exit code 0" in bridge.wait_for(lambda: [m for m in chat.messages if m.reply_to == question.id])[0].text


def test_new_settings_do_not_start_polling_again_after_a_conflict(telegram, configure):
    chat = telegram.chat
    with start_bridge("run", env=telegram.own_env) as bridge:
        bridge.wait_for(lambda: telegram.updates.is_polled)
        telegram.updates.interrupt()
        shows(bridge, chat, "Commands do not reach the bridge")
        polls = telegram.methods.count("getUpdates")
        configure(period="2m")
        shows(bridge, chat, "Updated every 2m")
        assert "Commands do not reach the bridge" in chat.pinned.text
        bridge.wait_for(lambda: not chat.pinned.buttons, "the end of the buttons")
        assert telegram.methods.count("getUpdates") == polls and not telegram.updates.is_polled


def test_a_closed_terminal_ends_a_foreground_run(telegram, configure):
    ports = {name: f"127.0.0.1:{free_port()}" for name in ("HERMES_EXPORTER_LISTEN", "HERMES_BRIDGE_LISTEN")}
    with pexpect.spawn(sys.executable, ["-m", "bridge", "run"], env=clean_env(telegram.env | ports)) as bridge:
        bridge.expect("shows the status message", timeout=60)
        os.dup2(os.open(os.devnull, os.O_RDWR), bridge.child_fd)  # closes the terminal, and sends no signal of its own
        wait_for(lambda: not bridge.isalive(), "the end")
    assert telegram.chat.pinned.top_line.startswith("⚪ Monitor stopped")


def test_other_profiles_keep_the_message_or_say_first_that_they_will_not(telegram, configure):
    assert run_bridge("once", env=telegram.env).returncode == 0
    configure({"profiles": ["default"]})
    assert "carry over" in run_bridge("once", env=telegram.env).stderr
    assert (len(telegram.chat.messages), run_bridge("check").returncode) == (1, 0)
    configure()
    second = run_bridge("once", env=telegram.env | {"HERMES_EXPORTER_PROFILES": "default,studio"})
    assert "a new monitor with a message of its own" in second.stderr


def test_a_running_bridge_answers_for_the_line_only_to_those_who_watch_the_same(telegram, configure, tmp_path):
    def line(*flags):
        done = run_bridge("status", "--format=line", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return done.returncode, done.stdout, "exporter.sources" in done.stderr

    code, alone, _ = line()
    with start_bridge("run", env=telegram.env) as bridge:
        shows(bridge, telegram.chat, "Updated every 1m")
        assert line() == (code, alone, False)
        assert line("--home", copy_home("gateway-0.22.2", tmp_path))[2]
        assert line("--config", tmp_path / "missing.yaml")[0] == 2
        bridge.kill()
        assert line() == (code, alone, True)
