"""Counting finished runs, although Hermes prunes its history."""

from exporter.base.store import Format
from exporter.hermes.tally import Tally
from exporter.model.metrics import Sample, counter
from exporter.probes.cron.runs import History
from exporter.sdk.source import Context

RUNS_TOTAL = counter(
    "cron_runs_total", "Runs that ended since the exporter first saw the home: completed or failed.", "status"
)

RUNS_FORMAT = Format("cron-runs", 1, Tally)


def count_runs(context: Context, history: History) -> list[Sample]:
    stored = context.stored(RUNS_FORMAT)
    stored.value.until = stored.value.until or context.now
    stored.value.add(((time, status) for status, times in history.endings.items() for time in times), context.now)
    stored.save()
    return [RUNS_TOTAL(stored.value.counts.get(status, 0), status=status) for status in ("completed", "failed")]
