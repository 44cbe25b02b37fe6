"""Running the operator's drift check, so that neither it nor its children can outstay a deadline."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import IO

from exporter.base.errors import Unknown
from exporter.base.files import MB, decode_typed
from exporter.sources.drift.verdict import Drift, judge

_MOST_OUTPUT = 1 * MB


def run_check(arguments: Sequence[str], environment: Mapping[str, str], deadline: float) -> Drift:
    process = _start(arguments, environment)
    kill = partial(_kill_group, process)
    atexit.register(kill)  # its own session shields it from the Ctrl-C that ends us
    output = bytearray()
    reader = threading.Thread(target=_drain, args=(process.stdout, output), daemon=True)
    reader.start()
    try:
        # The end of its output proves nothing: a child that it left behind may hold the pipe open.
        ends_at = time.monotonic() + deadline
        while process.poll() is None and len(output) <= _MOST_OUTPUT:
            if time.monotonic() > ends_at:
                raise Unknown("timed out")
            time.sleep(0.02)
    finally:
        kill()
        atexit.unregister(kill)
        process.wait()
    reader.join(1)
    if len(output) > _MOST_OUTPUT:
        raise Unknown(f"the output is over the {_MOST_OUTPUT // MB} MB limit")
    return judge(process.returncode, decode_typed(bytes(output), "the output", "replace"))


def _start(arguments: Sequence[str], environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            arguments,
            env=environment,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Unknown("the command was not found") from None
    except PermissionError:
        raise Unknown("the command is not executable") from None
    except (OSError, ValueError):
        raise Unknown("the command could not be started") from None


def _drain(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while len(output) <= _MOST_OUTPUT and (chunk := pipe.read(65536)):
            output += chunk


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
