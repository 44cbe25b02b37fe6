import os

from exporter.base.clock import MINUTE
from exporter.sdk.stage import PID, Stage
from exporter.sources import database
from exporter.sources.database import issues


def _corrupt(stage: Stage) -> None:
    # From the log, since real damage would also put out the other sources that read the database.
    stage.log(4 * MINUTE, "Session DB append_message failed: database disk image is malformed", "run_agent")


def _wal_deleted(stage: Stage) -> None:
    stage.processes.by_pid[PID].open_files = [f"{stage.home.resolve() / database.WAL} (deleted)"]


def _locked(stage: Stage) -> None:
    for minutes in (7, 4, 3, 1):
        stage.log(minutes * MINUTE, "Session DB append_message failed: database is locked", "run_agent")


def _unwritable(stage: Stage) -> None:
    for seconds in (20, 10):
        stage.log(seconds, "Session DB append_message failed: disk I/O error", "run_agent")


def _wal_large(stage: Stage) -> None:
    with stage.database("state.db") as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    os.truncate(stage.write(database.WAL, b""), 730 * 10**6)  # sparse: it takes no space
    stage.write("state.db-shm", bytes(32768))


SCENES = {
    issues.DATABASE_CORRUPT: _corrupt,
    issues.DATABASE_WAL_DELETED: _wal_deleted,
    issues.DATABASE_LOCKED: _locked,
    issues.DATABASE_UNWRITABLE: _unwritable,
    issues.DATABASE_WAL_LARGE: _wal_large,
}
