import asyncio
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from bridge.host.children import one_at_a_time
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from exporter.sdk.remedy import Program
from tests.support import telegram_faults as faults
from tests.support.alerting import home, issue, unreachable
from tests.support.homes import copy_home
from tests.support.phone import Phone
from tests.support.programs import start_bridge
from tests.support.telegram_chats import STRANGER, USER
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

RESTART = "Restart the gateway"


def told(phone, words):
    return phone.look_until(lambda: [each for each in phone.said if words in each.text])[0]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_confirmed_action_runs_once_and_says_how_it_went(phone, runs):
    question = phone.tap_for_reply(phone.alert_for(issue("gateway_down")), RESTART)
    assert question.top_line == f"{RESTART}?" and not runs.read_text()
    confirm = question.buttons["Confirm"]
    taps = [phone.updates.tap(question, "Confirm") for _ in range(2)]
    result = told(phone, "exit code 0 after")
    assert result.reply_to == question.id and "PRIVATE" not in result.text
    phone.installations = (home(),)
    told(phone, "The issue has ended: Gateway is back")
    assert "over" in phone.updates.answers[taps[1]] and not question.buttons
    phone.restart()
    assert "over" in phone.tap(question, data=confirm)
    assert runs.read_text() == "ran\n"
    assert f"Test confirmed “{RESTART}”: exit code 0" in phone.ask("/history").text


@pytest.mark.parametrize(
    ("afterwards", "words"), [(home(issue("gateway_down")), "has not ended"), (unreachable(), "not known whether the")]
)
def test_an_issue_that_stays_or_cannot_be_seen_is_not_called_ended(phone, afterwards, words):
    phone.tap(phone.tap_for_reply(phone.alert_for(issue("gateway_down")), RESTART), "Confirm")
    told(phone, "exit code 0")
    phone.installations = (afterwards,)
    phone.clock.ahead += 121
    told(phone, words)


def test_only_an_alert_of_its_kinds_carries_an_action_and_leads_with_it(phone):
    disk = phone.alert_for(issue("disk_low"))
    assert list(disk.buttons) == ["Ack", "Mute 2h", "Why"] and RESTART not in disk.text
    down = phone.alert_for(issue("disk_low"), issue("gateway_down"))
    for message in (down, phone.tap_for_reply(down, "Why")):
        assert RESTART in message.buttons and message.text.split("→ ")[1].startswith(f"Tap {RESTART}")


def test_nothing_runs_for_made_up_data_a_cancelled_question_or_an_expired_one(phone, runs):
    cancelled = phone.tap_for_reply(phone.ask("/do"), RESTART)
    confirm = cancelled.buttons["Confirm"]
    for data in ("confirm", "restart", "confirm:restart", confirm[:-1], confirm + "0", "", "\0'; --"):
        assert "over" in phone.tap(cancelled, data=data)
    for text in ("/confirm restart", "/do restart; id", "/do restart now"):
        assert not phone.ask(text).buttons
    assert "Nothing was run" in phone.tap_for_edit(cancelled, "Cancel")
    assert "over" in phone.tap(cancelled, data=confirm)
    expired = phone.ask("/DO Restart")
    phone.clock.ahead += 121
    assert "Expired" in phone.tap_for_edit(expired, "Confirm") and not expired.buttons
    assert not runs.read_text()


def test_a_question_is_for_the_person_who_asked_and_outlasts_a_restart(telegram, tmp_path, group, actions, runs):
    with Phone(telegram, tmp_path, chat=group, actions=actions, telegram={"allowed_users": [USER, STRANGER]}) as phone:
        question = phone.ask("/do restart", thread_id=8)
        assert "Only the person who asked" in phone.tap(question, "Confirm", user=STRANGER)
        assert not runs.read_text()
        phone.restart()
        phone.tap(question, "Confirm")
        assert told(phone, "exit code 0").thread_id == 8


def test_an_action_that_changed_after_the_question_is_asked_again(phone, runs):
    question, bridge = phone.ask("/do restart"), phone.settings.bridge
    changed = replace(bridge.actions["restart"], command=("sh", "-c", f"echo changed > {runs}"))
    phone.settings = replace(phone.settings, bridge=replace(bridge, actions={"restart": changed}))
    phone.restart()
    assert "has changed since you were asked" in phone.tap_for_edit(question, "Confirm") and not runs.read_text()
    phone.tap(phone.said[-1], "Confirm")
    told(phone, "exit code 0")
    assert runs.read_text() == "changed\n"


def test_in_a_fleet_an_action_is_for_its_own_installation_and_the_question_names_it(telegram, tmp_path, actions):
    remote = {"label": "Reboot", "command": ["true"], "for": ["gateway_down"], "installation": "shop"}
    with Phone(telegram, tmp_path, actions=actions | {"reboot": remote}) as phone:
        phone.installations = (home(), home(issue("gateway_down"), name="shop"))
        [shops] = phone.look_until(lambda: phone.said)
        assert "Reboot" in shops.buttons and RESTART not in shops.buttons
        assert phone.tap_for_reply(shops, "Reboot").top_line == "Reboot on shop?"
        phone.installations = (home(issue("gateway_down")), phone.installations[1])
        [ours] = phone.look_until(lambda: phone.said[2:])
        assert RESTART in ours.buttons and "Reboot" not in ours.buttons
        assert phone.tap_for_reply(ours, RESTART).top_line == f"{RESTART} on the bridge's own machine?"


