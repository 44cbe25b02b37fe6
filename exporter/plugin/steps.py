"""What each hook means for its turn and for the totals."""

from collections.abc import Callable

from . import record
from .events import Event
from .record import Totals
from .running import Running

UNKNOWN = "unknown"
_LAST_TOOLS = 5
_TOOL_OUTCOMES = ("ok", "error", "blocked", "cancelled")
_WAITS = {"approval": "approval", "clarify": "answer", "sudo": "password"}
# After these the engine shortens the conversation and tries again, which takes a side call that we do not see.
_MENDED_BY_COMPRESSION = ("context_overflow", "payload_too_large", "long_context_tier")


def count(event: Event, running: Running | None, totals: Totals) -> None:
    if event.hook in ("post_api_request", "api_request_error"):
        outcome = "ok" if event.hook == "post_api_request" else "error"
        labels = (event.name("provider") or UNKNOWN, event.name("model") or UNKNOWN, outcome)
        # The engine's own duration runs from the first attempt, and so includes earlier ones and their pauses.
        seconds = event.at - running.asked_at if running and running.asked_at else event.number("api_duration")
        totals.observe(record.MODEL_CALLS, labels, seconds or 0)
    elif event.hook == "post_tool_call":
        status, milliseconds = event.code("status"), event.number("duration_ms")
        started = running.tools.get(_call_key(event)) if running else None
        seconds = milliseconds / 1000 if milliseconds is not None else event.at - started[1] if started else 0
        outcome = status if status in _TOOL_OUTCOMES else "error" if status else UNKNOWN
        totals.observe(record.TOOL_CALLS, (event.name("tool_name") or UNKNOWN, outcome), seconds)


def told_outcome(event: Event, running: Running) -> str:
    if event.values.get("interrupted") is True:
        return "interrupted"
    completed = event.values.get("completed", running.error is None)
    return "completed" if completed and event.values.get("failed") is not True else "failed"


def _call_key(event: Event) -> str:
    return event.key("tool_call_id") or event.key("tool_name")


def _model_asked(event: Event, running: Running) -> None:
    turn = running.turn
    running.asked_at, running.error, running.out_of_retries = event.at, None, False
    # Whatever ran before has returned, even if its closing hook never came.
    running.tools.clear()
    running.waits.clear()
    turn.step = event.integer("api_call_count") or turn.step + 1
    turn.model, turn.provider = event.name("model") or turn.model, event.name("provider") or turn.provider
    turn.reasoning_effort = event.code("effort") or turn.reasoning_effort
    turn.context_tokens = turn.context_tokens or event.integer("approx_input_tokens")


def _model_answered(event: Event, running: Running) -> None:
    turn = running.turn
    running.asked_at, running.error, running.out_of_retries = None, None, False
    turn.context_tokens = event.integer("total_tokens") or turn.context_tokens
    turn.context_limit = event.integer("context_length") or turn.context_limit


def _model_failed(event: Event, running: Running) -> None:
    running.asked_at, running.error = None, event.code("reason") or "model_error"
    attempts, allowed = (event.integer("retry_count") or 0) + 1, event.integer("max_retries")
    is_last = event.values.get("retryable") is False or (allowed is not None and attempts >= allowed)
    running.out_of_retries = is_last and running.error not in _MENDED_BY_COMPRESSION


def _tool_started(event: Event, running: Running) -> None:
    turn, name = running.turn, event.name("tool_name") or UNKNOWN
    running.tools[_call_key(event)] = name, event.at
    turn.tools, turn.tool_calls = (*turn.tools, name)[-_LAST_TOOLS:], turn.tool_calls + 1
    if name == "clarify":  # 0.19 has no hook for a question
        running.waits[_call_key(event)] = "answer", event.at


def _tool_ended(event: Event, running: Running) -> None:
    running.tools.pop(_call_key(event), None)
    running.waits.pop(_call_key(event), None)


def _approval_asked(event: Event, running: Running) -> None:
    if event.key("surface") != "smart":  # a model decides those, and may fire no answer hook
        running.waits[event.key("tool_call_id")] = "approval", event.at


def _approval_given(event: Event, running: Running) -> None:
    running.waits.pop(event.key("tool_call_id"), None)


def _input_asked(event: Event, running: Running) -> None:
    running.waits[event.key("request_id")] = _WAITS.get(event.key("kind"), "answer"), event.at


def _input_given(event: Event, running: Running) -> None:
    running.waits.pop(event.key("request_id"), None)


STEPS: dict[str, Callable[[Event, Running], None]] = {
    "pre_api_request": _model_asked,
    "post_api_request": _model_answered,
    "api_request_error": _model_failed,
    "pre_tool_call": _tool_started,
    "post_tool_call": _tool_ended,
    "pre_approval_request": _approval_asked,
    "post_approval_response": _approval_given,
    "on_human_input_request": _input_asked,
    "on_human_input_resolved": _input_given,
}
