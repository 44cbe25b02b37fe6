"""Parsing a file only when it has changed."""

import os
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from exporter.base.files import MAX_JSON_BYTES, read_bytes, stat_file
from exporter.hermes import sqlite

T = TypeVar("T")

_SECOND_NS = 1_000_000_000


class _Entry(NamedTuple):
    stamp: object
    value: Any


def _stamp(status: os.stat_result | None, *, by_mtime: bool = False) -> Hashable:
    """Equal to an earlier stamp only if the file cannot have changed since."""
    if status is None:
        return None
    changed = status.st_mtime_ns if by_mtime else status.st_ctime_ns
    # File times are coarse, so a second write in the same instant would not show: trust no fresh file.
    grain = _SECOND_NS // 50 if changed % _SECOND_NS else 2 * _SECOND_NS
    if abs(time.time_ns() - changed) < grain:
        return object()
    return status.st_ino, status.st_size, status.st_mtime_ns, changed


def _file_times(path: Path) -> Hashable:
    status = stat_file(path)
    return status and (status.st_ino, status.st_mtime_ns)


def database_stamp(path: Path) -> Hashable:
    """Equal to an earlier stamp only if no commit can have happened since."""
    # Run as root, SQLite gives the WAL to its owner again at every open, so our own reads move its ctime.
    wal = _stamp(stat_file(sqlite.sidecar(path, "wal")), by_mtime=True)
    return _stamp(stat_file(path)), wal, sqlite.last_commit(path)


class Files:
    """Results are kept by path and function, so pass a module-level function and return something frozen."""

    def __init__(self) -> None:
        self._current: dict[Hashable, _Entry] = {}
        self._previous: dict[Hashable, _Entry] = {}

    def parse(self, path: Path, parser: Callable[[bytes], T], limit: int = MAX_JSON_BYTES, name: str = "") -> T | None:
        """`parser(content)`, or `None` if there is no such file."""
        status = stat_file(path)
        if status is None:
            return None

        def load() -> T | None:
            data = read_bytes(path, limit, name)
            return None if data is None else parser(data)

        return self.remember((path, parser), _stamp(status), load)

    def query(self, path: Path, reader: Callable[..., T], *arguments: Hashable) -> T | None:
        """`reader(database, *arguments)`, or `None` if there is no such database. It must not depend on the time."""
        stamp = (database_stamp(path), arguments)
        return self.remember((path, reader), stamp, lambda: self.read(path, lambda db: reader(db, *arguments)))

    def read(self, path: Path, reader: Callable[[sqlite.Database], T]) -> T | None:
        """`reader(database)` afresh, or `None` if there is no such database."""
        try:
            return sqlite.read(path, reader)
        except sqlite.Corrupt:
            self._current[path, sqlite.Corrupt] = _Entry(_file_times(path), None)
            raise

    def met_corruption(self, path: Path) -> bool:
        """Whether any source's read ran into damage, in this scrape or in the last one and in the same file."""
        key = (path, sqlite.Corrupt)
        entry = self._current.get(key) or self._previous.get(key)
        return entry is not None and entry.stamp == _file_times(path)

    def remember(self, key: Hashable, stamp: object, compute: Callable[[], T]) -> T:
        """`compute()`, done again only when `stamp` differs from the last one for this key."""
        entry = self._current.get(key) or self._previous.get(key)
        if entry is None or entry.stamp != stamp:
            entry = _Entry(stamp, compute())
        self._current[key] = entry
        value: T = entry.value
        return value

    def forget_unused(self) -> None:
        """Drop what nothing has asked for since the last call, so that deleted files do not pile up."""
        self._previous, self._current = self._current, {}
