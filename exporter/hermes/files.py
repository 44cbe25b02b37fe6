"""Parsing a file only when it has changed."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from exporter.base.files import MAX_JSON_BYTES, read_bytes, stat_file
from exporter.base.inputs import ask, file_version
from exporter.hermes import sqlite

T = TypeVar("T")


class _Entry(NamedTuple):
    stamp: object
    value: Any


def _file_times(path: Path) -> Hashable:
    status = stat_file(path)
    return status and (status.st_ino, status.st_mtime_ns)


def database_stamp(path: Path) -> Hashable:
    """Equal to an earlier stamp only if no commit can have happened since."""
    file, wal = stat_file(path), stat_file(sqlite.sidecar(path, "wal"))
    commit = wal and ask(sqlite.last_commit, path, sqlite.sidecar(path, "shm"))
    return file and file_version(file), wal and file_version(wal, by_mtime=True), commit


class Files:
    """Results are kept by path and function, so pass a module-level function and return something frozen."""

    def __init__(self) -> None:
        self._current: dict[Hashable, _Entry] = {}
        self._previous: dict[Hashable, _Entry] = {}
        self._readers: set[tuple[Path, Callable[..., object]]] = set()
        self._ahead: dict[Hashable, _Entry] = {}

    def parse(self, path: Path, parser: Callable[[bytes], T], limit: int = MAX_JSON_BYTES, name: str = "") -> T | None:
        """`parser(content)`, or `None` if there is no such file."""
        status = stat_file(path)
        if status is None:
            return None

        def load() -> T | None:
            data = read_bytes(path, limit, name)
            return None if data is None else parser(data)

        return self.remember((path, parser), file_version(status), load)

    def query(self, path: Path, reader: Callable[..., T], *arguments: Hashable, stamp: Hashable = None) -> T | None:
        """`reader(database, *arguments)`, or `None` if there is no such database. It must not depend on the time."""
        stamp = stamp or database_stamp(path)

        def ask_all(database: sqlite.Database) -> tuple[T, dict[Hashable, _Entry]]:
            # Opening it costs more than most queries, so the others that will be repeated come along.
            answer = reader(database, *arguments)
            others: dict[Hashable, _Entry] = {}
            for other, (then, its_arguments) in self._queries(path).items():
                if other is not reader and then != stamp:
                    with suppress(Exception):  # it fails again when its own source asks
                        others[path, other] = _Entry((stamp, its_arguments), other(database, *its_arguments))
            return answer, others

        def load() -> T | None:
            if (ahead := self._ahead.pop((path, reader), None)) and ahead.stamp == (stamp, arguments):
                return cast(T, ahead.value)
            answer, others = self.read(path, ask_all) or (None, {})
            self._ahead |= others
            return answer

        self._readers.add((path, reader))
        return self.remember((path, reader), (stamp, arguments), load)

    def _queries(self, path: Path) -> dict[Callable[..., object], Any]:
        """Each reader of that database that is in use, with the stamp and the arguments of its newest answer."""
        keys = (key for key in list(self._readers) if key[0] == path)
        found = ((key[1], self._ahead.get(key) or self._current.get(key) or self._previous.get(key)) for key in keys)
        return {reader: entry.stamp for reader, entry in found if entry}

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
        self._readers, self._ahead = {key for key in list(self._readers) if key in self._previous}, {}
