"""Cron jobs and their ticker. The verdicts stand on `jobs.json`; the history adds to them when it can be read."""

from collections import Counter
from collections.abc import Iterator, Mapping

from exporter.base.errors import Unknown, Unsupported
from exporter.model.issues import Cause, Diagnosis
from exporter.model.metrics import Measure, Sample, by_metric, gauge
from exporter.probes.causes.diagnose import WATCHES, diagnose_job, stops_every_answer
from exporter.probes.causes.patterns import OF_THE_MODEL
from exporter.probes.cron.jobs import FINISHED_JOB_SHOWN_FOR, Job, JobState, read_jobs
from exporter.probes.cron.known import CronSettings, KnownJob, job_name, remember_jobs
from exporter.probes.cron.runs import JobRuns, RunHistory, read_history
from exporter.probes.gateway.liveness import is_halted, is_parked, known_gateway
from exporter.sdk.source import Context, Finding, KeepFiring, Section, Source, Symptoms, Unchecked, unknown_part
from exporter.sources.cron import issues, ticker
from exporter.sources.cron.expected import read_expected
from exporter.sources.cron.outputs import IN_A_ROW
from exporter.sources.cron.results import (
    JOB_WATCHES,
    REPORTED_STREAK,
    JobResult,
    read_results,
    read_skipped,
    result_facts,
)
from exporter.sources.cron.totals import RUNS_TOTAL, count_runs
from exporter.sources.cron.unscheduled import read_unscheduled

_NO_RUNS = JobRuns()

JOBS = gauge("cron_jobs", "Jobs by state: active, paused or completed.", "state")
JOB_INFO = gauge("cron_job_info", "A job's name, state and frequency.", "job_id", "name", "state", "frequency")
INTERVAL = gauge("cron_job_interval_seconds", "The usual time between a job's runs.", "job_id")
LAST_RUN = gauge("cron_job_last_run_timestamp_seconds", "When the job's last run ended.", "job_id")
NEXT_RUN = gauge("cron_job_next_run_timestamp_seconds", "When an active job is due.", "job_id")
STREAK = gauge("cron_job_failure_streak", "Runs that failed in a row.", "job_id")
DELIVERY_STREAK = gauge("cron_job_delivery_failure_streak", "Deliveries that failed in a row.", "job_id")
LAST_FAILURE = gauge(
    "cron_job_last_failure_timestamp_seconds", "When a run last failed, with the error as a word.", "job_id", "reason"
)


def read(context: Context) -> Iterator[Finding]:
    stored_jobs = read_jobs(context)
    jobs = stored_jobs or ()
    history = _history(context)
    known = context.files.remember(
        (context.path, remember_jobs), (jobs, history), lambda: remember_jobs(context, jobs, history)
    )
    if stored_jobs is None and known:
        raise Unknown("jobs.json is missing")  # Hermes empties the list, but never deletes the file
    counts = Counter(job.state for job in jobs)
    yield from (JOBS(counts[state], state=state) for state in JobState)

    expected, just_started = counts[JobState.ACTIVE] > 0 and not is_parked(context), _just_started(context)
    yield from ticker.read_ticker(context, expected=expected, just_started=just_started)
    punctual = expected and not just_started and not is_halted(context)
    results = read_results(context, jobs, history)
    # Facts do not depend on the time, and making them is most of an idle scrape's work.
    yield from context.files.remember(
        (context.path, _facts),
        (jobs, history, known, results),
        lambda: by_metric(
            fact
            for job in jobs
            for fact in (*_facts(context, job, _runs_of(job, history)), *result_facts(job, results[job.id]))
        ),
    )
    if history:
        yield from context.files.remember(
            (context.path, count_runs), history, lambda: count_runs(context, history, results)
        )
    late = context.now - context.settings.of(CronSettings).overdue_after if punctual else 0
    for job in jobs:
        yield from _issues(context, job, _runs_of(job, history), results[job.id], late)
    yield from read_unscheduled(context, jobs, history, punctual=punctual)
    yield from read_expected(context, jobs, history, results)
    yield from read_skipped(context, jobs, history)
    yield from _deleted_jobs(context, {job.id for job in jobs}, known, history)


def _history(context: Context) -> RunHistory | None:
    """`None` if it cannot be read; `cron_history` says why."""
    try:
        return context.shared(read_history) or RunHistory({}, {})
    except (Unknown, Unsupported):
        return None


def _runs_of(job: Job, history: RunHistory | None) -> JobRuns | None:
    return history.by_job.get(job.id, _NO_RUNS) if history else None


def _just_started(context: Context) -> bool:
    """A new gateway needs a tick or two to catch up with what fell due while it was down."""
    gateway = known_gateway(context)
    if gateway is None or not gateway.up:
        return False
    return gateway.started_at is None or 0 <= context.now - gateway.started_at + 1 < ticker.STALE_AFTER


