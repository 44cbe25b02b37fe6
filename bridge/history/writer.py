"""The one writer of the history's file. Whatever goes wrong there costs only the history."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.history import database
from bridge.history.hindsight import hindsight
from bridge.history.recorder import Recorder
from bridge.history.records import Event, Incident
from bridge.history.store import Store
from bridge.settings import BridgeSettings
from exporter.base.clock import DAY, HOUR
from exporter.base.store import Problem, set_aside
from exporter.screen.document import Line
from exporter.screen.snapshot import IssueKey, Snapshot

log = logging.getLogger(__name__)


class Writer:
    """For one thread; others may read `problem`, `hindsight` and `latest`."""

    def __init__(self, path: Path, settings: BridgeSettings, interval: float, *, resumes: bool = False) -> None:
        self.problem: Problem | None = None
        self.hindsight: dict[IssueKey, tuple[Line, ...]] = {}
        self.latest: dict[IssueKey, Incident] = {}
        """Of each issue that stands, or has just ended."""
        self._path = path
        self._settings = settings
        self._interval = interval
        self._resumes = resumes
        self._connection: sqlite3.Connection | None = None
        self._recorder: Recorder | None = None
        self._told: Sequence[Event] = ()

    def observe(self, snapshot: Snapshot, told: Sequence[Event] = ()) -> None:
        """`told` are events that are kept elsewhere too, and so may be passed again and again."""
        self._enter(snapshot, told)
        if self.problem is Problem.DAMAGED and self._connection is None:
            self._enter(snapshot, told)  # in the new file

    def _enter(self, snapshot: Snapshot, told: Sequence[Event]) -> None:
        with self._guarded():
            connection, now = self._connect(), snapshot.taken_at
            is_first = self._recorder is None
            store = Store(connection)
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
                self.hindsight = hindsight(store, progress.tracks, now)
                recent = (*reversed(store.incidents(now - HOUR, now)), *(each.incident for each in progress.tracks))
                self.latest = {incident.key: incident for incident in recent}

    def add(self, event: Event) -> None:
        with self._guarded(), self._connect() as connection:
            Store(connection).put_events([event])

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
