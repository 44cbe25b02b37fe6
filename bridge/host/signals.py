"""The signals that a long-running command obeys."""

import asyncio
import signal
from collections.abc import Callable


def stop_on_signal(stop: asyncio.Event | None = None, on_hang_up: Callable[[], None] | None = None) -> asyncio.Event:
    """Set by Ctrl-C or a service manager. Without `on_hang_up`, also when the terminal closes, unless under `nohup`."""
    event, loop = stop or asyncio.Event(), asyncio.get_running_loop()

    def on_stop(*_: object) -> None:
        loop.call_soon_threadsafe(event.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_stop)
    if hang_up := getattr(signal, "SIGHUP", None):
        if on_hang_up:
            signal.signal(hang_up, lambda *_: on_hang_up())
        elif signal.getsignal(hang_up) is not signal.SIG_IGN:
            signal.signal(hang_up, on_stop)
    return event
