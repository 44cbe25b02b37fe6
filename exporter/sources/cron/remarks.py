"""What is no issue but is worth a line in the details: a skipped slot, and a result with nowhere to go."""

from collections.abc import Iterator, Mapping, Sequence

from exporter.base.errors import Unknown
from exporter.model.metrics import Sample, gauge
from exporter.probes.cron.jobs import Job, JobState
from exporter.sdk.source import Context
from exporter.sources.cron.logged import SKIPPED_SLOTS, last_logged

_HOME_VARIABLES = ("_HOME_CHANNEL", "_HOME_ROOM", "_HOME_ADDRESS")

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


def read_remarks(context: Context, jobs: Sequence[Job]) -> Iterator[Sample]:
    logged = last_logged(context, SKIPPED_SLOTS) if jobs else {}
    for job in (job for job in jobs if job.state is JobState.ACTIVE):
        if job.caught_up_at or job.name_hash in logged:
            yield SKIPPED(max(job.caught_up_at or 0, logged.get(job.name_hash, 0)), job_id=job.id)
        if job.lacks_origin and context.shared(_lacks_home_chat):
            yield NO_DESTINATION(1, job_id=job.id)


def _lacks_home_chat(context: Context) -> bool:
    """Hermes falls back on any platform's home chat."""
    try:
        platforms, variables = context.config.get("platforms"), context.env
    except Unknown:
        return False
    sections = platforms.values() if isinstance(platforms, Mapping) else ()
    in_config = any(isinstance(section, Mapping) and section.get("home_channel") for section in sections)
    return not in_config and not any(value and name.endswith(_HOME_VARIABLES) for name, value in variables.items())