def _facts(context: Context, job: Job, runs: JobRuns | None) -> Iterator[Sample]:
    yield JOB_INFO(1, job_id=job.id, name=job_name(context, job.id), state=job.state, frequency=job.frequency.words)
    yield INTERVAL(job.frequency.seconds, job_id=job.id)
    yield LAST_RUN(job.last_run_at, job_id=job.id)
    yield NEXT_RUN(job.next_run_at if job.state is JobState.ACTIVE else None, job_id=job.id)
    if runs:
        # The history is pruned and the stored count is absent on 0.19, so either may be the shorter.
        yield STREAK(max(runs.failure_streak, job.stored_streak or 0, 1) if job.error else 0, job_id=job.id)
        yield DELIVERY_STREAK((runs.delivery_streak or None) if job.delivery_error else 0, job_id=job.id)
    if job.error and job.last_run_at:
        yield LAST_FAILURE(job.last_run_at, job_id=job.id, reason=job.error)
    elif job.last_failure_at:
        yield LAST_FAILURE(job.last_failure_at, job_id=job.id, reason=job.last_failure or "other")
    elif runs and runs.last_failed:
        yield LAST_FAILURE(runs.last_failed.ended_at, job_id=job.id, reason=runs.last_failed.error or "other")


def _issues(context: Context, job: Job, runs: JobRuns | None, result: JobResult, late: float) -> Iterator[Finding]:
    name = job_name(context, job.id)
    if job.halt:
        yield issues.CRON_HALTED(job.id, name=name, reason=job.halt, since=job.paused_at)
    active = job.state is JobState.ACTIVE
    just_finished = job.state is JobState.COMPLETED and context.now - (job.last_run_at or 0) < FINISHED_JOB_SHOWN_FOR
    if not (active or just_finished):
        return
    if job.error:
        kind = issues.CRON_BLOCKED if job.blocked and active else issues.CRON_FAILED
        why = job.diagnosis and diagnose_job(context, job.id, job.diagnosis, job.last_run_at)
        critical = bool(why and stops_every_answer(why))
        yield kind(job.id, name=name, reason=job.error, since=job.last_run_at, critical=critical, diagnosis=why)
    elif job.unfired:
        yield issues.CRON_FAILED(job.id, name=name, reason=issues.NOT_FIRED, since=job.unfired_at)
    if result.is_unread:
        yield from unknown_part("cron/output is unreadable", job.id)
    if result.hollow:
        yield issues.CRON_HOLLOW(job.id, name=name, reason=result.hollow, since=job.last_run_at)
    if result.outputs.is_declared or result.outputs.failures >= IN_A_ROW:
        reported = issues.CRON_REPORTS_FAILURE(job.id, name=name, since=result.outputs.since)
        yield KeepFiring(reported) if job.error else reported
    if result.delivery_error and active:
        yield issues.CRON_UNDELIVERED(job.id, name=name, reason=result.delivery_error, since=job.last_run_at)
    if active and (job.next_run_at or late) < late and not (runs and runs.open):
        yield issues.CRON_OVERDUE(job.id, name=name, since=job.next_run_at)


def _deleted_jobs(
    context: Context, present: set[str], known: Mapping[str, KnownJob], history: RunHistory | None
) -> Iterator[Finding]:
    """Hermes 0.19 deletes a job after its last run, even a failed one. A job that its owner deleted is no issue."""
    if history is None:
        yield from (Unchecked(job_id) for job_id in known.keys() - present)
        return
    for job_id, runs in history.by_job.items():
        last = runs.newest
        if job_id in present or last is None or not last.failed:
            continue
        if known[job_id].ends_after_next_run and context.now - last.ended_at < FINISHED_JOB_SHOWN_FOR:
            name, why = job_name(context, job_id), diagnose_job(context, job_id, Diagnosis(Cause.OTHER), last.ended_at)
            yield issues.CRON_FAILED(
                job_id, name=name, reason=last.error or "other", since=last.ended_at, diagnosis=why
            )


_MEASURES = (
    Measure("job", JOB_INFO, is_kept=False),
    Measure("job_ended", LAST_RUN, is_kept=False),
    Measure("job_next", NEXT_RUN, is_kept=False),
    Measure("job_failed", LAST_FAILURE, is_kept=False),
    Measure("job_undelivered", DELIVERY_STREAK, is_kept=False),
    Measure("job_reported", REPORTED_STREAK, is_kept=False),
    Measure("cron_runs", RUNS_TOTAL),
    Measure("cron_failures", RUNS_TOTAL, {"status": ("failed",)}),
)
SOURCE = Source(
    "cron",
    read,
    title="Cron",
    rank=190,
    section=Section.WORK,
    watches=(*WATCHES, *JOB_WATCHES),
    stores=("cron/jobs.json",),
    measures=_MEASURES,
    symptoms={
        (issues.CRON_FAILED,): OF_THE_MODEL,
        (
            issues.CRON_FAILED,
            issues.CRON_UNDELIVERED,
            issues.CRON_BLOCKED,
            issues.CRON_TICKS_FAILING,
            issues.CRON_UNSCHEDULED,
            issues.CRON_HALTED,
        ): Symptoms(r"cron\."),
    },
)
