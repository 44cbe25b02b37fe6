"""A period, summed up in figures, and what its trends lead to."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from bridge.feeds.prometheus_api import NoAnswer
from bridge.history.prometheus import PrometheusSeries, SeriesStore
from bridge.history.reading import NoHistory, history_file, read_store
from bridge.history.recorder import progress_of
from bridge.history.records import HistoryEvent, Incident, Label, WatchedSpan
from bridge.history.store import HistoryStore
from bridge.settings import Settings
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import EXPORTER_DOWN, Health

_LIKE_PERIODS, _LEAST_LIKE_PERIODS = 7, 3
_HORIZON = 30 * DAY
_STEPS = 4
_STEP_LENGTHS = (6 * HOUR, DAY)
"""The longer one finds what grows once a night, such as backups."""
_LOOK_BACK = _STEPS * DAY + 6 * HOUR
_Readings = Sequence[tuple[float, float]]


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


class Period:
    """Each figure is read when it is first asked for, so ask while the history is open."""

    def __init__(self, store: HistoryStore, series: SeriesStore, start: int, end: int, now: float, grace: float):
        self.store, self.series, self.start, self.end, self.now, self.grace = store, series, start, end, now, grace
        self.points = cache(lambda name: series.points(name, start, end))

    @cached_property
    def spans(self) -> list[WatchedSpan]:
        spans = self.series.spans(self.start, self.end)
        if self.series is not self.store or not self.store.instance:
            return spans
        # The store's are of the whole fleet: they tell when the bridge watched, and the incidents when this one hid.
        hidden = [each[1:3] for each in self.store.incidents(self.start, self.end, EXPORTER_DOWN.name)]
        spans = [span._replace(health=Health.HEALTHY, up=0, down=0) for span in spans]
        for since, until in ((0, progress_of(self.store).first_saw(self.store.instance)), *hidden):
            before = [each._replace(ended_at=min(each.ended_at, since)) for each in spans if each.began_at < since]
            after = [each for each in spans if until and each.ended_at > until]
            spans = before + [each._replace(began_at=max(each.began_at, until or 0)) for each in after]
        return spans

    @cached_property
    def incidents(self) -> list[Incident]:
        # One that stands, and began "later", did so before the clock was set back.
        return [
            each
            for each in self.store.incidents(self.start, math.inf)
            if each.began_at <= self.end + 1 or (each.ended_at is None and each.began_at > self.now)
        ]

    @cached_property
    def events(self) -> list[HistoryEvent]:
        return self.store.events(self.start, self.end + 1)

    @property
    def health_now(self) -> Health:
        if self.series is self.store:
            latest = progress_of(self.store).span
        else:
            latest = next(reversed(self.series.spans(self.now - self.grace, self.now)), None)
        return latest.health if latest and abs(self.now - latest.ended_at) <= self.grace else Health.UNKNOWN

    @property
    def negligible(self) -> float:
        """So much unseen time is not worth a word: the writer's delay, and a quick restart."""
        delay = self.end - self.spans[-1].ended_at if self.spans else 0
        return max(2, (self.end - self.start) / 1000) + (delay if delay <= self.grace else 0)

    @property
    def up_seconds(self) -> int:
        return round(sum(span.seconds * span.up for span in self.spans))

    @property
    def down_seconds(self) -> int:
        return min(round(sum(span.seconds * span.down for span in self.spans)), self.end - self.start - self.up_seconds)

    @property
    def up_share(self) -> str:
        """Of the time that was seen. Rounded down, so that no outage hides in 100%."""
        return f"{1000 * self.up_seconds // (self.up_seconds + self.down_seconds) / 10:g}%"

    @property
    def unseen_seconds(self) -> int:
        return self.end - self.start - self.up_seconds - self.down_seconds

    @property
    def watched_seconds(self) -> float:
        """More than up and down together where the gateway alone was out of sight, or there is none."""
        return sum(span.seconds for span in self.spans)

    @property
    def unknown_seconds(self) -> float:
        """Watched, but with a source that could not be read."""
        return sum(span.seconds for span in self.spans if span.health is Health.UNKNOWN)

    def last(self, seconds: float) -> "Period":
        return Period(self.store, self.series, self.end - int(seconds), self.end, self.now, self.grace)

    def total(self, name: str) -> float | None:
        """What a counter grew by; `None` if it was not read. One look alone tells nothing of growth."""
        points = self.points(name).values()
        increases = [value for each in points for at, value in each if at > self.start]
        is_known = any(len(each) > 1 or each[0][1] for each in points) or self.watched_seconds
        return math.fsum(increases) if increases and is_known else None

    def shares(self, name: str) -> dict[Label, float]:
        """What each series of a counter grew by, the most first."""
        sums = self.series.sums(name, (self.start, self.end))
        return {label: each[0] for label, each in sorted(sums.items(), key=lambda item: -item[1][0]) if each[0]}

    def at_the_end(self, name: str) -> float:
        points = self.series.points(name, self.end - self.grace - 5 * MINUTE, self.end)
        return sum(each[-1][1] for each in points.values())

    @cached_property
    def spend(self) -> Spend | None:
        if (usd := self.total("cost")) is None:
            return None
        points, has_unpriced = self.points("cost").values(), bool(self.total("unpriced_calls"))
        first, last = min(each[0][0] for each in points), max(each[-1][0] for each in points)
        slack = max((self.end - self.start) / 20, self.grace, 10 * MINUTE)
        ends_early = self.end - last > slack
        return Spend(
            None if has_unpriced and not usd else usd,
            has_unpriced or (not ends_early and self._is_spend_hidden),
            first if abs(first - self.start) > slack else None,
            last if ends_early else None,
            (first, last),
        )

    @cached_property
    def usual_usd(self) -> float | None:
        """Like periods are as long, and at the same time of day. One whose ends were not watched is left out."""
        if self._whole_usd is None or self._is_spend_hidden:
            return None
        stride = int(max(1, round((self.end - self.start) / DAY)) * DAY)
        earlier = (
            Period(self.store, self.series, self.start - back, self.end - back, self.now, self.grace)._whole_usd
            for back in range(stride, stride * (_LIKE_PERIODS + 1), stride)
        )
        sums = [usd for usd in earlier if usd is not None]
        return statistics.median(sums) if len(sums) >= _LEAST_LIKE_PERIODS else None

    @property
    def _whole_usd(self) -> float | None:
        return self.spend.usd if self.spend and not (self.spend.began_at or self.spend.ended_at) else None

    @cached_property
    def _is_spend_hidden(self) -> bool:
        """What was hidden only for a while is in the sum, since the counters catch up."""
        return bool(self.at_the_end("spend_hidden")) or self.ends_unreachable

    @property
    def ends_unreachable(self) -> bool:
        return bool(self.store.incidents(self.end, self.end + 1, EXPORTER_DOWN.name, 1))


def grace_of(period: float) -> float:
    """How old the last reading of a running bridge may be."""
    return 2 * period + 15


@contextmanager
def open_period(settings: Settings, start: int, end: int, now: float, instance: str = "") -> Iterator[Period]:
    """Raises `NoHistory`."""
    with read_store(history_file(settings), instance) as store:
        try:
            series = PrometheusSeries(settings.bridge, now, instance) if settings.bridge.prometheus.url else store
            yield Period(store, series, start, end, now, grace_of(settings.bridge.period))
        except NoAnswer as error:
            raise NoHistory(f"Prometheus gave no series ({error}); run `hermes-bridge doctor`") from None


class Forecast(NamedTuple):
    at: float
    what: Literal["disk", "memory", "budget"]
    place: str


def forecasts(series: SeriesStore, now: float) -> list[Forecast]:
    """What runs out within 30 days, if a trend that has held for a day goes on. The nearest first."""
    return sorted(each for each in _trends(series, now) if now < each.at <= now + _HORIZON)


def _trends(series: SeriesStore, now: float) -> Iterator[Forecast]:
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
