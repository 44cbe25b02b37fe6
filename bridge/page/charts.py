"""A period cut into hours, days or weeks, and bars over them. Places are in percent, so a chart fits any width."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta, tzinfo
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from bridge.history.records import WatchedSpan
from bridge.reports.period import Period
from exporter.base.clock import DAY, HOUR
from exporter.screen import humanize

WHOLE = 0.9
"""A bucket that was watched for a smaller share of its time is drawn as partly unseen."""
_WRITERS_DELAY = 150
_MOST_TICKS = 5


class Bucket(NamedTuple):
    start: float
    end: float
    title: str
    tick: str
    watched: float
    """In seconds."""

    @property
    def unseen(self) -> float:
        return self.end - self.start - self.watched

    @property
    def is_whole(self) -> bool:
        return self.watched >= WHOLE * (self.end - self.start)


class Layer(NamedTuple):
    name: str
    tone: str
    values: Mapping[int, float]
    """By bucket."""


class Bar(NamedTuple):
    state: str
    """`unseen`, `partly` or nothing."""
    tip: str
    pieces: list[tuple[str, float, float]]
    """Each with its tone, top and height."""
    tick: str


class BarChart(NamedTuple):
    bars: list[Bar]
    axis: list[tuple[float, str]]
    layers: Sequence[Layer]


def buckets_of(period: Period, zone: tzinfo | None) -> list[Bucket]:
    """By the owner's clock and calendar, so the first and the last are shorter."""
    start, end, first = period.start, period.end, humanize.local(period.start, zone)
    days = 0 if end - start <= 2 * DAY else 1 if end - start <= 60 * DAY else 7
    if days:
        midnight = datetime.combine(first.date() - timedelta(first.weekday() % days), time(), zone)
        turns = ((midnight + timedelta(days * number)).timestamp() for number in count(1))
    else:
        turns = (start - first.minute * 60 - first.second + HOUR * number for number in count(1))
    edges = [start, *takewhile(lambda at: at < end - _WRITERS_DELAY, turns), end]
    watched = seconds_in(edges, period.spans)
    if period.spans and (delay := end - period.spans[-1].ended_at) <= period.grace and not period.ends_unreachable:
        watched[-1] += delay
    buckets = []
    for (since, until), seconds in zip(pairwise(edges), watched, strict=True):
        at = humanize.local(since, zone)
        day, hours = f"{at:%b} {at.day}", f"{at:%H:%M} to {humanize.local(until, zone):%H:%M}"
        title = {0: f"{day}, {hours}", 1: f"{at:%a}, {day}", 7: f"Week of {day}, {at:%Y}"}[days]
        buckets.append(Bucket(since, until, title, day if days else f"{at:%H:%M}", min(seconds, until - since)))
    return buckets


def edges_of(buckets: Sequence[Bucket]) -> list[float]:
    return [*(each.start for each in buckets), buckets[-1].end]


def touched(edges: Sequence[float], since: float, until: float) -> range:
    """The buckets that a stretch reaches into."""
    last = len(edges) - 2
    return range(min(max(0, bisect_right(edges, since) - 1), last), min(bisect_right(edges, until) - 1, last) + 1)


def seconds_in(edges: Sequence[float], spans: Iterable[WatchedSpan]) -> list[float]:
    seconds = [0.0] * (len(edges) - 1)
    for span in spans:
        for at in touched(edges, span.began_at, span.ended_at):
            seconds[at] += max(0, min(span.ended_at, edges[at + 1]) - max(span.began_at, edges[at]))
    return seconds


def isolated(name: str) -> str:
    """In plain text, so that a right-to-left name does not turn the figures beside it around."""
    return name if name.isascii() else f"\u2068{name}\u2069"


def bar_chart(
    buckets: Sequence[Bucket],
    layers: Sequence[Layer],
    totals: Mapping[int, str],
    unit: Callable[[float], str],
    least_step: float,
) -> BarChart:
    """`totals` words each bucket that has a reading. The others are drawn as unseen, and never as zero."""
    peak = max(sum(layer.values.get(at, 0) for layer in layers) for at in range(len(buckets)))
    rough = max(peak / 5, least_step)
    step = next(each for base in (1, 2, 5, 10) if (each := base * 10.0 ** math.floor(math.log10(rough))) >= rough)
    lines, stride = max(1, math.ceil(peak / step)), math.ceil(len(buckets) / _MOST_TICKS)
    bars = []
    for at, bucket in enumerate(buckets):
        tip, pieces, top = [bucket.title, totals.get(at, "Not recorded" if bucket.watched else "Unseen")], [], 100.0
        for layer in layers:
            if value := layer.values.get(at):
                top -= (height := 100 * value / (lines * step))
                pieces.append((layer.tone, round(top, 2), round(height, 2)))
                tip += [f"{isolated(layer.name)}: {unit(value)}"] if layer.name else []
        is_between_readings = at == 0 and bucket.is_whole and 1 in totals  # the first is cut, and may be that short
        state = "unseen" if at not in totals and not is_between_readings else "" if bucket.is_whole else "partly"
        tip += [f"{humanize.duration(bucket.unseen)} unseen"] if state == "partly" else []
        bars.append(Bar(state, "\n".join(tip), pieces, bucket.tick if at % stride == stride // 2 else ""))
    return BarChart(bars, [(100 - 100 * at / lines, unit(at * step)) for at in range(lines + 1)], layers)
