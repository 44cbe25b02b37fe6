"""Telling of a change: on the desktop, by the bell, and to the operator's command."""

import asyncio
import contextlib
import html
import json
import logging
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from bridge.live.formats import detail
from bridge.settings import NotifySettings
from exporter.base.clean import clean
from exporter.base.clock import Clock
from exporter.base.command import short_environment
from exporter.model.status import AgentState, Status

log = logging.getLogger(__name__)

_DEADLINE = 10.0
_MOST_WAITING = 20
ERROR = "error"
"""Not a state that lasts: a turn has just failed."""

_TITLES = {AgentState.ATTENTION: "Hermes needs your attention", ERROR: "Hermes hit an error"}
# The gateway passes through these for a moment at every start and reconnect.
_MUST_LAST = {AgentState.DEGRADED: 5.0, AgentState.UNKNOWN: 5.0}
_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"
    "$icon = New-Object System.Windows.Forms.NotifyIcon;"
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    "$icon.ShowBalloonTip(5000, [Console]::In.ReadLine(), [Console]::In.ReadLine(), 'Info');"
    "Start-Sleep 5; $icon.Dispose()"
)


class Call(NamedTuple):
    arguments: tuple[str, ...]
    input: bytes = b""
    pass_env: tuple[str, ...] = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")


def notification(system: str, title: str, body: str) -> Call:
    """`system` is a `sys.platform`. `title` is our own word."""
    if system == "darwin":
        return Call(("osascript", *(word for row in _APPLE_SCRIPT for word in ("-e", row)), title, body))
    if system == "win32":
        text = f"{title}\n{body or title}\n".encode("ascii", errors="replace")
        return Call(("powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL), text)
    return Call(("notify-send", "--app-name=Hermes", "--", title, html.escape(body, quote=False)))


@dataclass(frozen=True)
class Transition:
    """These field names are public: `notify.command` reads them."""

    old_state: str
    new_state: str
    detail: str


class Changes:
    def __init__(self) -> None:
        self._state: AgentState | None = None
        self._pending: tuple[AgentState, float] | None = None
        self._error_at: float | None = None

    def after(self, status: Status, monotonic: float) -> list[Transition]:
        changes = self._failures(status)
        if self._pending is None or self._pending[0] is not status.state:
            self._pending = status.state, monotonic
        if status.state is not self._state and monotonic - self._pending[1] >= _MUST_LAST.get(status.state, 0):
            # What we find at our start is no change, unless it still calls for the operator.
            if self._state or status.state in (AgentState.ATTENTION, AgentState.DEGRADED):
                changes.append(Transition(self._state or AgentState.UNKNOWN, status.state, detail(status)))
            self._state = status.state
        return changes

    def _failures(self, status: Status) -> list[Transition]:
        error = status.last_error
        if self._error_at is None:
            if status.state is not AgentState.UNKNOWN:
                self._error_at = error.at if error else 0
            return []
        if error is None or error.at <= self._error_at:
            return []
        self._error_at = error.at
        return [Transition(self._state or AgentState.UNKNOWN, ERROR, f"a turn failed: {clean(error.kind)}")]


def is_wanted(settings: NotifySettings) -> bool:
    return settings.method != "none" or bool(settings.command)


class Notifier:
    """`see` returns at once: the programs run from `run`, so a slow one delays only its own later calls."""

    def __init__(self, settings: NotifySettings, clock: Clock, deadline: float = _DEADLINE) -> None:
        self._settings = settings
        self._clock = clock
        self._changes = Changes()
        self._desktop = _Caller("the desktop notification", deadline)
        self._command = _Caller("notify.command", deadline)

    def see(self, status: Status) -> None:
        for change in self._changes.after(status, self._clock.monotonic()):
            if self._settings.command and change.new_state != ERROR:
                told = json.dumps(asdict(change)).encode() + b"\n"
                self._command.queue(Call(self._settings.command, told, self._settings.pass_env))
            if change.new_state in self._settings.states:
                self._announce(change)

    async def run(self) -> None:
        await asyncio.gather(self._desktop.run(), self._command.run())

    def _announce(self, change: Transition) -> None:
        if self._settings.method in ("desktop", "both"):
            title = _TITLES.get(change.new_state, f"Hermes is {change.new_state}")
            self._desktop.queue(notification(sys.platform, title, change.detail))
        if self._settings.method in ("bell", "both"):
            _ring()


def _ring() -> None:
    """Never on standard output, which a status bar may be reading."""
    with contextlib.suppress(OSError):
        if not sys.stderr.isatty():
            with contextlib.suppress(OSError), Path("/dev/tty").open("r+b", buffering=0) as terminal:
                terminal.write(b"\a")
                return
        print("\a", end="", file=sys.stderr, flush=True)


class _Caller:
    """Runs programs one at a time, in order."""

    def __init__(self, name: str, deadline: float) -> None:
        self._name = name
        self._deadline = deadline
        self._waiting: asyncio.Queue[Call] = asyncio.Queue()
        self._trouble: str | None = None

    def queue(self, call: Call) -> None:
        if self._waiting.qsize() >= _MOST_WAITING:
            self._waiting.get_nowait()
        self._waiting.put_nowait(call)

    async def run(self) -> None:
        while True:
            trouble = await _call(await self._waiting.get(), self._deadline)
            if trouble and trouble != self._trouble:
                log.warning("%s %s", self._name, trouble)
            self._trouble = trouble


async def _call(call: Call, deadline: float) -> str | None:
    """What went wrong, if anything."""
    environment = short_environment(os.environ, call.pass_env)
    try:
        process = await asyncio.create_subprocess_exec(
            *call.arguments, env=environment, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
        try:
            await asyncio.wait_for(process.communicate(call.input), deadline)
        finally:
            if process.returncode is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
                await process.wait()
    except TimeoutError:
        return f"was stopped after {deadline:g}s; make it return sooner"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "bad argument"
        return f"cannot start {call.arguments[0]} ({cause}); install it, or change `bridge.notify`"
    return f"exited with {process.returncode}; run it by hand to see why" if process.returncode else None
