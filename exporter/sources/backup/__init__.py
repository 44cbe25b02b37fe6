"""Whether there is a recent backup: by a job's status file, by a folder of archives, or from Hermes' own."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from exporter.base.clock import CLOCK_SLACK
from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import MB
from exporter.base.store import Format
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.sdk.profiles import is_main_profile
from exporter.sdk.source import (
    Context,
    Finding,
    KeepFiring,
    PartlyRead,
    Source,
    Store,
    Unchecked,
    unknown_part,
)
from exporter.settings import values as v
from exporter.settings.fields import optional, refuse_both, setting, source_settings
from exporter.sources.backup import status
from exporter.sources.backup.archives import archives_in, own_backups
from exporter.sources.backup.issues import BACKUP_FAILED, BACKUP_STALE, BACKUP_UNREADABLE


@source_settings("backup")
class BackupSettings:
    status_file: Path | None = optional(v.path, "JSON file that your backup job writes.")
    directory: Path | None = optional(v.path, "Folder whose newest archive is the last backup.")
    max_age: float = setting("26h", v.duration(1), "How old the last backup may be.")

    def __post_init__(self) -> None:
        refuse_both("exporter.backup.status_file", "directory", self.status_file and self.directory)


INFO = gauge(
    "backup_info", "Where the backup's state is read from: status_file, directory or hermes.", "method", detail=True
)
LAST_SUCCESS = gauge("backup_last_success_timestamp_seconds", "When the last good backup was made.")
LAST_RUN = gauge("backup_last_run_timestamp_seconds", "When the backup job last finished, well or not.", detail=True)
VERIFIED = gauge("backup_integrity_ok", "Whether the last run passed its own integrity check.", detail=True)
SIZE = gauge("backup_size_bytes", "Size of the newest archive or snapshot.", detail=True)
MAX_AGE = gauge("backup_max_age_seconds", "The age from which a backup is stale.")
OWN = gauge(
    "backup_own_timestamp_seconds",
    "Hermes' own newest backup of each kind: snapshot, pre_update or full.",
    "kind",
    detail=True,
)


class _Remembered(msgspec.Struct):
    """A failed or unfinished run overwrites the only record of the last good one."""

    last_success: float | None = None
    unfinished_since: float | None = None


BACKUP_FORMAT = Format("backup", 1, _Remembered)


def read(context: Context) -> Iterator[Finding]:
    settings = context.settings.of(BackupSettings)
    file, folder = settings.status_file, settings.directory
    if file and is_main_profile(context):
        yield from _held_to_max_age(context, "status_file", _from_status(context, file))
    elif folder and is_main_profile(context):
        yield from _held_to_max_age(context, "directory", _from_directory(context, folder))
    else:
        yield from _from_hermes(context)
    yield Store("Hermes' own backup", retired=bool(file or folder) and is_main_profile(context))


def _held_to_max_age(context: Context, method: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    yield INFO(1, method=method)
    yield MAX_AGE(context.settings.of(BackupSettings).max_age)
    try:
        yield from list(findings)
    except Unknown as error:
        # After the clock is set back, a good backup's time lies in the future.
        unreadable = BACKUP_UNREADABLE(reason=str(error))
        yield KeepFiring(unreadable) if context.settling else unreadable
        yield from unknown_part(str(error))


def _from_status(context: Context, file: Path) -> Iterator[Finding]:
    record = context.files.parse(file, status.parse_status, 1 * MB, status.NAME)
    if record is None:
        raise Unknown(f"{status.NAME} does not exist")
    run = status.last_run(record, context.settings.log_timezone)
    if run.finished_at and run.finished_at > context.now + CLOCK_SLACK and not run.failure:
        raise Unknown(f"the time in {status.NAME} is in the future")
    remembered = _remember(context, run)
    yield from (LAST_SUCCESS(remembered.last_success), LAST_RUN(run.finished_at), VERIFIED(run.verified))
    if run.failure:
        yield BACKUP_FAILED(reason=run.failure, since=run.finished_at)
    elif remembered.unfinished_since:
        yield Unchecked("")  # that a new run has begun mends nothing
        if remembered.last_success is None:
            yield PartlyRead(SourceState.UNKNOWN, "the first run has not finished")
    yield from _stale(context, run.finished_at or remembered.last_success or remembered.unfinished_since)


def _remember(context: Context, run: status.BackupRun) -> _Remembered:
    stored = context.stored(BACKUP_FORMAT)
    before, finished = stored.value, run.failure or run.finished_at
    stored.value = _Remembered(
        before.last_success if run.failure else run.finished_at or before.last_success,
        None if finished else before.unfinished_since or context.now,
    )
    stored.save()
    return stored.value


def _from_directory(context: Context, folder: Path) -> Iterator[Finding]:
    archives = archives_in(folder)
    newest = max((each for each in archives if each.made_at <= context.now + CLOCK_SLACK), default=None)
    if newest:
        yield from (LAST_SUCCESS(newest.made_at), SIZE(newest.size), *_stale(context, newest.made_at))
    elif archives:
        raise Unknown("every archive's time is in the future")
    else:
        yield BACKUP_STALE(reason="the directory has no archive")


def _stale(context: Context, made_at: float | None) -> Iterator[Finding]:
    if made_at is not None and context.now > (due := made_at + context.settings.of(BackupSettings).max_age):
        yield BACKUP_STALE(since=due)


def _from_hermes(context: Context) -> Iterator[Finding]:
    backups = dict(own_backups(context))
    if not backups:
        raise Unsupported("not set up")
    newest = max(backups.values(), key=lambda archive: archive.made_at)
    yield from (INFO(1, method="hermes"), LAST_SUCCESS(newest.made_at), SIZE(newest.size))
    yield from (OWN(archive.made_at, kind=kind) for kind, archive in backups.items())


SOURCE = Source("backup", read, title="Backup", rank=120)
