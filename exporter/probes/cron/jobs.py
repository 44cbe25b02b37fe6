"""`cron/jobs.json` as typed jobs, with no private text left in them."""

import re
import zlib
from dataclasses import dataclass
from enum import StrEnum

from exporter.base.clock import DAY
from exporter.base.errors import Unknown
from exporter.base.files import check_count, decode_utf8, parse_json
from exporter.hermes.fields import Fields, to_time
from exporter.model.issues import Diagnosis
from exporter.probes.causes.job_error import cause_in_error
from exporter.probes.cron.errors import error_word
from exporter.probes.cron.frequency import ONCE, Frequency, frequency, is_malformed
from exporter.sdk.source import Context

FINISHED_JOB_SHOWN_FOR = DAY

_FILE = "jobs.json"
_GOOD_RUNS = ("ok", "delivery_failed", "delivery_queued")
NOT_RUN = ("cancelled", "missed")
UNVERIFIED, UNRUNNABLE = "run unverified", "cannot run"
_HALTS = {
    "Canonical cron unknown": UNVERIFIED,
    "Cron execution unverified": UNVERIFIED,
    "cron admission identity conflict": UNVERIFIED,
    "Auto-paused by scheduler: ": UNRUNNABLE,
    "auto-disabled: ": "half paused",
}
"""By the start of `paused_reason`. With any other, the owner or the agent paused the job."""
_JOB_ID = re.compile(r"[\w.:-]{1,80}")
_CUT_NAME_LENGTHS = (49, 50)
_SCHEDULE_FIELDS = {"interval": "minutes", "cron": "expr", "once": "run_at"}


class JobState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    COMPLETED = "completed"


@dataclass(frozen=True)
class Job:
    id: str
    name: str | None
    """`None` when the stored name is, or may be, the start of a prompt."""
    name_hash: int
    state: JobState
    halt: str | None
    """Why Hermes itself paused it."""
    paused_at: float | None
    frequency: Frequency
    ends_after_next_run: bool
    runs_agent: bool
    """False for a job that is only a script."""
    empty_schedule: bool
    """Its schedule has nothing to work out a next run from. A tick turns one that is absent into such a one."""
    malformed_schedule: bool
    once_at: float | None
    """The time of a job that runs only once."""
    lacks_origin: bool
    """Its result is for the chat that made it, and no chat did."""
    created_at: float | None
    caught_up_at: float | None
    """When its last run stood in for slots that had passed."""
    last_run_at: float | None
    next_run_at: float | None
    error: str | None
    """One word if the last run failed."""
    diagnosis: Diagnosis | None
    cancelled: bool
    """The last run was neither good nor bad."""
    unfired: bool
    """Since its last good run, a fire has not reached the runner."""
    unfired_at: float | None
    blocked: bool
    delivery_error: str | None
    stored_streak: int | None
    last_failure_at: float | None
    last_failure: str | None


def read_jobs(context: Context) -> tuple[Job, ...] | None:
    path = context.path / "cron" / _FILE
    jobs = context.files.parse(path, _parse)
    if jobs is None and (path.is_symlink() or (path.parent.is_symlink() and not path.parent.exists())):
        raise Unknown(f"{_FILE} is a dangling link")
    return jobs


def hash_name(name: str) -> int:
    return zlib.crc32(name.strip().encode(errors="replace"))


def _parse(data: bytes) -> tuple[Job, ...]:
    document = parse_json(decode_utf8(data, _FILE), _FILE)
    listed = document.get("jobs", "missing") if isinstance(document, dict) else document
    if listed is None and isinstance(document, dict):
        return ()
    if isinstance(listed, dict):
        listed = [{"id": key, **entry} if isinstance(entry, dict) else entry for key, entry in listed.items()]
    if not isinstance(listed, list) or (listed and not any(isinstance(entry, dict) for entry in listed)):
        raise Unknown(f"{_FILE} has an unexpected shape")
    check_count(len(listed), _FILE, "jobs")
    # As in Hermes 0.22, a stray entry is no job. On 0.19 it fails every tick, which the ticker shows.
    jobs = (_job(Fields(entry, _FILE)) for entry in listed if isinstance(entry, dict))
    return tuple({job.id: job for job in jobs}.values())


