"""History as the running bridge uses it. A thread of its own writes the file, so no look waits for a disk."""

import queue
import threading
from collections.abc import Callable, Sequence
from functools import partial

from bridge.history.database import FILE
from bridge.history.records import Event, Incident
from bridge.history.writer import Writer
from bridge.settings import Settings
from exporter.base.clean import printable
from exporter.base.clock import Clock
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Problem
from exporter.screen.document import Line
from exporter.screen.snapshot import OpenIssue, Snapshot

_LOOKS_WAITING = 4
_TO_LEARN_OF_AN_ISSUE = 0.25


class History:
    """It does nothing where history is off, or the state folder is not this process's to write."""

    def __init__(self, settings: Settings, state: StateFolder, clock: Clock) -> None:
        bridge, is_once = settings.bridge, state.role is Role.ONE_SHOT
        self._time_to_close = 5.0 if is_once else 1.0
        self._clock = clock
        self._work: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._writer: Writer | None = None
        self._caught_up = True
        if bridge.history.enabled and state.path and state.held and state.role is not Role.DRY_RUN:
            interval = bridge.period if is_once or bridge.prometheus.url else min(bridge.look_every, bridge.period)
            self._writer = Writer(state.path / FILE, bridge, interval, resumes=is_once)
            threading.Thread(target=self._serve, name="history", daemon=True).start()

    def observe(self, snapshot: Snapshot, told: Sequence[Event] = ()) -> None:
        """While the writer hangs, looks are dropped, and that time is unseen."""
        if self._writer and not snapshot.demo and self._work.qsize() < _LOOKS_WAITING:
            self._work.put(partial(self._writer.observe, snapshot, told))
            self._caught_up = False

    def record(self, kind: str, text: str) -> None:
        if self._writer:
            self._work.put(partial(self._writer.add, Event(self._clock.now(), kind, printable(text))))

    def lines(self, issue: OpenIssue) -> tuple[Line, ...]:
        """What history knows of an issue that stands."""
        self._learn_of_last_look()
        return self._writer.hindsight.get(issue.key, ()) if self._writer else ()

    def incident(self, issue: OpenIssue) -> Incident | None:
        self._learn_of_last_look()
        return self._writer.latest.get(issue.key) if self._writer else None

    def problems(self) -> dict[str, Problem]:
        """Like `StateFolder.problems`."""
        problem = self._writer and (Problem.UNSAVED if self._work.qsize() >= _LOOKS_WAITING else self._writer.problem)
        return {FILE: problem} if problem else {}

    def catch_up(self, timeout: float) -> None:
        """Wait that long at most for what was handed over to be written."""
        if self._writer:
            done = threading.Event()
            self._work.put(done.set)
            done.wait(timeout)

    def close(self) -> None:
        if self._writer:
            self._work.put(self._writer.close)
            self.catch_up(self._time_to_close)
            self._work.put(None)
            self._writer = None

    def _learn_of_last_look(self) -> None:
        if not self._caught_up:
            self._caught_up = True  # once a look, so that a hung disk costs a storm of alerts one wait
            self.catch_up(_TO_LEARN_OF_AN_ISSUE)

    def _serve(self) -> None:
        while work := self._work.get():
            work()
