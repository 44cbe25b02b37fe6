"""What the owner got of each job's runs, beyond the status that Hermes gives them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.base.clock import CLOCK_SLACK, HOUR
from exporter.base.errors import Unknown
from exporter.hermes.logpattern import Pattern, match_any, needles
from exporter.hermes.logtail import AGENT_LOG, ERRORS_LOG, LogRecord, Watch
from exporter.model.metrics import Sample, gauge
from exporter.probes.cron.jobs import Job, JobState, hash_name
from exporter.probes.cron.known import job_name
from exporter.probes.cron.runs import RunHistory
from exporter.sdk.source import Context
from exporter.sources.cron import patterns
from exporter.sources.cron.issues import CRON_REPORTS_FAILURE, NOWHERE, SKILL
from exporter.sources.cron.outputs import JobOutputs, read_outputs

_HOME_VARIABLES = ("_HOME_CHANNEL", "_HOME_ROOM", "_HOME_ADDRESS")
_NO_OUTPUTS = JobOutputs()

LAST_OUTCOME = gauge(
    "cron_job_last_outcome_info",
    "How the last run went: ok, failed, reports_failure, undelivered or cancelled.",
    "job_id",
    "outcome",
    detail=True,
)
REPORTED_STREAK = gauge("cron_job_reported_failure_streak", "Answers in a row that report a failure.", "job_id")
SKIPPED = gauge(
    "cron_job_skipped_timestamp_seconds",
    "When Hermes last passed over a slot: it was too late, or busy.",
    "job_id",
    detail=True,
)
NO_DESTINATION = gauge(
    "cron_job_without_destination",
    "1 if the job delivers to its origin, and has neither that nor a home chat.",
    "job_id",
    detail=True,
)

_JobWatch = Watch[tuple[int, float]]


def _watch(lines: Sequence[Pattern], log: str) -> _JobWatch:
    def parse(record: LogRecord) -> tuple[int, float] | None:
        found = match_any(lines, record.text)
        return (hash_name(found["job"]), record.time) if found else None  # a name can be prompt text

    return Watch(needles(lines), parse, log)


JOB_WATCHES = _SKIPPED_SKILLS, _SKIPPED_SLOTS, _DELIVERED = (
    _watch(patterns.CRON_SKILL_SKIPPED, ERRORS_LOG),
    _watch(patterns.CRON_SLOT_SKIPPED, AGENT_LOG),
    _watch(patterns.CRON_DELIVERED, AGENT_LOG),
)


class JobResult(NamedTuple):
    outputs: JobOutputs
    is_unread: bool
    hollow: str | None
    failures: int
    """Answers in a row that report one; none if the owner has called that normal."""
    lacks_destination: bool
    delivery_error: str | None


def read_results(context: Context, jobs: Sequence[Job], history: RunHistory | None) -> dict[str, JobResult]:
    outputs = read_outputs(context, jobs, history)
    skills, delivered = _last_logged(context, _SKIPPED_SKILLS), _last_logged(context, _DELIVERED)
    results = {}
    for job in jobs:
        own = outputs.get(job.id, _NO_OUTPUTS)
        is_unread, own = own is None, own or _NO_OUTPUTS
        hollow = own.hollow or (SKILL if _logged_skill(context, job, jobs, own, skills.get(job.name_hash)) else None)
        # The home chat can also be set where we cannot see it, and then a delivery is logged.
        homeless = job.lacks_origin and context.shared(_lacks_home_chat) and hash_name(job.id) not in delivered
        results[job.id] = JobResult(
            own,
            is_unread,
            hollow if job.runs_agent and job.last_run_at and not job.error else None,
            0 if own.failures and is_normal(context, job.id) else own.failures,
            homeless,
            job.delivery_error or (NOWHERE if homeless and own.has_said else None),
        )
    return results


def result_facts(job: Job, result: JobResult) -> Iterator[Sample]:
    bad = {"cancelled": job.cancelled, "failed": job.error, "reports_failure": result.failures}
    outcome = next((word for word, is_so in bad.items() if is_so), "undelivered" if result.delivery_error else "ok")
    yield LAST_OUTCOME(1 if job.last_run_at else None, job_id=job.id, outcome=outcome)
    yield REPORTED_STREAK(result.failures or None, job_id=job.id)
    yield NO_DESTINATION(1 if result.lacks_destination and job.state is JobState.ACTIVE else None, job_id=job.id)


def read_skipped(context: Context, jobs: Sequence[Job], history: RunHistory | None) -> Iterator[Sample]:
    logged = _last_logged(context, _SKIPPED_SLOTS) if jobs else {}
    for job in (job for job in jobs if job.state is JobState.ACTIVE):
        runs = history.by_job.get(job.id) if history else None
        if time := max(job.caught_up_at or 0, logged.get(job.name_hash, 0), (runs and runs.missed_at) or 0):
            yield SKIPPED(time, job_id=job.id)


def is_normal(context: Context, job_id: str) -> bool:
    return context.is_ignored(CRON_REPORTS_FAILURE(job_id, name=job_name(context, job_id)))


def _logged_skill(context: Context, job: Job, jobs: Sequence[Job], own: JobOutputs, at: float | None) -> bool:
    """A run logs the line as it begins, so one that is later than the last run is of the run under way."""
    if at is None or not own.previous_at <= at < context.now + CLOCK_SLACK:
        return False
    has_namesake = own.newest[0] and sum(other.name_hash == job.name_hash for other in jobs) > 1
    return not has_namesake and (job.last_run_at or 0) - at < min(job.frequency.seconds or HOUR, HOUR)


def _last_logged(context: Context, watch: _JobWatch) -> dict[int, float]:
    """By the hash of the job's name. The log only adds to the verdicts, which stand without it."""
    try:
        return dict(context.log(watch).recent)
    except Unknown:
        return {}


def _lacks_home_chat(context: Context) -> bool:
    """Hermes falls back on any platform's home chat."""
    try:
        platforms, variables = context.config.get("platforms"), context.env
    except Unknown:
        return False
    sections = platforms.values() if isinstance(platforms, Mapping) else ()
    in_config = any(isinstance(section, Mapping) and section.get("home_channel") for section in sections)
    return not in_config and not any(value and name.endswith(_HOME_VARIABLES) for name, value in variables.items())
