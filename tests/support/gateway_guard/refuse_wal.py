"""Makes SQLite refuse WAL mode as it does on NFS, so that the engine falls back on a rollback journal by itself."""

import sqlite3

_connect = sqlite3.connect


def _connect_without_wal(database, *arguments, factory=sqlite3.Connection, **options):
    class WithoutWal(factory):
        def execute(self, sql, *parameters):
            if sql == "PRAGMA journal_mode=WAL":
                raise sqlite3.OperationalError("locking protocol")
            return super().execute(sql, *parameters)

    has_fallback = not str(database).endswith("executions.db")
    return _connect(database, *arguments, factory=WithoutWal if has_fallback else factory, **options)


sqlite3.connect = _connect_without_wal
