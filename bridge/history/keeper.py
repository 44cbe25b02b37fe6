"""History as the running bridge uses it. A thread of its own writes the file, so no look waits for a disk."""

import contextlib
import logging
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bridge.history import database
from bridge.history.precedents import precedents
from bridge.history.recorder import Recorder
from bridge.history.records import HistoryEvent, Incident
from bridge.history.store import HistoryStore
from bridge.settings import BridgeSettings, Settings
from exporter.base.clean import printable
from exporter.base.clock import DAY, HOUR, Clock
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Problem, set_aside
from exporter.screen.document import Line
from exporter.screen.snapshot import IssueKey, OpenIssue, Snapshot

log = logging.getLogger(__name__)

_LOOKS_WAITING = 4
_TO_LEARN_OF_AN_ISSUE = 0.25


class HistoryKeeper:
    """It does nothing where history is off, or the state folder is not this process's to write."""

    def __init__(self, settings: Settings, state: StateFolder, clock: Clock) -> None:
        bridge, is_once = settings.bridge, state.role is Role.ONE_SHOT
        self._time_to_close = 5.0 if is_once else 1.0
        self._clock = clock
        self._work: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._writer: HistoryWriter | None = None
        self._caught_up = True
        if bridge.history.enabled and state.path and state.held and state.role is not Role.DRY_RUN:
            interval = bridge.period if is_once or bridge.prometheus.url else min(bridge.look_every, bridge.period)
            self._writer = HistoryWriter(state.path / database.FILE, bridge, interval, resumes=is_once)
            threading.Thread(target=self._serve, name="history", daemon=True).start()

    def observe(self, snapshot: Snapshot, told: Sequence[HistoryEvent] = ()) -> None:
        """While the writer hangs, looks are dropped, and that time is unseen."""
        if self._writer and not snapshot.demo and self._work.qsize() < _LOOKS_WAITING:
            self._work.put(partial(self._writer.observe, snapshot, told))
            self._caught_up = False

    def record(self, kind: str, text: str, instance: str = "", profile: str = "") -> None:
        if self._writer:
            event = HistoryEvent(self._clock.now(), kind, printable(text), instance, profile)
            self._work.put(partial(self._writer.add, event))

    def lines(self, issue: OpenIssue) -> tuple[Line, ...]:
        """What history knows of an issue that stands."""
        self._learn_of_last_look()
        return self._writer.precedents.get(issue.key, ()) if self._writer else ()

    def incident(self, issue: OpenIssue) -> Incident | None:
        self._learn_of_last_look()
        return self._writer.latest.get(issue.key) if self._writer else None

    def problems(self) -> dict[str, Problem]:
        """Like `StateFolder.problems`."""
        problem = self._writer and (Problem.UNSAVED if self._work.qsize() >= _LOOKS_WAITING else self._writer.problem)
        return {database.FILE: problem} if problem else {}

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


class HistoryWriter:
    """Whatever goes wrong with the file costs only the history.

    For one thread; others may read `problem`, `precedents` and `latest`.
    """

    def __init__(self, path: Path, settings: BridgeSettings, interval: float, *, resumes: bool = False) -> None:
        self.problem: Problem | None = None
        self.precedents: dict[IssueKey, tuple[Line, ...]] = {}
        self.latest: dict[IssueKey, Incident] = {}
        """Of each issue that stands, or has just ended."""
        self._path = path
        self._settings = settings
        self._interval = interval
        self._resumes = resumes
        self._connection: sqlite3.Connection | None = None
        self._recorder: Recorder | None = None
        self._told: Sequence[HistoryEvent] = ()

    def observe(self, snapshot: Snapshot, told: Sequence[HistoryEvent] = ()) -> None:
        """`told` are events that are kept elsewhere too, and so may be passed again and again."""
        self._enter(snapshot, told)
        if self.problem is Problem.DAMAGED and self._connection is None:
            self._enter(snapshot, told)  # in the new file

    def _enter(self, snapshot: Snapshot, told: Sequence[HistoryEvent]) -> None:
        with self._guarded():
            connection, now = self._connect(), snapshot.taken_at
            is_first = self._recorder is None
            store = HistoryStore(connection)
            self._recorder = self._recorder or Recorder(store, self._settings, self._interval, resumes=self._resumes)
            progress = self._recorder.progress
            if now // DAY != progress.saved_at // DAY or (is_first and not self._resumes):
                database.check(connection)
            self._resumes = True
            with connection:
                is_news = self._recorder.record(snapshot, () if told == self._told else told)
            self._told = told
            if self.problem is Problem.UNSAVED and progress.saved_at == now:
                self.problem = None
            if is_news or is_first:
                self.precedents = precedents(store, progress.tracks, now)
                recent = (*reversed(store.incidents(now - HOUR, now)), *(each.incident for each in progress.tracks))
                self.latest = {incident.key: incident for incident in recent}

    def add(self, event: HistoryEvent) -> None:
        with self._guarded(), self._connect() as connection:
            HistoryStore(connection).put_events([event])

    def close(self) -> None:
        with self._guarded():
            if self._connection and self._recorder:
                with self._connection:
                    self._recorder.save()
        self._disconnect()

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._disconnect()
        elif self._path.stat().st_size == 0:
            raise database.Unusable(Problem.DAMAGED)
        self._connection = self._connection or database.open_to_write(self._path)
        return self._connection

    def _disconnect(self) -> None:
        """The next look starts from what the file holds: the time since is unseen, and the counters catch up."""
        if self._connection:
            self._connection.close()
        self._connection, self._recorder, self._told = None, None, ()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            problem = database.problem_of(error, Problem.UNSAVED)
            if problem is Problem.DAMAGED:
                with contextlib.suppress(OSError):
                    set_aside(self._path, "-wal", "-shm")
            self._disconnect()  # only now, since closing writes the log into the file and deletes it
            if problem is not self.problem:
                is_bug = problem is Problem.UNSAVED and not isinstance(error, sqlite3.Error | OSError)
                log.warning("%s %s", self._path, database.ADVICE[problem], exc_info=is_bug)
            self.problem = problem
