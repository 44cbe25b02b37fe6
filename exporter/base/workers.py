"""Threads for reads that may never return, such as on a dead network mount."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

# One job at a time is fastest under the GIL, and takes the least memory. Another thread starts only beside a job
# that has had this share of its deadline.
_PATIENCE = 1 / 40


class _Job(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        self.work = work
        self.started_at = math.inf
        self.done = threading.Event()
        self.result: T | None = None


class Workers(Generic[T]):
    """Daemon threads, unlike those of `concurrent.futures`, which would keep a hung program from exiting."""

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[deque[_Job[T]] | None]] = []
        self._overdue: dict[Hashable, _Job[T]] = {}

    def run(self, works: Mapping[Hashable, Callable[[], T]], deadline: float) -> dict[Hashable, T | None]:
        """Each work's result, or `None` if it is late. One that still hangs from before is not started again."""
        self._overdue = {key: job for key, job in self._overdue.items() if not job.done.is_set()}
        jobs = {key: _Job(work) for key, work in works.items() if key not in self._overdue}
        waiting, were_waiting = deque(jobs.values()), len(jobs)
        while waiting:
            if len(waiting) == were_waiting:
                self._add_thread(waiting)
            were_waiting = len(waiting)
            next(reversed(jobs.values())).done.wait(_PATIENCE * deadline)
        for key, job in jobs.items():
            if not job.done.wait(min(deadline, job.started_at + deadline - time.monotonic())):
                self._overdue[key] = job
        return {key: None if key in self._overdue else jobs[key].result for key in works}

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)

    def _add_thread(self, waiting: deque[_Job[T]]) -> None:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="source", daemon=True).start()
        inbox.put(waiting)

    def _serve(self, inbox: queue.SimpleQueue[deque[_Job[T]] | None]) -> None:
        while (waiting := inbox.get()) is not None:
            while job := _take(waiting):
                job.started_at = time.monotonic()
                job.result = job.work()
                job.done.set()
            if self._idle:
                return
            self._idle.append(inbox)


def _take(waiting: deque[_Job[T]]) -> _Job[T] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
