import asyncio
import sys

import psutil
import pytest

from bridge.live.notify import Changes, Notifier, notification
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.model.status import AgentState, LastError, Status
from tests.support.waiting import wait_for


def status(state, error_at=None):
    return Status(state=AgentState(state), updated_at=1, last_error=error_at and LastError("rate_limit", error_at))


def changes_over(*steps):
    """One step a second."""
    changes = Changes()
    return [(c.old_state, c.new_state) for second, step in enumerate(steps) for c in changes.after(step, second)]


def test_the_state_at_the_start_is_told_only_if_it_calls_for_the_operator():
    assert changes_over(status("idle", 5), status("idle", 5)) == []
    assert changes_over(status("attention")) == [("unknown", "attention")]


def test_a_short_reconnect_is_no_change_and_a_lasting_one_is():
    assert changes_over(status("idle"), *[status("degraded")] * 3, status("idle")) == []
    assert changes_over(status("idle"), *[status("degraded")] * 9) == [("idle", "degraded")]


def test_a_failed_turn_is_told_once():
    steps = status("busy"), status("idle", 7), status("unknown"), status("idle", 7)
    assert changes_over(*steps) == [("busy", "error"), ("busy", "idle")]


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
def test_the_text_of_a_notification_is_never_part_of_a_script(system):
    text = "\" ' $(x)"
    call = notification(system, "Hermes", text)
    assert [word for word in call.arguments if text in word] == ([] if text.encode() in call.input else [text])


def notify_until(condition, command, *states, deadline=60):
    async def run():
        notifier = Notifier(
            settings_from({"bridge": {"notify": {"command": command}}}).bridge.notify, SetClock(1), deadline
        )
        task = asyncio.create_task(notifier.run())
        for state in states:
            notifier.see(status(state))
        await asyncio.to_thread(wait_for, condition)
        task.cancel()

    asyncio.run(run())


@pytest.mark.slow
def test_a_command_that_hangs_is_killed_with_its_children_and_the_next_still_runs(tmp_path, caplog):
    pids = tmp_path / "pids"
    pids.touch()

    def both_are_gone():
        found = [int(pid) for pid in pids.read_text().split()]
        try:
            return len(found) == 2 and all(
                not psutil.pid_exists(p) or psutil.Process(p).status() == "zombie" for p in found
            )
        except psutil.NoSuchProcess:
            return False

    notify_until(
        both_are_gone, ["sh", "-c", f"sleep 100 & echo $! >> {pids}; wait"], "idle", "busy", "idle", deadline=1.5
    )
    assert caplog.text.count("notify.command was stopped") == 1


@pytest.mark.parametrize(
    ("command", "told"),
    [(["/nonexistent/x"], "cannot start /nonexistent/x"), ([sys.executable, "-c", "1/0"], "exited with 1")],
)
def test_a_command_that_fails_is_named_in_the_log(caplog, command, told):
    notify_until(lambda: caplog.text, command, "idle", "busy")
    assert told in caplog.text
