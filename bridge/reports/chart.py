"""What the chart shows. A child process draws it, so that the bridge never loads a plotting library."""

import importlib.util
import os
import subprocess
import sys
from itertools import accumulate
from zoneinfo import ZoneInfo

import msgspec

from bridge.history import measures
from bridge.history.reading import Series
from bridge.history.records import CHANGES, EventKind, Points
from bridge.reports.period import Period
from bridge.reports.picture import Chart, Panel

_MOST_LINES = 4
_DEADLINE = 60.0


class NoChart(Exception):
    """The text is the cause and the fix."""


def chart_of(period: Period, series: Series, zone: ZoneInfo | None) -> Chart:
    start, end = period.start, period.end
    has_price = period.spend is None or period.spend.usd is not None
    spend = _running_total(series.points(measures.COST if has_price else measures.TOKENS, start, end), start)
    limits, memory = (series.points(each, start, end) for each in (measures.LIMIT_USED, measures.GATEWAY_MEMORY))
    panels = (
        Panel("Spend so far", "${x:,.2f}", spend) if has_price else Panel("Tokens so far", "{x:,.0f}", spend),
        Panel("Limits used", "{x:.0%}", _highest(limits), top=1),
        Panel("Gateway memory", "{x:,.0f} MB", _highest(memory), unit=1e6),
    )
    marks: dict[str, list[float]] = {}
    for event in period.events:
        if event.kind != EventKind.UNSEEN:
            row = "Start" if event.kind == EventKind.GATEWAY_START else "Change" if event.kind in CHANGES else "You"
            marks.setdefault(row, []).append(event.at)
    health = [(span.began_at, span.ended_at, span.health.value) for span in period.spans]
    return Chart(start, end, zone.key if zone else None, health, marks, [each for each in panels if each.lines])


def draw(chart: Chart) -> bytes:
    """A PNG."""
    if importlib.util.find_spec("matplotlib") is None:
        raise NoChart("it needs the extra `charts`; run `pip install 'hermes-exporter[charts]'`")
    command = [sys.executable, "-P", "-m", "bridge.reports.drawing"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    try:
        return subprocess.run(
            command,
            input=msgspec.json.encode(chart),
            env=environment,
            capture_output=True,
            timeout=_DEADLINE,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        raise NoChart("matplotlib failed; check that memory and disk have room, or install `charts` again") from None


def _running_total(points: Points, start: float) -> Points:
    increases = sorted(point for each in points.values() for point in each)
    totals = accumulate(value for _, value in increases)
    # Of several profiles at one time, the last total has them all.
    by_time = {at: total for (at, _), total in zip(increases, totals, strict=True)}
    return {"": list(by_time.items())} if any(at > start for at in by_time) else {}


def _highest(points: Points) -> Points:
    labels = sorted(points, key=lambda label: -max(value for _, value in points[label]))
    return {label: points[label] for label in sorted(labels[:_MOST_LINES])}
