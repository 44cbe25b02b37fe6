"""Hook calls in, turns and totals out."""

import json
import threading
import weakref
from pathlib import Path

import pytest

from exporter.plugin.events import Origin, capture
from exporter.plugin.record import Options
from exporter.plugin.tracker import Tracker

HOMES = Path(__file__).parents[2] / "homes"
NOW = 1_800_000_000.0
LAST_ATTEMPT = {"reason": "rate_limit", "retryable": True, "retry_count": 2, "max_retries": 3}


class Agent:
    _current_turn_id = "t"


class Turns:
    def __init__(self):
        self.tracker, self.now = Tracker(), NOW

    def call(self, hook, /, origin=None, **arguments):
        event = capture(hook, {"turn_id": "t", **arguments}, Options())
        self.tracker.apply(event._replace(at=self.now, origin=origin or event.origin))

    def after(self, seconds):
        """The first turn."""
        self.tracker.end_silent_turns(self.now)
        self.now += seconds
        self.tracker.end_silent_turns(self.now)
        return min(self.tracker.turns(self.now - seconds), key=lambda turn: turn.started_at)

    def counts(self, kind):
        return {each.labels: sum(each.counts) for each in self.tracker.totals.series if each.kind == kind}


@pytest.fixture
def turns():
    turns = Turns()
    turns.call("pre_llm_call", platform="cli", session_id="s")
    turns.call("pre_api_request", provider="custom", model="m")
    return turns


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_a_recorded_run_of_the_engine_adds_up(version):
    rows = [json.loads(row) for row in (HOMES / f"gateway-{version}/extra/hook-events.jsonl").read_text().splitlines()]
    turns, waits = Turns(), set()
    for row in rows:
        turns.now = row["time"]
        if row["hook"].endswith(("pre_llm_call", "session_end", "api_request", "error", "tool_call", "response")):
            turns.call(row["hook"], **row["kwargs"])
        if row["hook"] == "pre_approval_request":
            turns.call(row["hook"], **row["kwargs"])
            waits |= {turn.waiting_for for turn in turns.tracker.turns(turns.now)}
    turns.after(5)

    def fired(hook):
        return sum(row["hook"] == hook for row in rows)

    assert sum(turns.counts("turn").values()) == fired("pre_llm_call")
    assert turns.counts("turn")["telegram", "failed"] == 1
    assert turns.counts("model") == {
        ("custom", "mock-model", "ok"): fired("post_api_request"),
        ("custom", "mock-model", "error"): fired("api_request_error"),
    }
    assert sum(turns.counts("tool").values()) == fired("post_tool_call")
    assert "approval" in waits
    assert turns.tracker.running == []


@pytest.mark.parametrize("error", [LAST_ATTEMPT, {"reason": "auth", "retryable": False}])
def test_a_turn_ends_soon_after_its_last_attempt_fails(turns, error):
    turns.call("api_request_error", **error)
    assert turns.after(1).outcome is None
    turn = turns.after(3)
    assert (turn.outcome, turn.error, turns.tracker.last_error.kind) == ("failed", error["reason"], error["reason"])


@pytest.mark.parametrize("error", [LAST_ATTEMPT | {"retry_count": 0}, LAST_ATTEMPT | {"reason": "context_overflow"}])
def test_a_turn_that_will_try_again_stays_busy_but_not_for_ever(turns, error):
    turns.call("api_request_error", **error)
    assert turns.after(120).outcome is None
    assert turns.after(500).outcome == "failed"


def test_a_turn_that_a_slow_fallback_rescues_runs_again_and_is_counted_once(turns):
    turns.call("api_request_error", **LAST_ATTEMPT)
    ended = turns.after(5).id
    turns.call("pre_api_request", provider="other")
    assert (turns.after(1).id, turns.after(1).outcome) == (ended, None)
    turns.call("on_session_end", completed=True)
    assert sum(turns.counts("turn").values()) == 1


def test_a_model_call_or_tool_that_hangs_keeps_its_turn(turns):
    assert turns.after(7200).outcome is None
    turns.call("post_api_request")
    turns.call("pre_tool_call", tool_name="terminal", tool_call_id="c")
    assert turns.after(7200).tool == "terminal"


@pytest.mark.parametrize("sign", ["thread ended", "agent gone", "agent moved on"])
def test_a_turn_that_left_with_no_hook_at_all_is_lost(sign):
    turns, agent, go = Turns(), Agent(), threading.Event()
    thread = threading.Thread(target=go.wait, daemon=True)
    thread.start()
    turns.call("pre_llm_call", Origin(weakref.ref(agent), thread, None, None, None))
    turns.call("pre_api_request")
    assert turns.after(60).outcome is None
    if sign == "thread ended":
        go.set()
        thread.join()
    elif sign == "agent gone":
        del agent
    else:
        agent._current_turn_id = "next"
    assert turns.after(4).outcome == "lost"
    go.set()


@pytest.mark.parametrize(
    ("hook", "arguments", "closing", "waiting_for"),
    [
        ("pre_approval_request", {"surface": "cli"}, "post_approval_response", "approval"),
        ("pre_approval_request", {"surface": "smart"}, "post_approval_response", None),
        ("pre_tool_call", {"tool_name": "clarify"}, "post_tool_call", "answer"),
        (
            "on_human_input_request",
            {"kind": "sudo", "turn_id": "", "session_id": "s"},
            "on_human_input_resolved",
            "password",
        ),
    ],
)
def test_only_a_wait_for_a_person_is_attention(turns, hook, arguments, closing, waiting_for):
    turns.call(hook, **arguments)
    assert turns.after(1).waiting_for == waiting_for
    turns.call(closing, **arguments)
    assert turns.after(1).waiting_for is None


def test_a_subagents_work_is_its_parents_progress(turns):
    turns.call("pre_tool_call", tool_name="delegate_task")
    turns.now += 3000
    turns.call("pre_llm_call", turn_id="child", platform="subagent")
    turns.call("pre_api_request", turn_id="child")
    assert turns.after(0).progress_at == NOW + 3000


@pytest.mark.parametrize(
    ("told", "outcome"),
    [
        ({"completed": False, "interrupted": True}, "interrupted"),
        ({"completed": False}, "failed"),
        ({"completed": True, "failed": True}, "failed"),
    ],
)
def test_the_end_hook_gives_the_outcome(turns, told, outcome):
    turns.call("on_session_end", **told)
    assert turns.counts("turn") == {("cli", outcome): 1}


def test_invented_tool_names_neither_grow_without_end_nor_carry_text(turns):
    turns.call("post_tool_call", tool_name="my password is hunter2", status="ok")
    for number in range(1000):
        turns.call("post_tool_call", tool_name=f"tool{number}", status="ok")
    counts = turns.counts("tool")
    assert (sum(counts.values()), len(counts), counts["unknown", "ok"]) == (1001, 301, 1)
