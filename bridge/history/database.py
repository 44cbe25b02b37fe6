"""The history's SQLite file: its schema and versions, and what can be wrong with it."""

import contextlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import msgspec

from exporter.base.store import Problem, write_atomically

FILE = "history.db"

_VERSION_1 = """
CREATE TABLE incidents (
    instance TEXT, profile TEXT, kind TEXT, subject TEXT, began_at REAL, ended_at REAL,
    source TEXT, severity TEXT, name TEXT, reason TEXT, folded INTEGER,
    PRIMARY KEY (instance, profile, kind, subject, began_at)
) WITHOUT ROWID;
CREATE TABLE events (
    at REAL, kind TEXT, text TEXT, instance TEXT, profile TEXT, PRIMARY KEY (at, kind, text, instance, profile)
) WITHOUT ROWID;
CREATE TABLE spans (began_at REAL PRIMARY KEY, ended_at REAL, health TEXT, up REAL, down REAL) WITHOUT ROWID;
CREATE TABLE series (id INTEGER PRIMARY KEY, name TEXT, label TEXT, is_counter INTEGER, UNIQUE (name, label));
CREATE TABLE points (at INTEGER, series INTEGER, value REAL, PRIMARY KEY (at, series)) WITHOUT ROWID;
CREATE TABLE progress (id INTEGER PRIMARY KEY CHECK (id = 1), json BLOB);
"""
# `points` is in order of time, so that a look writes one page. `hours` is by series, so that a year is read quickly.
_VERSION_2 = """
ALTER TABLE incidents ADD cause TEXT DEFAULT '';
ALTER TABLE incidents ADD provider TEXT DEFAULT '';
ALTER TABLE incidents ADD evidence TEXT DEFAULT '';
CREATE TABLE runs (
    instance TEXT, profile TEXT, job TEXT, at REAL, outcome TEXT, seconds REAL, PRIMARY KEY (instance, profile, job, at)
) WITHOUT ROWID;
CREATE TABLE hours (at INTEGER, series INTEGER, value REAL, PRIMARY KEY (series, at)) WITHOUT ROWID;
INSERT INTO hours SELECT * FROM points WHERE at < (SELECT max(at) FROM points) - 9 * 86400 ORDER BY series, at;
DELETE FROM points WHERE at <= (SELECT max(at) FROM hours);
ALTER TABLE series ADD place TEXT DEFAULT '';
UPDATE series SET place = label WHERE name NOT IN ('job_cost', 'limit_used');
UPDATE series SET place = coalesce((
    SELECT max(label) FROM series AS other
    WHERE other.name NOT IN ('job_cost', 'limit_used') AND instr(series.label, other.label || ' ') = 1
), '') WHERE name IN ('job_cost', 'limit_used');
"""
MIGRATIONS = (_VERSION_1, _VERSION_2)
"""Script N makes version N out of version N - 1. Never edit one that was released: add the next."""

ADVICE = {
    Problem.DAMAGED: "is damaged; the bridge sets it aside as .damaged and starts a new history",
    Problem.NEWER: "is from a newer release and is left untouched; upgrade to use it",
    Problem.UNREADABLE: "cannot be read; check its owner and mode",
    Problem.UNSAVED: "cannot be written, so the history has a gap; check the disk and the file's owner",
}

_LOCK_WAIT = 2.0
# Readers never wait for the writer of a write-ahead log, and a commit to it waits for no disk.
_WRITER = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 100;
PRAGMA journal_size_limit = 500000; PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;
"""


class Unusable(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def problem_of(error: Exception, otherwise: Problem) -> Problem:
    if isinstance(error, Unusable):
        return error.problem
    # A plain SQLITE_ERROR is a table that is not there.
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    is_damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in codes or isinstance(error, msgspec.DecodeError)
    return Problem.DAMAGED if is_damaged else otherwise


def open_to_write(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    if not path.exists():
        with contextlib.closing(sqlite3.connect(":memory:")) as new:
            new.execute("PRAGMA auto_vacuum = FULL")  # so that the file shrinks with `keep`
            _migrate(new, 0, migrations)
            write_atomically(path, new.serialize())
    _refuse_empty(path)
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(contextlib.closing(sqlite3.connect(path, _LOCK_WAIT)))
        version = _version(connection, migrations)
        connection.executescript(_WRITER)
        _migrate(connection, version, migrations)
        on_failure.pop_all()
    return connection


def open_to_read(path: Path | None, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """A file that is missing reads as empty. An older one is migrated in memory, since its writer may still run."""
    with contextlib.ExitStack() as on_failure:
        opened = _read_only(path) if path and path.exists() else sqlite3.connect(":memory:")
        connection = on_failure.enter_context(contextlib.closing(opened))
        if (version := _version(connection, migrations)) < len(migrations):
            copy = sqlite3.connect(":memory:")
            connection.backup(copy)
            _migrate(copy, version, migrations)
            return copy
        connection.execute("BEGIN")  # every query sees the same moment
        on_failure.pop_all()
    return connection


def check(connection: sqlite3.Connection) -> None:
    """Writing touches only the newest pages, and would never meet damage in the others."""
    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise Unusable(Problem.DAMAGED)


def _refuse_empty(path: Path) -> None:
    """SQLite takes it for a new database, and deletes its log. Ours are made whole, so this one has lost its rows."""
    if path.stat().st_size == 0:
        raise Unusable(Problem.DAMAGED)


def _read_only(path: Path) -> sqlite3.Connection:
    _refuse_empty(path)
    address = f"{path.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(address, _LOCK_WAIT, uri=True)
    try:
        connection.execute("PRAGMA user_version")
    except sqlite3.OperationalError as error:
        connection.close()
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise
        # The log's index is a file, for which the disk has no room. No writer has one either, so no lock is needed.
        unshared = "vfs=unix-none" if Path(f"{path}-wal").exists() else "immutable=1"
        connection = sqlite3.connect(f"{address}&{unshared}", uri=True)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the index in memory
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _version(connection: sqlite3.Connection, migrations: Sequence[str]) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise Unusable(Problem.NEWER)
    return max(0, version)


def _migrate(connection: sqlite3.Connection, version: int, migrations: Sequence[str]) -> None:
    if scripts := migrations[version:]:
        connection.executescript(f"BEGIN; {';'.join(scripts)}; PRAGMA user_version = {len(migrations)}; COMMIT;")
