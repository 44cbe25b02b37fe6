"""Running a command that the owner wrote, so that neither it nor its children can outstay a deadline."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import IO, NamedTuple

from exporter.base.errors import Unknown
from exporter.base.files import MB

_MOST_OUTPUT = 1 * MB
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "HERMES_HOME"),
    "DBUS_SESSION_BUS_ADDRESS",  # for `systemctl --user`
    *(("SYSTEMROOT", "USERPROFILE") if sys.platform == "win32" else ()),
)


class Finished(NamedTuple):
    exit_code: int
    output: bytes


def short_environment(environment: Mapping[str, str], passed: Collection[str] = ()) -> dict[str, str]:
    """What a program that we start inherits. It lists what may pass, since no list of secrets is ever complete."""
    names = {*_INHERITED, *passed}
    return {name: value for name, value in environment.items() if name in names or name.startswith(("LC_", "XDG_"))}


def run_command(
    arguments: Sequence[str], environment: Mapping[str, str], deadline: float, *, keep_output: bool = True
) -> Finished:
    process = _start(arguments, environment, subprocess.PIPE if keep_output else subprocess.DEVNULL)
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
    return Finished(process.returncode, bytes(output))


def _start(arguments: Sequence[str], environment: Mapping[str, str], stdout: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            arguments,
            env=environment,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Unknown("the command was not found") from None
    except PermissionError:
        raise Unknown("the command is not executable") from None
    except (OSError, ValueError):
        raise Unknown("the command could not be started") from None


def _drain(pipe: IO[bytes] | None, output: bytearray) -> None:
    with pipe or nullcontext():
        while pipe and len(output) <= _MOST_OUTPUT and (chunk := pipe.read(65536)):
            output += chunk


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
