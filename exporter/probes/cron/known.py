"""What must be remembered of a job, because `jobs.json` forgets it."""

from collections.abc import Iterable

import msgspec

from exporter.base.clean import clean
from exporter.base.errors import Unknown
from exporter.base.store import Format
from exporter.probes.cron.jobs import Job, read_jobs
from exporter.probes.cron.runs import JobRuns, RunHistory
from exporter.sdk.source import Context
from exporter.settings import values as v
from exporter.settings.fields import pairs, setting, source_settings


@source_settings("cron")
class CronSettings:
    labels: dict[str, str] = pairs(v.map_of(v.text), "Your own name for a job, by job id.")
    expect: dict[str, float] = pairs(
        v.map_of(v.duration(60)), "By job id or name: how long it may go without a good run."
    )
    overdue_after: float = setting("15m", v.duration(60), "How late a job may be.")
    stuck_after: float = setting("2h", v.duration(60), "How long a run may go without progress.")


class KnownJob(msgspec.Struct, frozen=True):
    name: str | None
    name_hash: int
    ends_after_next_run: bool


class _KnownJobs(msgspec.Struct):
    by_id: dict[str, KnownJob] = {}


KNOWN_JOBS_FORMAT = Format("cron-jobs", 1, _KnownJobs)


def remember_jobs(context: Context, jobs: Iterable[Job], history: RunHistory | None) -> dict[str, KnownJob]:
    """A deleted job is remembered for as long as the history holds a run of it."""
    stored = context.stored(KNOWN_JOBS_FORMAT)
    earlier = stored.value.by_id
    known = dict(earlier)
    if history:
        known = {job_id: earlier.get(job_id) or _never_seen(runs) for job_id, runs in history.by_job.items()}
    known |= {job.id: _as_known(job, earlier.get(job.id)) for job in jobs}
    if known != earlier:
        stored.value = _KnownJobs(known)
        stored.save()
    return known


def job_name(context: Context, job_id: str) -> str:
    """The owner's label, else the job's name, else its id. An id that would be masked as a name gives none."""
    return context.shared(_names).get(job_id) or ("" if job_id.isdecimal() and clean(job_id) != job_id else job_id)


def _names(context: Context) -> dict[str, str | None]:
    known = dict(context.stored(KNOWN_JOBS_FORMAT).value.by_id)
    try:
        jobs = read_jobs(context) or ()
    except Unknown:
        jobs = ()
    known |= {job.id: _as_known(job, known.get(job.id)) for job in jobs}
    return {**{job_id: job.name for job_id, job in known.items()}, **context.settings.of(CronSettings).labels}


def _never_seen(runs: JobRuns) -> KnownJob:
    """A single run is the only sign of a one-shot. Engines that record deliveries never delete one so soon."""
    return KnownJob(None, 0, runs.count == 1 and runs.delivery_streak is None)


def _as_known(job: Job, earlier: KnownJob | None) -> KnownJob:
    # A name that was once the start of the prompt stays private after the prompt is edited.
    was_private = earlier is not None and earlier.name is None and earlier.name_hash == job.name_hash
    return KnownJob(
        None if was_private or job.name is None else clean(job.name), job.name_hash, job.ends_after_next_run
    )