def _job(job: Fields) -> Job:
    job_id = job.raw("id")
    if isinstance(job_id, bool) or not isinstance(job_id, str | int) or not _JOB_ID.fullmatch(str(job_id)):
        raise job.bad("id")
    status, repeat, failure = job.text("last_status"), job.child("repeat"), job.child("last_failure")
    # A status that we do not know is a failure, and so is an error with no status.
    failed = status not in _GOOD_RUNS and bool(status or job.text("last_error"))
    error = job.text("last_error")
    if status in NOT_RUN:  # a failure before it still stands
        failed, error = bool(job.integer("failure_streak")), failure.text("detail")
    pause = str(job.raw("paused_reason")) if _state(job) is JobState.PAUSED else ""
    unschedulable = "schedule" if job.text("state") == "error" else None
    schedule, origin, dispatch = (_section(job, key) for key in ("schedule", "origin", "last_dispatch"))
    how_often = frequency(schedule)
    times = repeat.integer("times")
    name = (job.text("name") or "").strip()
    return Job(
        id=str(job_id),
        name=None if _may_be_private(name, job) else name,
        name_hash=hash_name(name),
        state=_state(job),
        halt=next((word for start, word in _HALTS.items() if pause.startswith(start)), None),
        paused_at=to_time(job.raw("paused_at")),
        frequency=how_often,
        ends_after_next_run=how_often == ONCE
        or (bool(times) and (times or 0) - (repeat.integer("completed") or 0) <= 1),
        runs_agent=not job.raw("no_agent"),
        empty_schedule="schedule" in job and not schedule.raw(_SCHEDULE_FIELDS.get(schedule.text("kind") or "", "")),
        malformed_schedule=is_malformed(schedule),
        once_at=to_time(schedule.raw("run_at")) if how_often == ONCE else None,
        lacks_origin=job.raw("deliver") == "origin" and not (origin.raw("platform") and origin.raw("chat_id")),
        created_at=to_time(job.raw("created_at")),
        caught_up_at=to_time(dispatch.raw("dispatched_at")) if dispatch.raw("kind") == "catch_up" else None,
        last_run_at=job.time("last_run_at"),
        next_run_at=job.time("next_run_at"),
        error=(error_word(error) or "other") if failed else unschedulable,
        diagnosis=cause_in_error(error or "") if failed else None,
        cancelled=status in NOT_RUN,
        unfired=bool(job.raw("last_fire_error")),
        unfired_at=to_time(_section(job, "last_fire_error").raw("at")),
        blocked=status == "blocked_config",
        delivery_error=error_word(job.text("last_delivery_error"))
        or ("other" if status == "delivery_failed" else None),
        stored_streak=job.integer("failure_streak"),
        last_failure_at=failure.time("at"),
        last_failure=error_word(failure.text("detail")),
    )


def _section(job: Fields, key: str) -> Fields:
    """As in the engine, one that is no object is empty."""
    return job.child(key) if isinstance(job.raw(key), dict) else Fields({}, _FILE)


def _state(job: Fields) -> JobState:
    if job.text("state") == "completed":
        return JobState.COMPLETED
    enabled = job.flag("enabled") if "enabled" in job else True
    paused = not enabled or job.text("state") == "paused" or job.time("paused_at")
    return JobState.PAUSED if paused else JobState.ACTIVE


def _may_be_private(name: str, job: Fields) -> bool:
    """Hermes names an unnamed job after the first 50 characters of its prompt, else after its skill or script."""
    prompt = job.raw("prompt")
    origins = (prompt,) if prompt else (job.raw("script"), job.raw("skill"))
    borrowed = any(isinstance(origin, str) and origin.strip().startswith(name) for origin in origins)
    # The name stays when the prompt is edited; then only its length gives it away.
    return not name or borrowed or len(name) in _CUT_NAME_LENGTHS or "\n" in name
