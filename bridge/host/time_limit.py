"""A program of its own, run without our packages: it ends a command at its time limit, also if the bridge is killed.

It prints how that ended, and SIGTERM brings the limit forward. It holds the lock of `one_at_a_time` for as long as it
lives, and does not pass it on, since what the command starts may live for good. The command comes on standard input,
because Hermes knows its gateways by their arguments.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from subprocess import DEVNULL


def run(command: list[str], seconds: float, stays: bool) -> str:
    limits = [time.monotonic() + seconds]
    signal.signal(signal.SIGTERM, lambda *_: limits.append(0))
    try:
        process = subprocess.Popen(command, env=os.environ, stdin=DEVNULL, stdout=DEVNULL, start_new_session=True)
    except OSError as error:
        return f"unstarted {error.strerror}"
    while process.poll() is None and time.monotonic() < min(limits):
        time.sleep(0.05)
    if process.returncode is not None:  # one that ends in time keeps what it started
        return f"exited {process.returncode}"
    if not stays:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()
    return "late"


if __name__ == "__main__":
    print(run(*json.load(sys.stdin)))
