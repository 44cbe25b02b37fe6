"""What runs out within 30 days, if a trend that has held for a day goes on."""

import statistics
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from bridge.history.prometheus import SeriesStore
from exporter.base.clock import DAY, HOUR

_HORIZON = 30 * DAY
_STEPS = 4
_STEP_LENGTHS = (6 * HOUR, DAY)
"""The longer one finds what grows once a night, such as backups."""
_LOOK_BACK = _STEPS * DAY + 6 * HOUR

_Readings = Sequence[tuple[float, float]]


class Forecast(NamedTuple):
    at: float
    what: Literal["disk", "memory", "budget"]
    place: str


def forecasts(series: SeriesStore, now: float) -> list[Forecast]:
    """The nearest first."""
    return sorted(each for each in _all(series, now) if now < each.at <= now + _HORIZON)


def _all(series: SeriesStore, now: float) -> Iterator[Forecast]:
    disk, memory, free_memory, spent, budgets = (
        series.points(measure, now - _LOOK_BACK, now)
        for measure in ("free_disk", "gateway_memory", "free_memory", "month_cost", "month_budget")
    )
    for place, free in disk.items():
        if rate := _growth([(at, -value) for at, value in free], now):
            yield Forecast(now + free[-1][1] / rate, "disk", place)
    for place in memory.keys() & free_memory.keys():
        if rate := _growth(memory[place], now):
            yield Forecast(now + free_memory[place][-1][1] / rate, "memory", place)
    for place in spent.keys() & budgets.keys():
        (budget_at, budget), (spent_at, usd) = budgets[place][-1], spent[place][-1]
        if budget_at >= spent_at > now - HOUR and (rate := _spending(spent[place], now)):
            yield Forecast(now + (budget - usd) / rate, "budget", place)


def _growth(readings: _Readings, now: float) -> float | None:
    """For each second, if it grew in every one of the last steps. The median leaves out one large download."""
    for step in _STEP_LENGTHS:
        marks = [_near(readings, now - back * step, step / 3) for back in range(_STEPS, -1, -1)]
        if len(found := [mark for mark in marks if mark]) > _STEPS:
            rates = [(after - before) / (until - since) for (since, before), (until, after) in pairwise(found)]
            if min(rates) > 0:
                return statistics.median(rates)
    return None


def _spending(month_to_date: _Readings, now: float) -> float | None:
    """For each second. Spend comes in bursts, so its trend is the mean since the month or the readings began."""
    month_began = max((after[0] for before, after in pairwise(month_to_date) if after[1] < before[1] / 2), default=0)
    since, first = next(each for each in month_to_date if each[0] >= month_began)
    until, last = month_to_date[-1]
    yesterday = _near(month_to_date, now - DAY, DAY)
    holds = until - since >= DAY and yesterday and first <= yesterday[1] < last
    return (last - first) / (until - since) if holds else None


def _near(readings: _Readings, time: float, slack: float) -> tuple[float, float] | None:
    """The last reading up to `time`, unless it is older than `slack`."""
    index = bisect_right(readings, time, key=lambda reading: reading[0])
    return readings[index - 1] if index and time - readings[index - 1][0] <= slack else None
