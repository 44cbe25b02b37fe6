"""The callbacks that Hermes calls. On 0.22 an exception in one blocks the tool, so none may ever raise."""

import atexit
import contextlib
import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from . import engine, health, record
from .events import TURN_START, capture
from .record import Options
from .reporter import Reporter

_HOOKS = (
    *(TURN_START, "on_session_end", "pre_api_request", "post_api_request", "api_request_error"),
    *("pre_tool_call", "post_tool_call", "pre_approval_request", "post_approval_response"),
)
_NEWER_HOOKS = ("on_human_input_request", "on_human_input_resolved")  # 0.19 would log a warning for each


def attach(ctx: Any, folder: Path) -> None:
    reporter = _reporter(folder)
    reporter.options = _read_options(folder / record.OPTIONS_FILE)
    callbacks = {hook: _observer(hook, reporter) for hook in (*_HOOKS, *filter(engine.knows_hook, _NEWER_HOOKS))}
    for hook, callback in (*callbacks.items(), ("on_session_finalize", _finalizer(reporter))):
        with contextlib.suppress(Exception):
            ctx.register_hook(hook, callback)
    command = health.command(reporter.options.bridge, folder / record.TOKEN_FILE)
    ctx.register_command(health.NAME, command, health.DESCRIPTION)


def _reporter(folder: Path) -> Reporter:
    """Hermes may load a plugin again; the turns under way then stay with the thread that has them."""
    name = f"{record.NAME}:{folder}"
    if found := next((thread for thread in threading.enumerate() if thread.name == name), None):
        return cast(Reporter, found)
    reporter = Reporter(name, folder)
    reporter.start()
    atexit.register(reporter.flush)
    return reporter


def _read_options(path: Path) -> Options:
    with contextlib.suppress(Exception):
        options = json.loads(path.read_bytes())
        bridge = str(options.get("bridge", Options.bridge))
        return Options(options["turn_cards"] is True, options["excerpts"] is True, bridge)
    return Options()


def _observer(hook: str, reporter: Reporter) -> Callable[..., None]:
    def observe(*_: object, **arguments: object) -> None:
        with contextlib.suppress(Exception):
            reporter.tell(capture(hook, arguments, reporter.options))

    return observe


def _finalizer(reporter: Reporter) -> Callable[..., None]:
    def finalize(*_: object, **arguments: object) -> None:
        # Most Hermes processes leave by os._exit, which skips atexit.
        with contextlib.suppress(Exception):
            if arguments.get("reason") == "shutdown" and not reporter.is_gateway:
                reporter.flush()

    return finalize
