"""The health of `state.db`: its size, damage, locks and its write-ahead log."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from exporter.base.clock import DAY, MINUTE
from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import stat_file
from exporter.hermes.fields import to_time
from exporter.hermes.logpattern import Pattern, first_match, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.hermes.sqlite import Corrupt, Database, sidecar
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.probes import state_db
from exporter.probes.gateway.liveness import Gateway, known_gateway
from exporter.sdk.source import Context, Finding, KeepFiring, PartlyRead, Source, Symptoms, unknown_part
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.database import issues, patterns


class Trouble(Enum):
    LOCKED = auto()
    CORRUPT = auto()
    REPAIRED = auto()
    WAL_DELETED = auto()
    WRITE_FAILED = auto()
    NOT_OPENED = auto()


class Complaint(NamedTuple):
    time: float
    trouble: Trouble


_MEANINGS: dict[Pattern, Trouble] = {
    **dict.fromkeys(patterns.DATABASE_REPAIRED, Trouble.REPAIRED),
    **dict.fromkeys(patterns.DATABASE_WAL_DELETED, Trouble.WAL_DELETED),
    **dict.fromkeys(patterns.DATABASE_CORRUPT, Trouble.CORRUPT),
    **dict.fromkeys(patterns.DATABASE_LOCKED, Trouble.LOCKED),
    # For any other cause.
    **dict.fromkeys(patterns.DATABASE_WRITE_FAILED, Trouble.WRITE_FAILED),
    **dict.fromkeys(patterns.DATABASE_NOT_OPENED, Trouble.NOT_OPENED),
}
# SQLite uses the same words for every database, the ones that the agent's own commands open included.
_OTHER_LOGGER = re.compile(r"tool|kanban|memory|plugin|mcp|executions")
_OTHER_SUBJECT = re.compile(r"(?i)^\W*(memory provider|job ')|kanban|(?<!\bstate)\.(db|sqlite3?)\b")


def _parse(record: LogRecord) -> Complaint | None:
    if _OTHER_LOGGER.search(record.logger) or _OTHER_SUBJECT.search(record.first_line):
        return None
    found = first_match(_MEANINGS, record.own_words)
    return Complaint(record.time, found[0]) if found else None


COMPLAINTS = Watch(needles(_MEANINGS), _parse)


@source_settings("database")
class DatabaseSettings:
    wal_large_mb: float = setting("512", v.number(1), "Size in MB from which `state.db-wal` counts as large.")


WAL = f"{state_db.FILE}-wal"

_LOCK_ERRORS, _LOCK_WINDOW = 3, 10 * MINUTE
_LAST_MESSAGE = "SELECT timestamp FROM messages ORDER BY id DESC LIMIT 1"

SIZE = gauge("database_size_bytes", "Size of state.db, and of its write-ahead log (0 when there is none).", "file")
LOCK_ERRORS = gauge("database_recent_lock_errors", "Lock errors that Hermes logged in the last 10 minutes.")


def read(context: Context) -> Iterator[Finding]:
    path, gateway = context.path / state_db.FILE, known_gateway(context)
    file, wal = stat_file(path), stat_file(sidecar(path, "wal"))
    try:
        wal_deleted = _holds_deleted_wal(context, gateway)
    except Unknown as error:
        wal_deleted = False
        yield from (PartlyRead(SourceState.UNKNOWN, str(error)), KeepFiring(issues.DATABASE_WAL_DELETED()))
    if wal_deleted:
        yield issues.DATABASE_WAL_DELETED()
    if file:
        wal_size = wal.st_size if wal else 0
        yield SIZE(file.st_size, file=state_db.FILE)
        yield SIZE(wal_size, file=WAL)
        if wal_size >= context.settings.of(DatabaseSettings).wal_large_mb * 10**6:
            yield issues.DATABASE_WAL_LARGE()
    try:
        yield from _own_read(context)
    except Unsupported:
        if not wal_deleted:
            raise
    try:
        log = context.log(COMPLAINTS)
    except Unknown as error:
        yield from unknown_part(str(error))
        return
    locks = [each.time for each in log.recent if each.trouble is Trouble.LOCKED]
    locks = [time for time in locks if -MINUTE < context.now - time <= _LOCK_WINDOW]
    yield LOCK_ERRORS(len(locks) if log.has_log else None)
    if len(locks) >= _LOCK_ERRORS:
        yield issues.DATABASE_LOCKED(since=locks[0])
    yield from _logged_damage(context, gateway, log.recent)
    if gateway and gateway.up and (since := gateway.own_since):
        yield from _failed_writes(context, [each for each in log.recent if each.time >= since])


def _own_read(context: Context) -> Iterator[Finding]:
    try:
        context.shared(state_db.survey)
        damaged = context.files.met_corruption(context.path / state_db.FILE)
    except Corrupt:
        damaged = True
    except Unknown as error:
        yield from unknown_part(str(error))
        return
    if damaged:
        yield issues.DATABASE_CORRUPT(reason="read failed")


def _logged_damage(context: Context, gateway: Gateway | None, complaints: Sequence[Complaint]) -> Iterator[Finding]:
    """Recovery ends in a restart, so what an earlier gateway logged is over."""
    started_at = gateway.own_since if gateway and gateway.up else None
    since = started_at or context.now - DAY
    damaged_at = None
    for time, trouble in complaints:
        if time < since:
            continue
        if trouble is Trouble.CORRUPT:
            damaged_at = damaged_at or time
        elif trouble is Trouble.REPAIRED:
            damaged_at = None
        elif trouble is Trouble.WAL_DELETED and started_at:
            yield issues.DATABASE_WAL_DELETED(since=time)
    if damaged_at:
        yield issues.DATABASE_CORRUPT(reason="logged by Hermes", since=damaged_at)


def _failed_writes(context: Context, complaints: Sequence[Complaint]) -> Iterator[Finding]:
    failures = [each for each in complaints if each.trouble in (Trouble.WRITE_FAILED, Trouble.NOT_OPENED)]
    if not failures:
        return
    saved_at: float | None = None
    with suppress(Unknown, Unsupported):
        # Not the file's time: other tables are still written while messages are refused.
        saved_at = state_db.query(context, _last_saved)
    troubles = [trouble for time, trouble in failures if time > (saved_at or 0)]
    if len(troubles) > 1 or Trouble.NOT_OPENED in troubles:
        yield issues.DATABASE_UNWRITABLE()


def _last_saved(database: Database) -> float | None:
    return next((to_time(time) for (time,) in database.rows(_LAST_MESSAGE)), None)


def _holds_deleted_wal(context: Context, gateway: Gateway | None) -> bool:
    if gateway is None or gateway.process is None:
        return False
    ending = "-wal (deleted)"
    targets = context.processes.open_files(gateway.process.pid) or ()
    held = [target.removesuffix(ending) for target in targets if target.endswith(ending)]
    if not held or gateway.shares_pids:
        return bool(held) and os.path.realpath(context.path / state_db.FILE) in held
    # In a container the home has another path, so only its end can be compared.
    if context.profile.is_root:
        return any(path.endswith(f"/{state_db.FILE}") and "/profiles/" not in path for path in held)
    return any(path.endswith(f"/profiles/{context.profile.name}/{state_db.FILE}") for path in held)


SOURCE = Source(
    "database",
    read,
    title="Database",
    rank=160,
    watches=(COMPLAINTS,),
    stores=(state_db.FILE,),
    symptoms={
        (
            issues.DATABASE_CORRUPT,
            issues.DATABASE_LOCKED,
            issues.DATABASE_WAL_DELETED,
            issues.DATABASE_UNWRITABLE,
        ): Symptoms(
            r"hermes_state|gateway\.session", r"sqlite3\.", (*patterns.DATABASE_LOCKED, *patterns.DATABASE_CORRUPT)
        )
    },
)
