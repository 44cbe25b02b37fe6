"""The status of a whole home, read without a scrape."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from exporter.base.errors import Unknown, Unsupported
from exporter.base.workers import Workers
from exporter.model.status import Status, merged, unknown
from exporter.sdk.source import Context
from exporter.sources import declared

log = logging.getLogger(__name__)

_DEADLINE = 3.0


class StatusReader:
    """Never raises, and never waits long for a home that hangs."""

    def __init__(self, contexts: Callable[[], Sequence[Context]]) -> None:
        self._contexts = contexts
        self._workers: Workers[Status] = Workers()
        self._lock = threading.Lock()

    def read(self) -> Status:
        with self._lock:
            return self._workers.run({"": self._read}, _DEADLINE)[""] or unknown("timed out", time.time())

    def close(self) -> None:
        self._workers.close()

    def _read(self) -> Status:
        try:
            return live_status(self._contexts())
        except Exception:
            log.debug("reading the live status crashed", exc_info=True)
            return unknown("crashed", time.time())


def live_status(contexts: Sequence[Context]) -> Status:
    """A source tells it by `profile_status` in its module `present`."""
    first = contexts[0]
    for source, read in declared("present", "profile_status").items():
        if source not in first.settings.disabled:
            return merged((_of_profile(read, context) for context in contexts), first.now)
    return unknown("switched off", first.now)


def _of_profile(read: Callable[[Context], Status], context: Context) -> Status:
    try:
        problem = context.profile.problem()
        return unknown(problem, context.now) if problem else read(context)
    except (Unknown, Unsupported) as error:
        return unknown(str(error), context.now)
