"""Following `errors.log` once for all sources, across rotation. Only parsed events are kept, never log text."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from exporter.base.files import MB, open_regular, unreadable

T = TypeVar("T")

_ROTATED = 2
_MOST_BYTES_AT_ONCE = 8 * MB  # more than Hermes keeps by default
_CHUNK = 256 * 1024
_LONGEST_RECORD = 16 * 1024
_EVENTS_KEPT = 2000
_FINGERPRINT = 64

_HEADER = re.compile(rb"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) ([A-Z]+) (?:\[[^\]\n]*\] )?([^\s:]+): ")
_NEXT_RECORD = re.compile(rb"\n\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} [A-Z]+ ")


@dataclass(frozen=True)
class LogRecord:
    time: float
    level: str
    logger: str
    text: str
    """Everything after the logger's name, following lines included. It can hold chat text."""

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0]


@dataclass(frozen=True, eq=False)
class Watch(Generic[T]):
    """Records that hold one of `needles` go to `parse`, which returns a small hashable event or `None`."""

    needles: tuple[str, ...]
    parse: Callable[[LogRecord], T | None]


@dataclass(frozen=True)
class Events(Generic[T]):
    recent: tuple[T, ...] = ()
    """The newest ones, oldest first."""
    total: int = 0
    """How many there have been since the tail began."""
    has_log: bool = False

    def without(self, other: "Events[T]") -> "Events[T]":
        copies = set(other.recent)
        return replace(self, recent=tuple(event for event in self.recent if event not in copies))


@dataclass(frozen=True)
class _Position:
    inode: int
    offset: int
    before: bytes
    """The bytes that end at `offset`: inodes are reused, and a truncated file grows back."""

    def is_in(self, file: BinaryIO) -> bool:
        file.seek(self.offset - len(self.before))
        same_bytes = file.read(len(self.before)) == self.before
        return same_bytes and (bool(self.before) or os.fstat(file.fileno()).st_ino == self.inode)


class LogTail:
    def __init__(self, path: Path, zone: tzinfo | None, watches: Iterable[Watch[Any]]) -> None:
        self._paths = [path, *(path.with_name(f"{path.name}.{number}") for number in range(1, _ROTATED + 1))]
        self._zone = zone
        self._events: dict[Watch[Any], deque[Any]] = {watch: deque(maxlen=_EVENTS_KEPT) for watch in watches}
        self._totals = dict.fromkeys(self._events, 0)
        self._position: _Position | None = None
        self._finished: deque[tuple[int, int, int]] = deque(maxlen=_ROTATED)
        self._has_log = False
        self._lock = threading.Lock()

    def events(self, watch: Watch[T]) -> Events[T]:
        with self._lock:
            return Events(tuple(self._events[watch]), self._totals[watch], self._has_log)

    def catch_up(self, now: float) -> None:
        with self._lock, ExitStack() as files:
            try:
                for file, start in reversed(self._unread(files)):
                    self._read(file, start, now)
            except OSError as error:
                raise unreadable(self._paths[0].name, error) from None

    def _unread(self, files: ExitStack) -> list[tuple[BinaryIO, int]]:
        """Each file with the offset to read from; newest first, back to where we stopped."""
        unread = []
        budget = _MOST_BYTES_AT_ONCE
        self._has_log = False
        for file in map(files.enter_context, filter(None, map(open_regular, self._paths))):
            self._has_log = True
            status = os.fstat(file.fileno())
            resumed = self._position if self._position and self._position.is_in(file) else None
            if not resumed and _version(status) in self._finished:
                break  # the file that we stopped in was truncated or deleted
            start = max(resumed.offset if resumed else 0, status.st_size - budget)
            unread.append((file, start))
            budget -= status.st_size - start
            if resumed or budget <= 0:
                break
        self._finished.extend(_version(os.fstat(file.fileno())) for file, _ in reversed(unread[1:]))
        return unread

    def _read(self, file: BinaryIO, offset: int, now: float) -> None:
        size = os.fstat(file.fileno()).st_size
        while offset < size:
            file.seek(offset)
            chunk = file.read(_CHUNK)
            end = _whole_records(chunk) if len(chunk) == _CHUNK else chunk.rfind(b"\n") + 1
            if end == 0:
                break  # a line that is still being written
            self._scan(chunk[:end], now)
            offset += end
        file.seek(max(0, offset - _FINGERPRINT))
        self._position = _Position(os.fstat(file.fileno()).st_ino, offset, file.read(min(offset, _FINGERPRINT)))

    def _scan(self, chunk: bytes, now: float) -> None:
        for watch, events in self._events.items():
            spans = sorted({span for needle in watch.needles for span in _records_with(chunk, needle.encode())})
            for start, end in spans:
                record = self._record(chunk[start : min(end, start + _LONGEST_RECORD)], now)
                if record and (event := watch.parse(record)) is not None:
                    events.append(event)
                    self._totals[watch] += 1

    def _record(self, data: bytes, now: float) -> LogRecord | None:
        header = _HEADER.match(data)
        if header is None:
            return None
        try:
            moment = datetime.fromisoformat(header[1].decode()).replace(tzinfo=self._zone)
            first, second = moment.timestamp(), moment.replace(fold=1).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
        # When summer time ends an hour happens twice; the later one is right once it has come.
        time = second if first < second <= now + 1 else first
        text = data[header.end() :].decode(errors="replace").replace("\r\n", "\n").rstrip()
        return LogRecord(time, header[2].decode(), header[3].decode(errors="replace"), text)


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _whole_records(chunk: bytes) -> int:
    """Where the chunk's last record, which may go on in the next chunk, begins."""
    return _record_start(chunk, len(chunk) - 1) or len(chunk)


def _record_start(chunk: bytes, position: int) -> int | None:
    earliest = max(0, position - _LONGEST_RECORD)
    while position > earliest:
        position = chunk.rfind(b"\n", earliest, position)
        if _HEADER.match(chunk, position + 1) and (position >= 0 or earliest == 0):
            return position + 1
    return None


def _records_with(chunk: bytes, needle: bytes) -> Iterable[tuple[int, int]]:
    found = chunk.find(needle)
    while found >= 0:
        following = _NEXT_RECORD.search(chunk, found)
        end = following.start() if following else len(chunk)
        if (start := _record_start(chunk, found)) is not None:
            yield start, end
        found = chunk.find(needle, max(end, found + 1))