def test_one_action_runs_at_a_time(telegram, tmp_path, actions, runs):
    with Phone(telegram, tmp_path, actions=actions | {"slow": {"command": ["sleep", "600"]}}) as phone:
        slow, other = phone.ask("/do slow"), phone.ask("/do restart")
        assert "It is running" in phone.tap_for_edit(slow, "Confirm")
        assert "slow is still running" in phone.tap_for_edit(other, "Confirm")
    assert not runs.read_text()


def test_a_result_that_telegram_does_not_take_is_told_later(phone, telegram):
    question = phone.ask("/do restart")
    telegram.fail(faults.BAD_GATEWAY, "sendMessage", times=2)
    phone.tap(question, "Confirm")
    told(phone, "exit code 0")


def test_after_a_kill_in_mid_action_the_result_is_unknown_and_nothing_is_done_twice(telegram, tmp_path, runs):
    script = f"echo $$ >> {runs}; while [ -e {runs} ]; do sleep 0.1; done"
    env = telegram.own_env | {"HERMES_BRIDGE_ACTIONS": json.dumps({"slow": {"command": ["sh", "-c", script]}})}
    flags, chat, updates = ("run", "--home", copy_home("gateway-0.19.0", tmp_path)), telegram.chat, telegram.updates

    def messages(words):
        return [message for message in chat.messages if words in message.text]

    try:
        with start_bridge(*flags, env=env) as bridge:
            updates.say("/do slow")
            [question] = bridge.wait_for(lambda: messages("slow?"))
            bridge.wait_for(lambda: updates.is_polled)
            telegram.fail(faults.DROPPED, "getUpdates")  # so that Telegram never learns that the tap was taken
            confirm = question.buttons["Confirm"]
            updates.tap(question, "Confirm")
            bridge.wait_for(runs.read_text)
            bridge.kill()
        assert updates.waiting
        telegram.recover()
        with start_bridge(*flags, env=env) as bridge:
            bridge.wait_for(lambda: messages("the result is unknown"))
            again = updates.tap(question, data=confirm)
            assert "over" in bridge.wait_for(lambda: updates.answers.get(again))
            assert len(messages("slow?")) == 1
            updates.say("/do slow")
            [second] = bridge.wait_for(lambda: messages("slow?")[1:])
            updates.tap(second, "Confirm")
            bridge.wait_for(lambda: "Not run: an earlier action is still running" in second.text, "the refusal")
        assert len(runs.read_text().split()) == len(messages("result is unknown")) == 1
    finally:
        runs.unlink()


def test_the_timeout_holds_after_the_bridge_is_killed(telegram, tmp_path, runs):
    hang = {"command": ["sh", "-c", f"sleep 120 & echo $! > {runs}; wait"], "timeout": 5}
    env = telegram.own_env | {"HERMES_BRIDGE_ACTIONS": json.dumps({"hang": hang})}
    with start_bridge("run", "--home", copy_home("gateway-0.19.0", tmp_path), env=env) as bridge:
        telegram.updates.say("/do hang")
        [question] = bridge.wait_for(lambda: [each for each in telegram.chat.messages if "Confirm" in each.buttons])
        telegram.updates.tap(question, "Confirm")
        bridge.wait_for(lambda: runs.read_text() and "It is running" in question.text)
        bridge.kill()
    wait_for(lambda: is_gone(int(runs.read_text())))


def run(*command, timeout=60):
    with tempfile.TemporaryDirectory() as folder, one_at_a_time(Path(folder)) as launch:
        return asyncio.run(launch(Program(command, {"PATH": os.environ["PATH"]}), timeout))[:2]


def test_the_command_gets_no_shell(tmp_path):
    code = "import sys; print(sys.argv[2], file=open(sys.argv[1], 'w')); sys.exit(3)"
    words, succeeded = run(sys.executable, "-IS", "-c", code, str(tmp_path / "seen"), "$HOME;id")
    assert words.startswith("exit code 3 after") and not succeeded
    assert (tmp_path / "seen").read_text() == "$HOME;id\n"


def test_what_an_action_leaves_running_holds_up_no_other(tmp_path, runs):
    with one_at_a_time(tmp_path) as launch:
        asyncio.run(launch(Program(["/bin/sh", "-c", f"sleep 600 & echo $! > {runs}"], os.environ), 60))
        with pytest.raises(SetupError, match="still running"), one_at_a_time(tmp_path):
            pass
    with one_at_a_time(tmp_path):
        psutil.Process(int(runs.read_text())).kill()


def test_what_an_action_starts_lives_on_unless_it_timed_out(runs):
    assert run("sh", "-c", f"sleep 600 & echo $! > {runs}")[1]
    psutil.Process(pid := int(runs.read_text())).suspend()
    assert not is_gone(pid)
    psutil.Process(pid).kill()
    assert "timed out" in run("sh", "-c", f"sleep 600 & echo $! > {runs}; wait", timeout=1)[0]
    wait_for(lambda: is_gone(int(runs.read_text())))


def test_a_missing_program_is_said():
    assert run("/no/such/program") == ("it could not be started (No such file or directory)", False)


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ({"restart": {"label": "Restart"}}, "command"),
        ({"restart": {"command": ["true"], "when": "always"}}, "for"),
        ({"restart": {"command": ["true"], "for": ["gateway_dwn"]}}, "gateway_dwn"),
        ({"restart": {"command": ["true"], "timeout": "soon"}}, "timeout"),
        ({"re start": {"command": ["true"]}}, "letters"),
    ],
)
def test_a_badly_written_action_is_refused_at_the_start(actions, words):
    with pytest.raises(SetupError, match=words):
        settings_from({"bridge": {"actions": actions}})
