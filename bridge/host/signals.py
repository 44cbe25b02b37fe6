"""The signals that ask a long-running command to stop."""

import asyncio
import signal


def stop_on_signal() -> asyncio.Event:
    """Set by Ctrl-C, by a service manager, or when the terminal closes, unless under `nohup`."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return stop
