"""Waiting for a condition instead of sleeping.

message = wait_for(lambda: telegram.chat.pinned, "a pinned message", show=lambda: bridge.output)
"""

import time


def wait_for(probe, what="the condition", *, timeout=60.0, show=None):
    """Return the first true value of `probe()`. On a timeout, fail with `show()` in the message."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}" + (f"\n{show()}" if show else ""))
        time.sleep(0.05)
    return value
