"""The owner's own deadlines, `exporter.cron.expect`. They outlive the job, so its last good run is remembered."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec

from exporter.base.errors import Unknown
from exporter.base.store import Format
from exporter.model.metrics import gauge
from exporter.probes.cron.jobs import Job, JobState, hash_name, read_jobs
from exporter.probes.cron.known import CronSettings, job_name
from exporter.probes.cron.runs import RunHistory
from exporter.sdk.profiles import is_main_profile, watched_profiles
from exporter.sdk.source import Context, Finding
from exporter.sources.cron.issues import CRON_MISSED
from exporter.sources.cron.results import JobResult

EXPECTED = gauge("cron_job_expected_seconds", "How long the job may go without a good run, by `cron.expect`.", "job_id")
LAST_GOOD = gauge("cron_job_last_good_run_timestamp_seconds", "When an expected job last had a good run.", "job_id")


class _Expected(msgspec.Struct, frozen=True):
    since: float
    """When the wait for its first good run began."""
    job_id: str | None = None
    good_at: float | None = None


class _Expectations(msgspec.Struct):
    by_name: dict[str, _Expected] = {}


EXPECTED_FORMAT = Format("cron-expected", 1, _Expectations)


def read_expected(
    context: Context, jobs: Sequence[Job], history: RunHistory | None, results: Mapping[str, JobResult]
) -> Iterator[Finding]:
    deadlines, stored = context.settings.of(CronSettings).expect, context.stored(EXPECTED_FORMAT)
    earlier, current = stored.value.by_name, {}
    for name, deadline in deadlines.items():
        matches = [job for job in jobs if _is_named(context, job, name)]
        job = min(matches, key=lambda each: each.state is not JobState.ACTIVE, default=None)
        before = earlier.get(name) or _Expected((job and job.created_at) or context.now)
        times = [before.good_at, *(_last_good(each, history, results[each.id], before) for each in matches)]
        expected = _Expected(before.since, job.id if job else before.job_id, max(filter(None, times), default=None))
        current[name] = expected
        if expected.job_id or (is_main_profile(context) and not _is_elsewhere(context, name)):
            yield from _judge(context, name, deadline, expected, job)
    if current != earlier:
        stored.value = _Expectations(current)
        stored.save()


def _judge(context: Context, name: str, deadline: float, expected: _Expected, job: Job | None) -> Iterator[Finding]:
    job_id = expected.job_id or name
    yield from (EXPECTED(deadline, job_id=job_id), LAST_GOOD(expected.good_at, job_id=job_id))
    due = (expected.good_at or expected.since) + deadline
    if context.now > due:
        gone = "deleted" if expected.job_id else "no such job"
        reason = gone if job is None else "" if job.state is JobState.ACTIVE else job.state
        shown = job_name(context, job_id)
        yield CRON_MISSED(job_id, name=name if shown == job_id else shown, reason=reason, since=due)


def _is_named(context: Context, job: Job, name: str) -> bool:
    names = (job.id, job.name or "", context.settings.of(CronSettings).labels.get(job.id, ""))
    return hash_name(name) == job.name_hash or name.casefold() in map(str.casefold, names)


def _last_good(job: Job, history: RunHistory | None, result: JobResult, before: _Expected) -> float | None:
    if result.failures:
        return None if result.delivery_error or result.hollow else result.outputs.good_at
    if not (job.error or job.cancelled or result.delivery_error or result.hollow):
        return job.last_run_at
    # The history calls a hollow or undelivered run completed, so it serves only for the time before we watched.
    runs = history.by_job.get(job.id) if history and before.job_id is None else None
    return max(runs.completed_at[0 if job.error or job.cancelled else 1 :], default=None) if runs else None


def _is_elsewhere(context: Context, name: str) -> bool:
    for other in (context.of(profile) for profile in watched_profiles(context) if profile != context.profile):
        remembered = other.stored(EXPECTED_FORMAT).value.by_name.get(name)
        with suppress(Unknown):
            if (remembered and remembered.job_id) or any(_is_named(other, job, name) for job in read_jobs(other) or ()):
                return True
    return False
