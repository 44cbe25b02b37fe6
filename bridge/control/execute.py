"""Running an action's command: no shell, no input, and no output kept."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import DEVNULL

from bridge.text import humanize
from exporter.base.clock import Clock
from exporter.settings.bridge.actions import Action

# What may pass, since no list of secrets is ever complete. `systemctl --user` needs the session's bus.
_INHERITED = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "HERMES_HOME", "DBUS_SESSION_BUS_ADDRESS"}


async def execute(action: Action, clock: Clock) -> tuple[str, bool]:
    """The result in words, and whether it is a success. What it started lives on, unless it timed out."""
    passed = {key: os.environ[key] for key in os.environ if key in _INHERITED or key.startswith(("LC_", "XDG_"))}
    began = clock.monotonic()
    try:
        process = await asyncio.create_subprocess_exec(
            *action.command, env=passed, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
    except OSError as error:
        return f"it could not be started ({error.strerror})", False
    try:
        code = await asyncio.wait_for(process.wait(), action.timeout)
    except TimeoutError:
        return f"it timed out after {humanize.duration(action.timeout)}, and was ended", False
    finally:
        if process.returncode is None:  # also when the bridge stops, since nothing would then end it
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    ending = f"exit code {code}" if code >= 0 else f"ended by signal {-code}"
    return f"{ending} after {humanize.duration(clock.monotonic() - began)}", code == 0
