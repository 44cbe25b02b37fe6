"""Running an action's command: no shell, no input, and no output kept."""

import asyncio
import contextlib
import os
import sys

from bridge.control import backstop
from bridge.host.children import child
from bridge.settings import Action
from exporter.base.clock import Clock
from exporter.screen import humanize

# What may pass, since no list of secrets is ever complete. `systemctl --user` needs the session's bus.
_INHERITED = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "HERMES_HOME", "DBUS_SESSION_BUS_ADDRESS"}
_BACKSTOP_LATER = 2.0


async def execute(action: Action, clock: Clock) -> tuple[str, bool]:
    """The result in words, and whether it is a success. What it started lives on, unless it timed out."""
    began = clock.monotonic()
    passed = {key: os.environ[key] for key in os.environ if key in _INHERITED or key.startswith(("LC_", "XDG_"))}
    try:
        async with contextlib.AsyncExitStack() as guard, child(*action.command, env=passed) as process:
            limits = str(process.pid), str(action.timeout + _BACKSTOP_LATER)
            with contextlib.suppress(OSError):
                await guard.enter_async_context(child(sys.executable, "-IS", backstop.__file__, *limits, env=passed))
            code = await asyncio.wait_for(process.wait(), action.timeout)
    except TimeoutError:
        return f"it timed out after {humanize.duration(action.timeout)}, and was ended", False
    except OSError as error:
        return f"it could not be started ({error.strerror})", False
    ending = f"exit code {code}" if code >= 0 else f"ended by signal {-code}"
    return f"{ending} after {humanize.duration(clock.monotonic() - began)}", code == 0
