"""A hook call, cut down to the values that may be kept. No prompt, argument, result or error text gets past here."""

import re
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import engine
from .record import Options

TURN_START = "pre_llm_call"
_EXCERPT_LENGTH = 200
_LARGEST = 1e12
_NAME = re.compile(r"[\w.:/@+~\[\]-]{1,120}", re.ASCII)
_CODE = re.compile(r"[a-z][a-z0-9_]{0,39}")
_KEPT = frozenset(
    {
        *("turn_id", "session_id", "session_key", "tool_call_id", "request_id", "platform", "model", "provider"),
        *("api_call_count", "api_duration", "approx_input_tokens", "context_length"),
        *("reason", "retryable", "retry_count", "max_retries", "completed", "failed", "interrupted"),
        *("tool_name", "duration_ms", "status", "surface", "kind"),
    }
)
_PLAIN = (str, int, float, bool)


class Origin(NamedTuple):
    """What can be known of a turn only from inside its first hook."""

    agent: "weakref.ref[Any] | None"
    thread: threading.Thread | None
    """The one that runs the turn."""
    gateway_key: str | None
    """Its entry among the gateway's running agents."""
    discord_thread_id: str | None
    excerpt: str | None


class Event(NamedTuple):
    hook: str
    at: float
    values: Mapping[str, object]
    origin: Origin | None

    def key(self, field: str) -> str:
        """An id, for matching only."""
        value = self.values.get(field)
        return value if isinstance(value, str) else ""

    def name(self, field: str) -> str | None:
        return as_name(self.values.get(field))

    def code(self, field: str) -> str | None:
        value = self.values.get(field)
        return value if isinstance(value, str) and _CODE.fullmatch(value) else None

    def number(self, field: str) -> float | None:
        return as_number(self.values.get(field))

    def integer(self, field: str) -> int | None:
        return as_integer(self.values.get(field))


def as_name(value: object) -> str | None:
    return value if isinstance(value, str) and _NAME.fullmatch(value) else None


def as_number(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _LARGEST else None


def as_integer(value: object) -> int | None:
    number = as_number(value)
    return None if number is None else int(number)


def capture(hook: str, arguments: Mapping[str, Any], options: Options) -> Event:
    values: dict[str, object] = {
        key: value for key, value in arguments.items() if key in _KEPT and isinstance(value, _PLAIN)
    }
    if hook == "post_api_request":
        values["total_tokens"] = _dig(arguments, "usage", "total_tokens")
    elif hook == "pre_api_request":
        values["effort"] = _effort(_dig(arguments, "request", "body"))
    return Event(hook, time.time(), values, _origin(arguments, options) if hook == TURN_START else None)


def _origin(arguments: Mapping[str, Any], options: Options) -> Origin:
    agent, thread = engine.calling_agent()
    thread_id = excerpt = None
    if options.turn_cards and arguments.get("platform") == "discord":
        thread_id = engine.session_value("HERMES_SESSION_THREAD_ID")
        thread_id = thread_id if thread_id.isascii() and thread_id.isdigit() else None
    message = arguments.get("user_message")
    if thread_id and options.excerpts and isinstance(message, str):
        excerpt = message[:_EXCERPT_LENGTH].encode(errors="replace").decode()
    # A subagent inherits its parent's key, and may outlive it.
    key = "" if arguments.get("platform") == "subagent" else engine.session_value("HERMES_SESSION_KEY")
    return Origin(agent, thread, key if key and engine.gateway_runs(key) else None, thread_id, excerpt)


def _effort(body: object) -> object:
    return (
        _dig(body, "reasoning_effort")
        or _dig(body, "reasoning", "effort")
        or _dig(body, "extra_body", "reasoning", "effort")
        or _dig(body, "output_config", "effort")
    )


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
