"""The course of a turn, and what can go wrong around one."""

import re
from enum import Enum, StrEnum, auto

from exporter.hermes.logpattern import FOREIGN, NOT_RUN, V22, Pattern


class Step(Enum):
    HEARD = auto()
    """By the adapter, also while a turn is running. Not every platform logs it."""
    TAKEN = auto()
    """What was just heard needs no turn."""
    INJECTED = auto()
    """Hermes is about to tell the agent of a finished process or task, as if the owner had written."""
    RECEIVED = auto()
    STARTED = auto()
    CALLED = auto()
    USED_TOOL = auto()
    RETRYING = auto()
    STALLED = auto()
    """It waits for the provider to come back, which can take minutes."""
    COMPRESSING = auto()
    STEERED = auto()
    ENDED = auto()
    GAVE_UP = auto()
    HUNG = auto()
    READY = auto()
    """Logged for an apology too."""
    FOLLOWED_UP = auto()
    """In place of `READY` and `SENT`, when a queued message comes next."""
    SENT = auto()
    """Logged before the attempt."""
    STREAMED = auto()
    ATTACHED = auto()
    SILENT = auto()
    CRASHED = auto()
    UNHANDLED = auto()
    ADMISSION_FAILED = auto()
    JOB_FAILED = auto()
    CANCELLED = auto()
    """By `/stop` or `/new`."""


class TurnEnd(StrEnum):
    ANSWERED = "answered"
    PROVIDER = "provider"
    CRASH = "crash"
    STOPPED = "stopped"


ENDED = Pattern(r"{:(?:Turn ended with pending tool result .*?\. )?}Turn ended: reason={reason:\w+}{rest}")
ENDED_BY_WATCHDOG = re.compile(r"\(\w+_watchdog\)")
"""Follows the reason on 0.22, where the turn can end before the gateway logs that it hung."""
ENDED_BY_HERMES = re.compile(r"interrupted_\w+\(|interpreter_shutdown")
"""It names who interrupted, unless that was the owner."""
ENDED_MODEL = re.compile(r" model=(\S+)")
ENDED_SESSION = re.compile(r" session=(\S+)(?: origin=(\S+))?(?: last_tool=\S*)?$")
QUESTION = "clarify"
"""The tool that waits for the owner's answer."""
REVIEW = Pattern("Review the conversation above and ")
"""The prompt of a side turn that runs under the chat's own session id."""
UNHANDLED = Pattern("No error handlers are registered", FOREIGN)
"""From the Telegram library, when the adapter raised before a turn could begin."""

ADMITTED_FAILED = Pattern(r"Admitted turn {name:\S+} failed", NOT_RUN)

API_CRASHES = (
    Pattern("Error running agent for "),
    Pattern("Agent task {} failed during SSE streaming: "),
    Pattern("[api_server] run {} failed"),
    Pattern("[api_server] session chat stream failed"),
)
"""The API server runs its turns itself, past the gateway's own handler."""

_REPR = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# The sender chooses both the name and the text, and only the line's end tells where they part.
_SENDER = rf".*(?= chat=\S+ msg={_REPR}(?: reply_to_id=\S+ reply_to_text={_REPR})?(?: \w+=\w+)*$)|.*?"

_SECONDS = r"{seconds:\d{1,9}(?:\.\d+)?}s"

