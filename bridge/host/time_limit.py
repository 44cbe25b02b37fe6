"""Ends an action at its timeout when the bridge was killed and cannot. A program: `time_limit.py PID SECONDS`."""

import contextlib
import os
import signal
import sys
import time


def end_when_late(pid: int, seconds: float) -> None:
    """A command that ends in time keeps what it started, so the group is killed only while its leader lives."""
    deadline = time.monotonic() + seconds
    with contextlib.suppress(OSError):
        while os.getpgid(pid) == pid:
            if time.monotonic() >= deadline:
                return os.killpg(pid, signal.SIGKILL)
            time.sleep(0.2)
    return None


if __name__ == "__main__":
    end_when_late(int(sys.argv[1]), float(sys.argv[2]))
