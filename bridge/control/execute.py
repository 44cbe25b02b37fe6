"""Running an action's command: no shell, no input, and no output kept."""

import asyncio
import contextlib
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, Process

from bridge.control import backstop
from bridge.text import humanize
from exporter.base.clock import Clock
from exporter.settings.bridge.actions import Action

# What may pass, since no list of secrets is ever complete. `systemctl --user` needs the session's bus.
_INHERITED = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "HERMES_HOME", "DBUS_SESSION_BUS_ADDRESS"}
_BACKSTOP_LATER = 2.0


async def execute(action: Action, clock: Clock) -> tuple[str, bool]:
    """The result in words, and whether it is a success. What it started lives on, unless it timed out."""
    began = clock.monotonic()
    try:
        process = await _start(*action.command)
    except OSError as error:
        return f"it could not be started ({error.strerror})", False
    started = [process]
    try:
        with contextlib.suppress(OSError):
            limit = action.timeout + _BACKSTOP_LATER
            started.append(await _start(sys.executable, "-IS", backstop.__file__, str(process.pid), str(limit)))
        code = await asyncio.wait_for(process.wait(), action.timeout)
    except TimeoutError:
        return f"it timed out after {humanize.duration(action.timeout)}, and was ended", False
    finally:
        for each in started:
            if each.returncode is None:  # also when the bridge stops
                with contextlib.suppress(OSError):
                    os.killpg(each.pid, signal.SIGKILL)
                await each.wait()
    ending = f"exit code {code}" if code >= 0 else f"ended by signal {-code}"
    return f"{ending} after {humanize.duration(clock.monotonic() - began)}", code == 0


async def _start(*command: str) -> Process:
    passed = {key: os.environ[key] for key in os.environ if key in _INHERITED or key.startswith(("LC_", "XDG_"))}
    return await asyncio.create_subprocess_exec(
        *command, env=passed, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
    )
