"""The programs of actions and remedies: no shell, no input, no output kept, and one at a time."""

import asyncio
import json
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from bridge.host import time_limit
from exporter.base.errors import SetupError
from exporter.screen import humanize
from exporter.sdk.remedy import Condition, Effect, Launch, Program


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[Launch]:
    """Raises `SetupError` while one runs: of this bridge, of one that was killed, or of `fix`."""
    held = []
    try:
        if sys.platform != "win32":
            import fcntl

            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.append(os.open(folder, os.O_RDONLY))
                fcntl.flock(held[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SetupError("an earlier action is still running; ask again when it has ended") from None
            except OSError as error:
                raise SetupError(f"the state folder cannot be locked ({error.strerror})") from None
        yield partial(_launch, held)
    finally:
        for descriptor in held:
            os.close(descriptor)


async def _launch(
    lock: Sequence[int], program: Program, timeout: float, *, until: Condition | None = None, stays: bool = False
) -> Effect:
    began, order = time.monotonic(), json.dumps([program.command, timeout, stays]).encode()
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-IS", time_limit.__file__),
            env=program.environment,
            cwd=program.folder,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            pass_fds=lock,
            start_new_session=True,
        )
    except OSError as error:
        return Effect(f"it could not be started ({error.strerror})", False)
    ending, enough = asyncio.create_task(process.communicate(order)), [asyncio.ensure_future(until())] if until else []
    try:
        done, _ = await asyncio.wait([ending, *enough], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in enough:
            each.cancel()
        if not ending.done():
            with suppress(ProcessLookupError):
                process.terminate()
        await asyncio.wait([ending])
    how, _, detail = ending.result()[0].decode().strip().partition(" ")
    took = humanize.duration(time.monotonic() - began)
    if how == "exited":
        code = int(detail)
        return Effect(f"{f'exit code {code}' if code >= 0 else f'ended by signal {-code}'} after {took}", code == 0)
    if how == "unstarted":
        return Effect(f"it could not be started ({detail})", False)
    if ending not in done:
        return Effect(f"it had not ended after {took}", None)
    if how != "late":
        return Effect("the result is unknown, since the program that times it ended early", None)
    return Effect(f"it timed out after {humanize.duration(timeout)}{'' if stays else ', and was ended'}", False)
