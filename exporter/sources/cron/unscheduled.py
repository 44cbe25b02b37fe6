"""Enabled jobs that will never fire. Hermes passes over them without a word."""

from collections.abc import Iterator, Sequence

import msgspec

from exporter.base.files import stat_file
from exporter.base.store import Format
from exporter.probes.cron.jobs import Job, JobState
from exporter.probes.cron.known import job_name
from exporter.probes.cron.runs import RunHistory
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.cron.issues import CRON_UNSCHEDULED
from exporter.sources.cron.ticker import STALE_AFTER


class _WithoutNextRun(msgspec.Struct):
    """Any other job's run rewrites the file, so its age cannot tell a one-shot command how long this has stood."""

    since: dict[str, float] = {}


UNSCHEDULED_FORMAT = Format("cron-unscheduled", 1, _WithoutNextRun)


def read_unscheduled(
    context: Context, jobs: Sequence[Job], history: RunHistory | None, *, punctual: bool
) -> Iterator[Finding]:
    stranded = [job for job in jobs if job.state is JobState.ACTIVE and job.next_run_at is None]
    file = stat_file(context.path / "cron" / "jobs.json") if stranded else None
    stored = context.stored(UNSCHEDULED_FORMAT)
    memory, written_at = stored.value, min(file.st_mtime, context.now) if file else context.now
    memory.since = {job.id: memory.since.get(job.id, written_at) for job in stranded}
    stored.save()
    for job in stranded:
        if history and job.id in history.by_job and history.by_job[job.id].open:
            continue
        issue = CRON_UNSCHEDULED(
            job.id, name=job_name(context, job.id), reason="no schedule" if job.empty_schedule else ""
        )
        # The next tick mends a job whose schedule is sound, so a few ticks tell which it is.
        since = min(memory.since[job.id], job.once_at or context.now)
        passed_over = punctual and context.now - since > STALE_AFTER
        hopeless = job.error == "schedule" or job.empty_schedule or job.malformed_schedule
        yield issue if passed_over or hopeless else KeepFiring(issue)
