"""Threads for reads that may never return, such as on a dead network mount."""

import queue
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

# One job at a time is fastest under the GIL; the next starts early only beside one that is slow.
_PATIENCE = 0.1


class _Job(Generic[T]):
    def __init__(self, work: Callable[[], T], deadline: float) -> None:
        self.work = work
        self.ends_at = time.monotonic() + deadline
        self.done = threading.Event()
        self.result: T | None = None


class Workers(Generic[T]):
    """Daemon threads, unlike those of `concurrent.futures`, which would keep a hung program from exiting."""

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[_Job[T] | None]] = []
        self._overdue: dict[Hashable, _Job[T]] = {}

    def run(self, works: Mapping[Hashable, Callable[[], T]], deadline: float) -> dict[Hashable, T | None]:
        """Each work's result, or `None` if it is late. One that still hangs from before is not started again."""
        self._overdue = {key: job for key, job in self._overdue.items() if not job.done.is_set()}
        jobs = {}
        for key, work in works.items():
            if key not in self._overdue:
                jobs[key] = self._start(_Job(work, deadline))
                jobs[key].done.wait(min(_PATIENCE, deadline))
        for key, job in jobs.items():
            if not job.done.wait(max(0.0, job.ends_at - time.monotonic())):
                self._overdue[key] = job
        return {key: None if key in self._overdue else jobs[key].result for key in works}

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)

    def _start(self, job: _Job[T]) -> _Job[T]:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="source", daemon=True).start()
        inbox.put(job)
        return job

    def _serve(self, inbox: queue.SimpleQueue[_Job[T] | None]) -> None:
        staying = True
        while staying and (job := inbox.get()):
            job.result = job.work()
            staying = not self._idle
            if staying:
                self._idle.append(inbox)
            job.done.set()
