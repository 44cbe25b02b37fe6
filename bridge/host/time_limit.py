"""Runs a command for a limited time, also if the bridge is killed: `time_limit.py SECONDS kill|leave COMMAND...`.

It prints how that ended, and SIGTERM brings the limit forward. It holds the lock of `one_at_a_time` for as long as it
lives, and does not pass it on, since what the command starts may live for good.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time


def run(seconds: str, at_the_limit: str, *command: str) -> str:
    limits = [time.monotonic() + float(seconds)]
    signal.signal(signal.SIGTERM, lambda *_: limits.append(0))
    try:
        process = subprocess.Popen(command, env=os.environ, stdout=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        return f"unstarted {error.strerror}"
    while process.poll() is None and time.monotonic() < min(limits):
        time.sleep(0.05)
    if process.returncode is not None:  # one that ends in time keeps what it started
        return f"exited {process.returncode}"
    if at_the_limit == "kill":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()
    return "late"


if __name__ == "__main__":
    print(run(*sys.argv[1:]))
