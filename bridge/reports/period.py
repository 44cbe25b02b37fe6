"""A period, summed up in figures."""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from bridge.history import measures
from bridge.history.measures import Measure
from bridge.history.reading import Series
from bridge.history.recorder import progress_of
from bridge.history.records import Event, Incident, Points, Span
from bridge.history.store import Store
from bridge.reports.forecast import Forecast, forecasts
from exporter.base.clock import DAY, MINUTE
from exporter.model.issues import EXPORTER_DOWN, Health

_LIKE_PERIODS, _LEAST_LIKE_PERIODS = 7, 3


class Spend(NamedTuple):
    usd: float | None
    """`None` if no call had a price."""
    is_partial: bool
    """Some calls had no price, or some profile could not be read up to the end."""
    began_at: float | None
    """Set where the counter's readings begin or end well off the period's own ends."""
    ended_at: float | None
    readings: tuple[float, float]
    """The times of the first and the last, between which the sum is exact."""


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

    @property
    def unknown_seconds(self) -> float:
        """Watched, but with a source that could not be read."""
        return sum(span.ended_at - span.began_at for span in self.spans if span.health is Health.UNKNOWN)


def grace_of(period: float) -> float:
    """How old the last reading of a running bridge may be."""
    return 2 * period + 15


def sum_up(store: Store, series: Series, start: int, end: int, now: float, period: float) -> Period:
    """`period` is the bridge's."""
    grace, spans = grace_of(period), series.spans(start, end)
    is_watched = any(span.ended_at > span.began_at for span in spans)

    def total(measure: Measure) -> float | None:
        points = series.points(measure, start, end)
        # One look alone tells nothing of growth.
        is_known = is_watched or any(len(each) > 1 or each[0][1] for each in points.values())
        return _total(points, start) if is_known else None

    def at_the_end(measure: Measure) -> float:
        return sum(each[-1][1] for each in series.points(measure, end - grace - 5 * MINUTE, end).values())

    # One that stands, and began "later", did so before the clock was set back.
    incidents = [
        each
        for each in store.incidents(start, math.inf)
        if each.began_at <= end + 1 or (each.ended_at is None and each.began_at > now)
    ]
    spend = _spend(series, start, end, grace) if total(measures.COST) is not None else None
    # What was hidden only for a while is in the sum, since the counters catch up.
    unreachable = [each for each in incidents if each.issue.kind == EXPORTER_DOWN.name]
    is_hidden = at_the_end(measures.SPEND_HIDDEN) or any((each.ended_at or math.inf) > end for each in unreachable)
    if spend and not spend.ended_at and is_hidden:
        spend = spend._replace(is_partial=True)
    job_costs = {job: sum(usd for _, usd in each) for job, each in series.points(measures.JOB_COST, start, end).items()}
    is_whole = spend and spend.usd is not None and not (spend.began_at or spend.ended_at or is_hidden)
    latest = progress_of(store).span if series is store else next(reversed(series.spans(now - grace, now)), None)
    delay = end - spans[-1].ended_at if spans else 0
    return Period(
        start,
        end,
        incidents,
        store.events(start, end + 1),
        spans,
        latest.health if latest and abs(now - latest.ended_at) <= grace else Health.UNKNOWN,
        max(2, (end - start) / 1000) + (delay if delay <= grace else 0),
        spend,
        _usual(series, start, end, grace) if is_whole else None,
        {job: usd for job, usd in job_costs.items() if usd},
        tokens=total(measures.TOKENS),
        calls=total(measures.CALLS),
        cron_runs=total(measures.CRON_RUNS),
        cron_failures=total(measures.CRON_FAILURES),
        cards_done=total(measures.CARDS_DONE),
        cards_waiting=at_the_end(measures.CARDS_WAITING),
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
        (first, last),
    )


def _usual(series: Series, start: int, end: int, grace: float) -> float | None:
    """Like periods are as long, and at the same time of day. One whose ends were not watched is left out."""
    stride = int(max(1, round((end - start) / DAY)) * DAY)
    earlier = (
        _spend(series, start - back * stride, end - back * stride, grace) for back in range(1, _LIKE_PERIODS + 1)
    )
    sums = [each.usd for each in earlier if each and each.usd is not None and not (each.began_at or each.ended_at)]
    return statistics.median(sums) if len(sums) >= _LEAST_LIKE_PERIODS else None
