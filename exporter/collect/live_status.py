"""The status of a whole home, read without a scrape."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from exporter.base.errors import Unknown, Unsupported
from exporter.base.inputs import Inputs, are_unchanged, recorded
from exporter.base.lookout import Lookout
from exporter.base.workers import Workers
from exporter.model.status import Status, merged, unknown
from exporter.sdk.source import Context
from exporter.sources import declared

log = logging.getLogger(__name__)

_DEADLINE = 3.0


class StatusReader:
    """Never raises, and never waits long for a home that hangs."""

    def __init__(self, contexts: Callable[[], Sequence[Context]], reuse_for: float = 0) -> None:
        """While all that it read is the same, a status is given again for `reuse_for` seconds."""
        self._contexts = contexts
        self._reuse_for = reuse_for
        self._last: tuple[Status, Inputs] | None = None
        self._workers: Workers[Status] = Workers()
        self._lookout = Lookout()
        self._lock = threading.Lock()

    def read(self) -> Status:
        with self._lock:
            return self._workers.run({"": self._read}, _DEADLINE)[""] or unknown("timed out", time.time())

    def wait_for_change(self, at_most: int) -> None:
        """In what the last status was made of."""
        if self._last:
            self._lookout.sees_no_change(self._last[1], at_most)

    def close(self) -> None:
        self._lookout.close()
        self._workers.close()

    def _read(self) -> Status:
        last, now = self._last, time.time()
        if last and 0 <= now - last[0].updated_at < self._reuse_for and are_unchanged(last[1], {}):
            return last[0]
        try:
            with recorded() as inputs:
                self._last = live_status(self._contexts()), inputs
            return self._last[0]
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
