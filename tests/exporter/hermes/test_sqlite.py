"""Each state that a database can be found in is read rightly or refused, and is left exactly as it was."""

import contextlib
import functools
import os
import sqlite3
import subprocess
import sys

import pytest

from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes import sqlite
from exporter.hermes.files import Files
from tests.support.homes import fingerprint, read_only
from tests.support.programs import clean_env
from tests.support.sqlite_writer import writer

_READER = """
import pathlib, sys
from exporter.base.errors import Unknown
from exporter.hermes import sqlite
try:
    print(sqlite.read(pathlib.Path(sys.argv[1]), lambda database: database.rows("SELECT total(n) FROM t")[0][0]))
except Unknown as error:
    print(error)
"""
_MANY_ROWS = "WITH s(i) AS (SELECT 1 UNION SELECT i + 1 FROM s WHERE i < 50000) INSERT INTO t SELECT i FROM s"


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "a home?#%20"
    folder.mkdir()
    return folder / "state.db"


@pytest.fixture(params=["writable", "read-only mount"])
def read_untouched(request, path):
    def read():
        prefix = read_only(path.parent) if request.param != "writable" else []
        before = fingerprint(path.parent), path.parent.stat().st_mtime_ns
        command = [*prefix, sys.executable, "-c", _READER, path]
        printed = subprocess.run(command, env=clean_env(), capture_output=True, text=True, check=True).stdout
        assert (fingerprint(path.parent), path.parent.stat().st_mtime_ns) == before
        return printed.strip()

    return read


def fill(hermes, mode):
    hermes.run(f"PRAGMA journal_mode = {mode}", "CREATE TABLE t (n)", "INSERT INTO t VALUES (1)")
    hermes.run("PRAGMA wal_checkpoint", "INSERT INTO t VALUES (2)")


def stopped(path, mode):
    with writer(path) as hermes:
        fill(hermes, mode)
    assert list(path.parent.iterdir()) == [path]


def summed(database):
    return database.rows("SELECT total(n) FROM t")[0][0]


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_live_database_shows_every_commit_and_nothing_else(path, read_untouched, mode):
    with writer(path) as hermes:
        fill(hermes, mode)
        hermes.run("BEGIN IMMEDIATE", "INSERT INTO t VALUES (100)")
        assert read_untouched() == "3.0"


def test_a_killed_writer_s_wal_is_read(path, read_untouched):
    with writer(path) as hermes:
        fill(hermes, "WAL")
        hermes.kill()
    assert read_untouched() == "3.0"


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_stopped_database_gets_no_sidecars(path, read_untouched, mode):
    stopped(path, mode)
    assert read_untouched() == "3.0"


def test_a_wal_without_its_index_is_unknown_and_never_stale(path, read_untouched):
    with writer(path) as hermes:
        fill(hermes, "WAL")
        hermes.kill()
    sqlite.sidecar(path, "shm").unlink()
    assert read_untouched() == "state.db has a WAL with no index"


def test_a_half_written_database_is_unknown_and_not_rolled_back(path, read_untouched):
    with writer(path) as hermes:
        fill(hermes, "DELETE")
        hermes.run("PRAGMA cache_size = 1", "BEGIN", _MANY_ROWS)
        hermes.kill()
    assert read_untouched() == "state.db cannot be opened"


def test_a_writer_s_lock_is_respected(path, read_untouched):
    with writer(path) as hermes:
        fill(hermes, "DELETE")
        hermes.run("BEGIN EXCLUSIVE", "INSERT INTO t VALUES (100)")
        assert read_untouched() == "state.db is busy"
        hermes.run("COMMIT")


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_no_lock_is_held_between_two_queries(path, mode):
    with writer(path) as hermes:
        fill(hermes, mode)

        def reader(database):
            first = summed(database)
            hermes.run("BEGIN EXCLUSIVE", "INSERT INTO t VALUES (4)", "COMMIT")
            return first, summed(database)

        assert sqlite.read(path, reader) == (3, 7)


def test_an_unlocked_read_is_dropped_when_a_writer_arrives_meanwhile(path):
    stopped(path, "WAL")
    results = []
    with writer(path) as hermes:

        def reader(database):
            results.append(summed(database))
            if len(results) == 1:
                hermes.run("INSERT INTO t VALUES (4)")
            return results[-1]

        assert sqlite.read(path, reader) == 7
    assert results == [3, 7]


def test_a_linked_database_is_read_with_the_wal_beside_its_target(path, tmp_path):
    (link := tmp_path / "state.db").symlink_to(path)
    with writer(path) as hermes:
        fill(hermes, "WAL")
        assert sqlite.read(link, summed) == 3


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_every_commit_shows_in_the_very_next_query(path, mode):
    files = Files()
    with writer(path) as hermes:
        fill(hermes, mode)
        hermes.run("PRAGMA synchronous = OFF")
        for number in range(100):
            hermes.run(f"UPDATE t SET n = {number}")
            assert files.query(path, summed) == 2 * number


def test_nothing_can_be_written(path):
    stopped(path, "DELETE")
    with pytest.raises(Unknown):
        sqlite.read(path, lambda database: database.rows("DELETE FROM t"))
    assert sqlite.read(path, summed) == 3


def test_what_is_no_database_is_refused_by_name(path):
    assert sqlite.read(path, summed) is None
    for content, reason in ((b"", "is empty"), (b"hello" * 99, "is corrupt"), (b"SQLite format 3\0", "is corrupt")):
        path.write_bytes(content)
        with pytest.raises(Unknown, match=f"state.db {reason}"):
            sqlite.read(path, summed)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(Unknown, match="not a regular file"):
        sqlite.read(path, summed)


@pytest.mark.parametrize("query", ["SELECT n FROM gone", "SELECT gone FROM t"])
def test_a_missing_table_or_column_is_told_apart_from_damage(path, query):
    stopped(path, "DELETE")
    with pytest.raises(SchemaMissing):
        sqlite.read(path, lambda database: database.rows(query))


def test_after_a_write_one_connection_answers_every_query_and_one_that_fails_costs_only_itself(tmp_path):
    path, files, connections = tmp_path / "a.db", Files(), []

    def count(database, table):
        connections.append(database)
        return database.rows(f"SELECT count(*) FROM {table}")[0][0]

    def write(script):
        with contextlib.closing(sqlite3.connect(path)) as writer:
            writer.executescript(script)
        connections.clear()

    first, second, third = (functools.partial(count) for _ in range(3))
    write("CREATE TABLE a (n); CREATE TABLE b (n); CREATE TABLE c (n)")
    assert [files.query(path, *each, stamp=1) for each in ((first, "a"), (second, "b"), (third, "c"))] == [0, 0, 0]
    write("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1), (2); DROP TABLE c")
    assert (files.query(path, first, "a", stamp=2), files.query(path, second, "b", stamp=2)) == (1, 2)
    assert len(set(connections)) == 1
    with pytest.raises(SchemaMissing):
        files.query(path, third, "c", stamp=2)
    write("DELETE FROM a")
    assert (files.query(path, first, "a", stamp=3), files.query(path, second, "a", stamp=3)) == (0, 0)
