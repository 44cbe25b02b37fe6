"""Totals and histograms of turns, model calls and tool calls, over every process that ever reported."""

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate

from exporter.model.metrics import Distribution, Sample, counter, histogram
from exporter.plugin import record
from exporter.plugin.record import Series, Totals
from exporter.probes.plugin.files import read_retired
from exporter.probes.plugin.reports import Reports
from exporter.sdk.source import Context

TURNS = counter("agent_turns_total", "Turns that ended: completed, failed, interrupted or lost.", "platform", "outcome")
TURN_DURATION = histogram("agent_turn_duration_seconds", "How long turns took.", "platform", "outcome")
MODEL_CALLS = counter(
    "agent_model_calls_total", "Attempts at a turn's model calls: ok or error.", "provider", "model", "outcome"
)
MODEL_CALL_DURATION = histogram(
    "agent_model_call_duration_seconds", "How long attempts at model calls took.", "provider", "model", "outcome"
)
TOOL_CALLS = counter("agent_tool_calls_total", "Tool calls: ok, error, blocked or cancelled.", "tool", "outcome")
TOOL_CALL_DURATION = histogram(
    "agent_tool_call_duration_seconds", "How long tool calls took, with any wait for approval.", "tool", "outcome"
)

_METRICS = {
    record.TURNS: (TURNS, TURN_DURATION),
    record.MODEL_CALLS: (MODEL_CALLS, MODEL_CALL_DURATION),
    record.TOOL_CALLS: (TOOL_CALLS, TOOL_CALL_DURATION),
}


def read_totals(context: Context, reports: Reports) -> tuple[Sample, ...]:
    """None while a file cannot be read: a lower sum would look like a reset."""
    if not reports.whole:
        return ()
    # After the process files, so that one which is cleared away meanwhile is counted exactly once.
    retired = read_retired(context)
    absorbed = retired.absorbed if retired else ()
    parts = (
        retired.totals if retired else (),
        *(f.totals for name, f in reports.files.items() if name not in absorbed),
    )
    return context.files.remember((context.profile.name, read_totals), parts, lambda: tuple(_samples(parts)))


def _samples(parts: Iterable[Iterable[Series]]) -> Iterator[Sample]:
    totals = Totals()
    for part in parts:
        totals.add(part)
    for series in totals.series:
        count, duration = _METRICS[series.kind]
        buckets = tuple(zip((*record.BOUNDS, math.inf), accumulate(series.counts), strict=True))
        yield Sample(count, series.labels, sum(series.counts))
        # Rounded, since the order of a sum changes its last digit, and the least fall is a reset to Prometheus.
        yield Sample(duration, series.labels, Distribution(buckets, round(series.seconds, 3)))
