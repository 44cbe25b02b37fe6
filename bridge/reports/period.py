"""A period, summed up in figures."""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from bridge.history import measures
from bridge.history.measures import Measure
from bridge.history.reading import Series
from bridge.history.records import Event, Incident, Points, Span
from bridge.history.store import Store
from bridge.reports.forecast import Forecast, forecasts
from exporter.base.clock import DAY, MINUTE
from exporter.model.issues import Health

_LIKE_PERIODS, _LEAST_LIKE_PERIODS = 7, 3


class Spend(NamedTuple):
    usd: float | None
    """`None` if no call had a price."""
    is_partial: bool
    """Some calls had no price."""
    began_at: float | None
    """Set where the counter's readings begin or end well off the period's own ends."""
    ended_at: float | None


@dataclass(frozen=True)
class Period:
    start: int
    end: int
    incidents: list[Incident]
    events: list[Event]
    spans: list[Span]
    health_now: Health
    negligible: float
    """So much unseen time is not worth a word: the writer's delay, and a quick restart."""
    spend: Spend | None
    usual_usd: float | None
    job_costs: dict[str, float]
    tokens: float | None
    calls: float | None
    cron_runs: float | None
    cron_failures: float | None
    cards_done: float | None
    cards_waiting: float
    forecasts: list[Forecast]

    @property
    def up_seconds(self) -> int:
        return round(sum((span.ended_at - span.began_at) * span.up for span in self.spans))

    @property
    def down_seconds(self) -> int:
        down = round(sum((span.ended_at - span.began_at) * span.down for span in self.spans))
        return min(down, self.end - self.start - self.up_seconds)

    @property
    def unseen_seconds(self) -> int:
        return self.end - self.start - self.up_seconds - self.down_seconds

    @property
    def watched_seconds(self) -> float:
        """More than up and down together where the gateway alone was out of sight, or there is none."""
        return sum(span.ended_at - span.began_at for span in self.spans)


def sum_up(store: Store, series: Series, start: int, end: int, now: float, period: float) -> Period:
    """`period` is the bridge's, which says how old the last reading may be."""
    grace = 2 * period + 15

    def total(measure: Measure) -> float | None:
        return _total(series.points(measure, start, end), start)

    spend = _spend(series, start, end, grace)
    is_whole = spend and spend.usd is not None and not (spend.began_at or spend.ended_at)
    waiting = series.points(measures.CARDS_WAITING, end - grace - 5 * MINUTE, end)
    spans, latest = series.spans(start, end), series.spans(now - grace, now)
    delay = end - spans[-1].ended_at if spans else 0
    return Period(
        start,
        end,
        store.incidents(start, end + 1),
        store.events(start, end + 1),
        spans,
        latest[-1].health if latest else Health.UNKNOWN,
        max(2, (end - start) / 1000) + (delay if delay <= grace else 0),
        spend,
        _usual(series, start, end, grace) if is_whole else None,
        {job: sum(usd for _, usd in each) for job, each in series.points(measures.JOB_COST, start, end).items()},
        tokens=total(measures.TOKENS),
        calls=total(measures.CALLS),
        cron_runs=total(measures.CRON_RUNS),
        cron_failures=total(measures.CRON_FAILURES),
        cards_done=total(measures.CARDS_DONE),
        cards_waiting=sum(each[-1][1] for each in waiting.values()),
        forecasts=forecasts(series, end),
    )


def _total(points: Points, start: float) -> float | None:
    """`None` if the counter was never read in the period."""
    increases = [value for each in points.values() for at, value in each if at > start]
    return math.fsum(increases) if increases else None


def _spend(series: Series, start: int, end: int, grace: float) -> Spend | None:
    points = series.points(measures.COST, start, end)
    if (usd := _total(points, start)) is None:
        return None
    is_partial = bool(_total(series.points(measures.UNPRICED_CALLS, start, end), start))
    first, last = min(each[0][0] for each in points.values()), max(each[-1][0] for each in points.values())
    slack = max((end - start) / 20, grace, 10 * MINUTE)
    return Spend(
        None if is_partial and not usd else usd,
        is_partial,
        first if abs(first - start) > slack else None,
        last if end - last > slack else None,
    )


def _usual(series: Series, start: int, end: int, grace: float) -> float | None:
    """Like periods are as long, and at the same time of day. One whose ends were not watched is left out."""
    stride = int(max(1, round((end - start) / DAY)) * DAY)
    earlier = (
        _spend(series, start - back * stride, end - back * stride, grace) for back in range(1, _LIKE_PERIODS + 1)
    )
    sums = [each.usd for each in earlier if each and each.usd is not None and not (each.began_at or each.ended_at)]
    return statistics.median(sums) if len(sums) >= _LEAST_LIKE_PERIODS else None
