"""What the chart shows. A child process draws it, so that the bridge never loads a plotting library."""

import importlib.util
import os
import subprocess
import sys
from itertools import accumulate, groupby
from zoneinfo import ZoneInfo

import msgspec

from bridge.history.records import CHANGES, EventKind, Points
from bridge.reports.period import Period
from exporter.base.clock import DAY, HOUR
from exporter.base.command import short_environment

_MOST_LINES = 4
_DEADLINE = 60.0
_PEAKS = ((70 * DAY, 7 * DAY, "weekly peak"), (10 * DAY, DAY, "daily peak"), (4 * DAY, 6 * HOUR, "6-hour peak"))


class Panel(msgspec.Struct):
    title: str
    tick: str
    """The format of a value `x` on its axis."""
    lines: dict[str, list[tuple[float, float]]]
    unit: float = 1
    top: float | None = None
    """By default the axis ends just above the highest value."""


class Chart(msgspec.Struct):
    start: float
    end: float
    zone: str | None
    health: list[tuple[float, float, str]]
    """In order of time. What they leave out is unseen."""
    marks: dict[str, list[float]]
    """The times of events, by the name of their row."""
    panels: list[Panel]


class NoChart(Exception):
    """The text is the cause and the fix."""


def chart_of(period: Period, zone: ZoneInfo | None) -> Chart:
    start, end = period.start, period.end
    has_price = period.spend is None or period.spend.usd is not None
    spend = _running_total(period.points("cost" if has_price else "tokens"), start)
    panels = (
        _spend_panel(spend) if has_price else _token_panel(spend),
        _limits_panel(_highest(period.points("limit_used")), end - start),
        Panel("Gateway memory", "{x:,.0f} MB", _highest(period.points("gateway_memory")), unit=1e6),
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
        raise NoChart("it needs the extra `charts`; in the checkout, run `pipx install --force '.[charts]'`")
    command = [sys.executable, "-P", "-m", "bridge.reports.drawing"]
    environment = short_environment(os.environ, ("PYTHONPATH", "MPLCONFIGDIR"))
    environment |= {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    try:
        plan = msgspec.json.encode(chart)
        return subprocess.check_output(command, input=plan, env=environment, stderr=subprocess.PIPE, timeout=_DEADLINE)
    except (OSError, subprocess.SubprocessError):
        raise NoChart("matplotlib failed; check that memory and disk have room, or install `charts` again") from None


def _spend_panel(total: Points) -> Panel:
    is_large = any(each[-1][1] >= 10 for each in total.values())
    return Panel("Spend so far", "${x:,.0f}" if is_large else "${x:,.2f}", total)


def _token_panel(total: Points) -> Panel:
    if any(each[-1][1] >= 1e6 for each in total.values()):
        return Panel("Tokens so far", "{x:,g}M", total, unit=1e6)
    return Panel("Tokens so far", "{x:,.0f}", total)


def _limits_panel(limits: Points, length: float) -> Panel:
    """Over many days, a window that fills and empties every few hours would be one blot."""
    for longer_than, step, title in _PEAKS:
        if length > longer_than:
            peaks = {label: _peaks(points, step) for label, points in limits.items()}
            return Panel(f"Quota used, {title}", "{x:.0%}", peaks, top=1)
    return Panel("Quota used", "{x:.0%}", limits, top=1)


def _peaks(points: list[tuple[float, float]], step: float) -> list[tuple[float, float]]:
    groups = (list(group) for _, group in groupby(points, lambda point: (points[-1][0] - point[0]) // step))
    return [(group[-1][0], max(value for _, value in group)) for group in groups]


def _running_total(points: Points, start: float) -> Points:
    increases = sorted(point for each in points.values() for point in each)
    totals = accumulate(value for _, value in increases)
    # Of several profiles at one time, the last total has them all.
    by_time = {at: total for (at, _), total in zip(increases, totals, strict=True)}
    return {"": list(by_time.items())} if any(at > start for at in by_time) else {}


def _highest(points: Points) -> Points:
    labels = sorted(points, key=lambda label: -max(value for _, value in points[label]))
    return {label: points[label] for label in sorted(labels[:_MOST_LINES])}
