"""Programs that the bridge starts for the owner."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, Process
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress

from exporter.base.command import short_environment


@asynccontextmanager
async def child(*command: str, pass_env: Collection[str] = (), stdin: int = DEVNULL) -> AsyncIterator[Process]:
    """Its output is dropped. If it still runs when the block ends, it is killed with all that it started."""
    process = await asyncio.create_subprocess_exec(
        *command,
        env=short_environment(os.environ, pass_env),
        stdin=stdin,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            await process.wait()
