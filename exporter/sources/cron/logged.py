"""What Hermes logs about a job. It names the job, and a name can be prompt text, so only its hash is kept."""

from collections.abc import Sequence

from exporter.base.errors import Unknown
from exporter.hermes.logpattern import Pattern, match_any, needles
from exporter.hermes.logtail import AGENT_LOG, ERRORS_LOG, LogRecord, Watch
from exporter.probes.cron.jobs import hash_name
from exporter.sdk.source import Context
from exporter.sources.cron.patterns import CRON_SKILL_SKIPPED, CRON_SLOT_SKIPPED

JobWatch = Watch[tuple[int, float]]


def _watch(patterns: Sequence[Pattern], log: str) -> JobWatch:
    def parse(record: LogRecord) -> tuple[int, float] | None:
        found = match_any(patterns, record.text)
        return (hash_name(found["job"]), record.time) if found else None

    return Watch(needles(patterns), parse, log)


SKIPPED_SKILLS = _watch(CRON_SKILL_SKIPPED, ERRORS_LOG)
SKIPPED_SLOTS = _watch(CRON_SLOT_SKIPPED, AGENT_LOG)


def last_logged(context: Context, watch: JobWatch) -> dict[int, float]:
    """By the hash of the job's name. The log only adds to the verdicts, which stand without it."""
    try:
        return dict(context.log(watch).recent)
    except Unknown:
        return {}