STEPS = {
    Pattern(f"API call #{{:\\d+}}: model={{}} latency={_SECONDS}"): Step.CALLED,
    Pattern(f"tool {{name:\\S{{1,64}}}} completed ({_SECONDS}"): Step.USED_TOOL,
    Pattern(f"Tool {{name:\\S{{1,64}}}} returned error ({_SECONDS}"): Step.USED_TOOL,
    Pattern(r"[{}] Flushing text batch {key:\S+}"): Step.HEARD,
    Pattern(rf"inbound message: platform={{platform:\S+}} user={{:{_SENDER}}} chat={{chat:\S+}} msg="): Step.RECEIVED,
    Pattern(
        r"conversation turn: session={session:\S+} model={} platform={platform:\S+} history={} msg={prompt}"
    ): Step.STARTED,
    ENDED: Step.ENDED,
    Pattern(
        rf"response ready: platform={{platform}} chat={{chat}} {{}}time={_SECONDS} api_calls={{calls:\d+}}"
        r" response={length:\d+}"
    ): Step.READY,
    Pattern(r"[{platform}] Sending response ({:\d+} chars) to {chat:\S+}"): Step.SENT,
    Pattern(r"Suppressing normal final send for session {key:\S+(?=: )}"): Step.STREAMED,
    Pattern(r"Edited streamed message {} for session {key:\S+} "): Step.STREAMED,
    Pattern(r"Suppressing intentional silence marker for session {session:\S+}"): Step.SILENT,
    Pattern(r"Queued follow-up for session {key:\S+(?=: )}: {:(?!replacing)}"): Step.FOLLOWED_UP,
    Pattern("[{}] extract_images found "): Step.ATTACHED,
    Pattern("[{}] extract_local_files found "): Step.ATTACHED,
    Pattern("[{}] Delivering {} non-image MEDIA attachment", V22): Step.ATTACHED,
    Pattern("TTS audio saved: "): Step.ATTACHED,
    Pattern("API call failed ({:attempt }"): Step.RETRYING,
    Pattern(f"Retrying API call in {_SECONDS}"): Step.RETRYING,
    Pattern(f"Provider unavailable ({{}}) — auto-recovery cycle {{}}, retrying in {_SECONDS}", V22): Step.STALLED,
    Pattern(r"context compression started: session={session:\S+}"): Step.COMPRESSING,
    Pattern(r"Watch pattern notification — injecting for {platform:\S+} chat={chat:\S+}"): Step.INJECTED,
    Pattern("Delivered /steer to agent after tool batch ("): Step.STEERED,
    Pattern(r"Gateway intercepted clarify text response (session={key:\S+(?=, )}"): Step.TAKEN,
    Pattern(r"Approval response via plain text: session={key:\S+}"): Step.TAKEN,
    Pattern(r"pre_gateway_dispatch skip: reason={:.*(?= platform=)} platform={platform} chat={chat:\S+}"): Step.TAKEN,
    Pattern("API call failed after "): Step.GAVE_UP,
    Pattern("Non-retryable client error: "): Step.GAVE_UP,
    Pattern("Invalid API response after "): Step.GAVE_UP,
    Pattern("codex app-server turn failed"): Step.GAVE_UP,
    Pattern("Turn liveness watchdog aborted turn for session {session}: ", V22): Step.HUNG,
    Pattern("Agent idle for {} in session {key} "): Step.HUNG,
    Pattern("Agent error in session {key}"): Step.CRASHED,
    Pattern("[{platform}] Error handling message: "): Step.CRASHED,
    Pattern("[{platform}] response_delivery_dropped: "): Step.CRASHED,
    Pattern("[{platform}] Dropping inbound message: no gateway message handler", V22): Step.CRASHED,
    Pattern("Rejecting turn for routing key {key} ", V22): Step.CRASHED,
    Pattern("Transcript read failed for session {}; refusing", V22): Step.CRASHED,
    UNHANDLED: Step.UNHANDLED,
    ADMITTED_FAILED: Step.ADMISSION_FAILED,
    Pattern("Job '{}' failed: "): Step.JOB_FAILED,
    **dict.fromkeys(API_CRASHES, Step.CRASHED),
    Pattern("Invalidated run generation for {key} {reason}"): Step.CANCELLED,
}

_REASONS = {
    TurnEnd.ANSWERED: "text_response partial_stream_recovery fallback_prior_turn_content max_iterations_reached "
    "budget_exhausted guardrail_halt",
    TurnEnd.PROVIDER: "all_retries_exhausted_no_response empty_response_exhausted ollama_runtime_context_too_small "
    "context_compression_timeout context_compression_exhausted rebuilt_restart_limit_exceeded",
    TurnEnd.CRASH: "local_processing_error error_near_max_iterations repeated_outer_errors session_persistence_failed "
    "pending_tool_result unknown",
}
OUTCOMES = {reason: outcome for outcome, reasons in _REASONS.items() for reason in reasons.split()}
"""By the reason that `ENDED` gives. Any other, such as an interruption, is `STOPPED`."""

REFUSALS = (
    Pattern(r"[{platform}] Blocked {:(?:media from )?unauthorized user} {user:\S+} in chat "),
    Pattern(r"[{platform}] Early reject of unauthorized user {user:\S+} in channel ", V22),
    Pattern(r"[{platform}] Unauthorized slash attempt: user={:.*} id={user:\d+} channel="),
    # The sender chooses the name in brackets, so what follows it is read from the line's end.
    Pattern(r"Unauthorized user: {user:\S+} ({:.*}) on {platform:\w+}"),
    Pattern(r"Dropping message from unauthorized user in {}: user={user:\S+} ({:.*}), platform={platform},"),
    Pattern(
        r"Unauthorized user (ignored): {:.*? unrecognized }{platform:\w+}{: user (?:[^()]*\()?}{user:[^\s()]*\w}", V22
    ),
)

NO_APPROVAL = Pattern("timed out without user response")
# In what a command printed these quotes are escaped, so an agent that reads its own log is not mistaken for it.
APPROVAL_RESULT = re.compile(
    r'(?:Tool \S+ returned error \([\d.]+s\): )?(?:\{.*?"error": ?")?'
    rf"BLOCKED: (?:Command|Action|execute_code script) {NO_APPROVAL.text}"
)


class Compression(Enum):
    STARTED = auto()
    FAILED = auto()
    DONE = auto()
    """Logged also when the summary failed and the old messages were dropped without one."""


COMPRESSIONS = {
    Pattern(r"context compression started: session={session:\S+}"): Compression.STARTED,
    Pattern("Failed to generate context summary: "): Compression.FAILED,
    Pattern("Context compression: no provider available for summary"): Compression.FAILED,
    Pattern("Context compression made no progress for ", V22): Compression.FAILED,
    Pattern("Context compression stalled on every summary route", V22): Compression.FAILED,
    Pattern(r"Session hygiene compression for session {session:\S+} made no progress", V22): Compression.FAILED,
    Pattern(r"Session hygiene compression for session {session:\S+} reached its total", V22): Compression.FAILED,
    Pattern("Session hygiene auto-compress failed: "): Compression.FAILED,
    Pattern(r"context compression done: session={session:\S+}"): Compression.DONE,
}
