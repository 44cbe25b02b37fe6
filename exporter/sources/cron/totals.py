"""Counting finished runs, although Hermes prunes its history."""

from collections.abc import Mapping

from exporter.base.store import Format
from exporter.hermes.tally import Tally
from exporter.model.metrics import Sample, counter
from exporter.probes.cron.runs import RunEnding, RunHistory
from exporter.sdk.source import Context
from exporter.sources.cron.results import JobResult, is_normal

_FILE_TIME_SLACK = 0.05

RUNS_TOTAL = counter(
    "cron_runs_total",
    "Runs that ended since the exporter first saw the home: completed, or failed, as is one whose answer says so.",
    "status",
)

RUNS_FORMAT = Format("cron-runs", 1, Tally)


def count_runs(context: Context, history: RunHistory, results: Mapping[str, JobResult]) -> list[Sample]:
    def status(run: RunEnding) -> str:
        times = results[run.job_id].outputs.failed_at if run.job_id in results else ()
        said_so = any(run.claimed_at - _FILE_TIME_SLACK <= time <= run.ended_at + _FILE_TIME_SLACK for time in times)
        return "completed" if run.completed and (not said_so or is_normal(context, run.job_id)) else "failed"

    stored = context.stored(RUNS_FORMAT)
    stored.value.until = stored.value.until or context.now
    since = min(stored.value.until, context.now)
    stored.value.add(((run.ended_at, status(run)) for run in history.endings if run.ended_at >= since), context.now)
    stored.save()
    return [RUNS_TOTAL(stored.value.counts.get(word, 0), status=word) for word in ("completed", "failed")]
