"""What only the history of cron runs shows: runs that are stuck, and runs that were cut short."""

from collections.abc import Iterable, Iterator

from exporter.base.errors import Unknown, Unsupported
from exporter.model.metrics import Measure, Sample, by_metric, gauge
from exporter.probes.cron.jobs import FINISHED_JOB_SHOWN_FOR, Job, JobState, read_jobs
from exporter.probes.cron.known import CronSettings, job_name
from exporter.probes.cron.runs import STATUSES, JobRuns, Run, RunHistory, read_history
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, Section, Source, Symptoms, Unchecked
from exporter.sources.cron_history.issues import CRON_INTERRUPTED, CRON_STUCK

_OWNER_GRACE = 10.0  # a run that ends between our read of its row and our look for its process

RUNS = gauge("cron_stored_runs", "Runs in the history, by status. Hermes prunes it, so this can fall.", "status")
RUNNING_SINCE = gauge("cron_job_running_start_timestamp_seconds", "When the run under way began.", "job_id")
LAST_DURATION = gauge("cron_job_last_duration_seconds", "How long the job's last finished run took.", "job_id")
RECOVERED = gauge("cron_job_recovered_timestamp_seconds", "When a success followed the job's last failure.", "job_id")


def read(context: Context) -> Iterator[Finding]:
    history = context.shared(read_history)
    if history is None:
        raise Unsupported("no run recorded yet")
    yield from (RUNS(history.by_status.get(status, 0), status=status) for status in STATUSES)
    try:
        jobs = read_jobs(context) or ()
    except Unknown:
        yield Unchecked("")  # a run's job may be paused or deleted; `cron` says why that cannot be told
        return
    facts, unfinished = context.files.remember((context.path, _digest), (jobs, history), lambda: _digest(jobs, history))
    yield from facts
    for job, runs in unfinished:
        yield from _issues(context, job.id, runs, job.state)


def _digest(jobs: Iterable[Job], history: RunHistory) -> tuple[list[Sample], list[tuple[Job, JobRuns]]]:
    """What does not depend on the time: the samples, and the jobs whose newest run has not ended properly."""
    present = [(job, history.by_job[job.id]) for job in jobs if job.id in history.by_job]
    unfinished = [
        (job, runs) for job, runs in present if runs.open or (runs.newest and runs.newest.status == "unknown")
    ]
    facts = by_metric(fact for job, runs in present for fact in _facts(job.id, runs))
    return facts, [(job, runs) for job, runs in unfinished if job.state is not JobState.PAUSED]


def _facts(job_id: str, runs: JobRuns) -> Iterator[Sample]:
    last = runs.last_finished
    if last and last.finished_at:
        yield LAST_DURATION(round(max(0, last.finished_at - (last.started_at or last.claimed_at)), 3), job_id=job_id)
    yield RUNNING_SINCE(runs.open[0].claimed_at if runs.open else None, job_id=job_id)
    yield RECOVERED(runs.recovered_at, job_id=job_id)


def _issues(context: Context, job_id: str, runs: JobRuns, state: JobState) -> Iterator[Finding]:
    newest = runs.newest
    if newest is None:
        return
    name = job_name(context, job_id)
    # An open row that later runs have overtaken holds nothing up.
    if newest in runs.open and (reason := _why_stuck(context, newest)):
        yield CRON_STUCK(job_id, name=name, reason=reason, since=newest.progress_at or newest.claimed_at)
    recent = state is JobState.ACTIVE or context.now - newest.ended_at < FINISHED_JOB_SHOWN_FOR
    if newest.status == "unknown" and recent:
        yield CRON_INTERRUPTED(job_id, name=name, since=newest.ended_at)


def _why_stuck(context: Context, run: Run) -> str | None:
    quiet_for = context.now - (run.progress_at or run.claimed_at)
    gateway = known_gateway(context)
    if run.pid and gateway and gateway.shares_pids and quiet_for > _OWNER_GRACE:
        owner = context.processes.find(run.pid)
        if owner is None or not owner.is_from(run.start_ticks):
            return "process gone"
    return "no progress" if quiet_for > context.settings.of(CronSettings).stuck_after else None


SOURCE = Source(
    "cron_history",
    read,
    title="Cron history",
    rank=200,
    section=Section.WORK,
    measures=(Measure("job_seconds", LAST_DURATION, is_kept=False),),
    advisory=True,
    stores=("cron/executions.db",),
    symptoms={(CRON_STUCK,): Symptoms(r"cron\.")},
)
