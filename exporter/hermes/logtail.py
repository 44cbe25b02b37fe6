"""Following `errors.log` and `agent.log` once for all sources. Only parsed events are kept, never log text."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from exporter.base.errors import Unknown
from exporter.base.files import unreadable
from exporter.hermes.logfile import LogFile
from exporter.hermes.logformat import HEADER, Search
from exporter.hermes.logpattern import OwnWords, match_any
from exporter.hermes.logquotes import QUOTING, QUOTING_WITH_TRACEBACK, without_quoted_headers
from exporter.hermes.logzone import LogZone

T = TypeVar("T")

ERRORS_LOG = "errors.log"
"""Warnings and worse. It reaches back the furthest."""
AGENT_LOG = "agent.log"
"""Every record from the level `logging.level` up, which is INFO unless the owner changed it."""
EVERY_ERROR = (" ERROR ", " CRITICAL ")
"""Needles for the records that `is_error`."""

_KEPT_WHEN_TAKEN = 500
_LONGEST_TEXT = 16 * 1024
_RAISED = re.compile(r'^  File ".*\n(?:[ \t].*\n)*([A-Za-z_][\w.]{0,99})(?::|$)', re.MULTILINE | re.ASCII)
_FIRST_RAISED = re.compile(r".*\nTraceback \(most recent call last\):\n(?:[ \t].*\n)*+(.*)")
_OF_THE_SYSTEM = re.compile(r"(?:sqlite3|hermes_state\w*)\.|(?:OS|Permission)Error: ")
_OF_STORAGE = re.compile(r"state\.db |Session DB |SQLite session store |gateway\.session: |Transcript read failed ")
_ERRNO = re.compile(r"[^:]*: (\[Errno \d+\] [\w ]+)")


class LogRecord(NamedTuple):
    time: float
    level: str
    logger: str
    text: str
    """Everything after the logger's name, following lines included. It can hold chat text: match only its start."""
    session: str = ""

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def is_error(self) -> bool:
        return self.level in ("ERROR", "CRITICAL")

    @property
    def exception(self) -> str:
        """The class that its traceback ends in, if it has one."""
        raised = _RAISED.match(self.text, self.text.rfind('\n  File "') + 1)
        return raised[1] if raised and match_any(QUOTING, self.text) is None else ""

    @property
    def quotes(self) -> bool:
        """Whether it is known to hold what a stranger, a model, a tool or a provider wrote."""
        return match_any((*QUOTING, *QUOTING_WITH_TRACEBACK), self.text) is not None

    @property
    def own_words(self) -> OwnWords:
        """What the engine's storage says, and the error of SQLite or the system that the record passes on."""
        line, raised = self.first_line, _FIRST_RAISED.match(self.text)
        if not (self.logger.startswith("hermes_state") or _OF_STORAGE.match(line)):
            line = errno[1] if (errno := _ERRNO.match(line)) and not self.quotes else ""
        if raised and _OF_THE_SYSTEM.match(raised[1]) and match_any(QUOTING, self.text) is None:
            line += f"\n{raised[1]}"
        return OwnWords(line)


@dataclass(frozen=True, eq=False)
class Watch(Generic[T]):
    """Records of `log` that hold one of `needles` go to `parse`, which returns a small hashable event or `None`."""

    needles: tuple[str, ...]
    parse: Callable[[LogRecord], T | None]
    log: str = ERRORS_LOG
    keep: int = 2000


@dataclass(frozen=True, eq=False)
class Events(Generic[T]):
    recent: tuple[T, ...] = ()
    """The newest ones, oldest first."""
    total: int = 0
    """How many there have been since the tail began."""
    has_log: bool = False
    _without: dict["Events[T]", "Events[T]"] = field(default_factory=dict, init=False, repr=False)

    def without(self, other: "Events[T]") -> "Events[T]":
        if (known := self._without.get(other)) is None:
            copies = set(other.recent)
            known = replace(self, recent=tuple(event for event in self.recent if event not in copies))
            self._without.clear()
            self._without[other] = known
        return known


class LogTail:
    """The logs of one profile."""

    def __init__(self, folder: Path, zone: tzinfo | None, watches: Iterable[Watch[Any]]) -> None:
        self._events: dict[Watch[Any], Events[Any]] = {watch: Events() for watch in watches}
        self._logs = {name: LogFile(folder / name) for name in sorted({watch.log for watch in self._events})}
        self._searches = {
            name: Search({watch: watch.needles for watch in self._events if watch.log == name}) for name in self._logs
        }
        self._problems: dict[str, str] = {}
        self._taken: dict[Watch[Any], int] = {}
        self._zone = LogZone(zone)
        self._lock = threading.Lock()

    def events(self, watch: Watch[T]) -> Events[T]:
        """Raises `Unknown` if that watch's log could not be read."""
        with self._lock:
            if problem := self._problems.get(watch.log):
                raise Unknown(problem)
            if self._events[watch].has_log != (exists := self._logs[watch.log].exists):
                self._events[watch] = replace(self._events[watch], has_log=exists)
            return self._events[watch]

    def take(self, watch: Watch[T]) -> tuple[T, ...]:
        """The events since the last call. Of those before, only the last few are kept from now on."""
        with self._lock:
            events = self._events[watch]
            fresh, self._taken[watch] = events.total - self._taken.get(watch, 0), events.total
            if len(events.recent) > (kept := max(fresh, _KEPT_WHEN_TAKEN)):
                self._events[watch] = replace(events, recent=events.recent[-kept:])
            return events.recent[-fresh:] if fresh else ()

    def catch_up(self, now: float) -> None:
        def learn_zone(end: bytes, written_at: float) -> None:
            self._zone.learn(without_quoted_headers(end, now), written_at)

        with self._lock:
            self._problems.clear()
            for name, log in self._logs.items():
                try:
                    for chunk in log.appended(learn_zone):
                        self._scan(name, without_quoted_headers(chunk, now), now)
                except (OSError, Unknown) as error:
                    self._problems[name] = str(unreadable(name, error) if isinstance(error, OSError) else error)

    def _scan(self, log: str, chunk: bytes, now: float) -> None:
        found = defaultdict(list)
        for start, end, watches in self._searches[log].records(chunk):
            if record := self._record(chunk[start:end], now):
                for watch in watches:
                    if (event := watch.parse(record)) is not None:
                        found[watch].append(event)
        for watch, new in found.items():
            events = self._events[watch]
            self._events[watch] = Events((*events.recent, *new)[-watch.keep :], events.total + len(new))

    def _record(self, data: bytes, now: float) -> LogRecord | None:
        header = HEADER.match(data)
        if header is None or (time := self._zone.time(header["stamp"], now)) is None:
            return None
        body = data[header.end() :]
        if len(body) > _LONGEST_TEXT:  # a traceback names its exception last
            body = body[: _LONGEST_TEXT // 2] + b"\n" + body[-_LONGEST_TEXT // 2 :]
        level, logger = header["level"].decode(), header["logger"].decode(errors="replace")
        text = body.replace(b"\r\n", b"\n").rstrip().decode(errors="replace")
        return LogRecord(time, level, logger, text, (header["session"] or b"").decode(errors="replace"))
