"""Time, memory and writes of other processes."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

Command = Sequence[str | Path]

# A child's peak memory starts at its parent's, so a tiny parent stands between it and us.
_TIMER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float = 0
    written_bytes: float = 0


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def cost_of_command(command: Command, env: Mapping[str, str]) -> Cost:
    timed = [sys.executable, "-IS", "-c", _TIMER, *command]
    return Cost(*map(float, subprocess.run(timed, env=env, stdout=subprocess.PIPE, check=True).stdout.split()))


def cost_of_request(pid: int, request: Callable[[], object]) -> Cost:
    """What the process spends while we wait for `request`."""
    process = psutil.Process(pid)
    written, cpu, began = process.io_counters().write_chars, _cpu_seconds(pid), time.perf_counter()
    request()
    seconds = time.perf_counter() - began
    return Cost(seconds, _cpu_seconds(pid) - cpu, 0, process.io_counters().write_chars - written)


def _cpu_seconds(pid: int) -> float:
    """From the process's CPU clock, as `clock_getcpuclockid` names it: /proc counts only in 10 ms steps."""
    return time.clock_gettime((~pid << 3) | 2)


class Child:
    """A process that answers each line with a line."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process
        self.pid = process.pid

    def ask(self, question: object = "") -> str:
        assert self._process.stdin and self._process.stdout
        print(question, file=self._process.stdin, flush=True)
        answer: str = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"the process under test ended with status {self._process.wait()}")
        return answer

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise RuntimeError(f"the process under test ended with status {self._process.returncode}")


@contextmanager
def started(command: Command, env: Mapping[str, str]) -> Iterator[Child]:
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Child(process)
        finally:
            process.terminate()


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def plain_env(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8", "TZ": "UTC"}
