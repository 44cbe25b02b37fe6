"""Programs that the bridge starts for the owner."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress


@asynccontextmanager
async def child(*command: str, env: Mapping[str, str] | None = None, stdin: int = DEVNULL) -> AsyncIterator[Process]:
    """Its output is dropped. If it still runs when the block ends, it is killed with all that it started."""
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdin=stdin, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            await process.wait()
