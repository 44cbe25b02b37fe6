"""The one way into Hermes' databases: it sees the live WAL, writes nothing and leaves no file."""

import contextlib
import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from exporter.base.errors import SchemaMissing, Unknown
from exporter.base.files import check_count, open_regular, stat_file, unreadable
from exporter.hermes.fields import Fields

T = TypeVar("T")

_MAGIC = b"SQLite format 3\0"
_WAL_MODE_AT, _WAL_MODE = 18, 2
_WAL_INDEX_HEADER = 48
_BUSY_TIMEOUT = 0.25
_ATTEMPTS = 4
_MAX_ROWS = 200_000

# Closing any descriptor of a file drops every lock that this process has on it, so one reader at a time.
_readers: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)


class Corrupt(Unknown):
    pass


class Busy(Unknown):
    pass


class Unsettled(Unknown):
    """Hermes opened, closed or changed the database under us, so the read is tried again."""


class Database:
    """Each query is a read transaction of its own. In rollback-journal mode it holds up Hermes: keep it short."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self._fetch(sql, parameters)[1]

    def records(self, sql: str, parameters: Sequence[object] = ()) -> list[Fields]:
        cursor, rows = self._fetch(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [Fields(dict(zip(names, row, strict=True)), self.name) for row in rows]

    def columns(self, table: str) -> frozenset[str]:
        """Empty if there is no such table."""
        return frozenset(name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", (table,)))

    def _fetch(self, sql: str, parameters: Sequence[object]) -> tuple[sqlite3.Cursor, list[tuple[Any, ...]]]:
        try:
            cursor = self._connection.execute(sql, parameters)
            with contextlib.closing(cursor):  # one with rows left would keep its lock
                rows = cursor.fetchmany(_MAX_ROWS + 1)
        except sqlite3.Error as error:
            raise _translate(error, self.name) from None
        check_count(len(rows), self.name, "rows", _MAX_ROWS)
        return cursor, rows


class _Identity(NamedTuple):
    file: tuple[int, int, int] | None
    wal_has_frames: bool


def sidecar(path: Path, kind: str) -> Path:
    real = Path(os.path.realpath(path)) if path.is_symlink() else path  # resolve() raises on a loop
    return real.with_name(f"{real.name}-{kind}")


def last_commit(path: Path, index: Path) -> bytes | None:
    """The WAL index's header. A commit shows here at the moment it becomes visible, later than in any file time."""
    with _readers[path]:
        return _head(index, _WAL_INDEX_HEADER)


def read(path: Path, reader: Callable[[Database], T]) -> T | None:
    """`reader(database)`, or `None` if there is no such file. `reader` may run more than once."""
    with _readers[path]:
        for attempt in range(1, _ATTEMPTS):
            with contextlib.suppress(Unsettled):
                return _read_once(path, reader)
            time.sleep(0.01 * attempt)
        return _read_once(path, reader)


def _read_once(path: Path, reader: Callable[[Database], T]) -> T | None:
    before = _identity(path)
    header = _head(path, _WAL_MODE_AT + 1)
    if header is None:
        return None
    if not header:
        raise Unknown(f"{path.name} is empty")
    if not header.startswith(_MAGIC):
        raise Corrupt(f"{path.name} is corrupt")
    # An ordinary open of an idle WAL database would create -wal and -shm, and leave them.
    live = all(stat_file(sidecar(path, kind)) for kind in ("wal", "shm"))
    if header[-1] != _WAL_MODE or live:
        return _run(path, "readonly_shm=1", reader)
    if before.wal_has_frames:
        raise Unsettled(f"{path.name} has a WAL with no index")
    try:
        return _run(path, "immutable=1", reader)
    finally:
        # Nothing was locked, so whatever came back, a result or an error, may be torn.
        if _identity(path) != before:
            raise Unsettled(f"{path.name} kept changing")


def _run(path: Path, option: str, reader: Callable[[Database], T]) -> T:
    uri = f"{path.absolute().as_uri()}?mode=ro&{option}"
    try:
        with contextlib.closing(
            sqlite3.connect(uri, timeout=_BUSY_TIMEOUT, isolation_level=None, uri=True)
        ) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("PRAGMA query_only = ON")
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("PRAGMA cache_size = -256")  # few pages are read twice
            return reader(Database(connection, path.name))
    except sqlite3.Error as error:
        raise _translate(error, path.name) from None
    except UnicodeDecodeError:  # SQLite's complaint about a damaged schema quotes its bytes
        raise Corrupt(f"{path.name} is corrupt") from None


def _translate(error: sqlite3.Error, name: str) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Corrupt(f"{name} is corrupt")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return Busy(f"{name} is busy")
    if str(error).startswith(("no such table", "no such column")):
        return SchemaMissing(f"{name} lacks a table or column")
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_IOERR):
        return Unsettled(f"{name} cannot be opened")
    return Unknown(f"{name} is unreadable")


def _identity(path: Path) -> _Identity:
    file, wal = stat_file(path), stat_file(sidecar(path, "wal"))
    return _Identity(file and (file.st_ino, file.st_size, file.st_mtime_ns), bool(wal and wal.st_size))


def _head(path: Path, size: int) -> bytes | None:
    file = open_regular(path)
    if file is None:
        return None
    try:
        with file:
            return file.read(size)
    except OSError as error:
        raise unreadable(path.name, error) from None
