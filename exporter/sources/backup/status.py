"""The status file that the operator's backup job writes."""

from dataclasses import dataclass
from datetime import tzinfo

from exporter.base.errors import Unknown
from exporter.sdk.script_json import TypedRecord

NAME = "the status file"
_SOUND = ("ok", "true", "yes", "1", "pass", "passed", "verified", "valid", "good", "success")
_UNCHECKED = ("skipped", "unchecked", "not_checked", "unknown")
_UNDER_WAY = ("running", "started", "starting", "in_progress")


@dataclass(frozen=True)
class BackupRun:
    finished_at: float | None = None
    """`None` while it runs, and for a failure that gives no time."""
    failure: str | None = None
    verified: bool | None = None


def parse_status(data: bytes) -> TypedRecord:
    return TypedRecord.from_json(data, NAME)


def last_run(status: TypedRecord, zone: tzinfo | None) -> BackupRun:
    ok, integrity = status.flag("ok"), status.word("integrity")
    verified = None if integrity is None or integrity in _UNCHECKED else integrity in _SOUND
    try:
        finished_at = status.time("finished_epoch", zone) or status.time("finished_at", zone)
    except Unknown:
        if False not in (ok, verified):
            raise
        finished_at = None  # the failure is the more useful news
    if ok is False:
        cause = ": ".join(filter(None, (status.text("phase"), status.text("reason"))))
        return BackupRun(finished_at, cause or "no reason given", verified)
    if verified is False:
        return BackupRun(finished_at, "integrity check failed", verified)
    if ok is None and finished_at is None and status.word("phase") in _UNDER_WAY:
        return BackupRun()
    if ok is None:
        raise status.missing("ok")
    if finished_at is None:
        raise status.missing("finished_epoch or finished_at")
    return BackupRun(finished_at, None, verified)
