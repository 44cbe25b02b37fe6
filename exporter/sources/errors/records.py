"""Each logged error, reduced to its origin and to what would explain it, and whether it repeats."""

import re
from collections import Counter
from functools import cache, lru_cache

import msgspec

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.hermes.logpattern import match_any
from exporter.hermes.logtail import AGENT_LOG, EVERY_ERROR, LogRecord, Watch
from exporter.probes.gateway.patterns import GATEWAY_STARTS
from exporter.sdk.source import Symptoms
from exporter.sources import all_sources

_A_WEEK_OF_ERRORS = 50_000
_LOGGER = re.compile(r"[\w.-]{1,80}", re.ASCII)
_ENOUGH, _WINDOW, _SHORTEST_RUN, _QUIET_AFTER = 10, 15 * MINUTE, 2 * MINUTE, 30 * MINUTE
_STEADY_DAYS, _STEADY_HOURS_A_DAY = 7, 6  # not all 24: a laptop sleeps
_PERSISTS_FOR, _LONGEST_GAP = HOUR, 6 * MINUTE  # so also what is tried every five minutes
_BURST = 5.0
REMEMBERED_FOR = (_STEADY_DAYS + 1) * DAY


class Error(msgspec.Struct, frozen=True, order=True, gc=False):
    time: float
    key: str
    """The logger and, after a space, the exception's class."""
    explained_by: frozenset[str]
    """Kinds of issue."""


class ErrorHistory(msgspec.Struct, omit_defaults=True):
    last: float = 0
    bursts: list[tuple[float, int]] = []
    """Start and count, in the 15 minutes up to the last error that no issue explained."""
    peaks: dict[int, int] = {}
    """By the hour since the epoch: the most that 15 minutes held."""
    repeating_since: float | None = None
    explained_by: frozenset[str] = frozenset()
    unbroken_since: float | None = None
    """Since when it has come with no long gap, and unexplained."""

    def add(self, error: Error, gateway_started_at: float, open_kinds: frozenset[str]) -> None:
        if not self.is_repeating(error.time):
            self.repeating_since = None
        unbroken_since = self.unbroken_since if error.time - self.last <= _LONGEST_GAP else None
        self.last = time = error.time
        if error.explained_by & open_kinds:
            self.unbroken_since = None
            return
        self.unbroken_since = unbroken_since or time
        self.explained_by = error.explained_by
        if self.bursts and time - self.bursts[-1][0] < _BURST:
            self.bursts[-1] = (self.bursts[-1][0], self.bursts[-1][1] + 1)
        else:
            self.bursts = [*(burst for burst in self.bursts if time - burst[0] <= _WINDOW), (time, 1)]
        hour = int(time // HOUR)
        if hour not in self.peaks:
            self.peaks = {past: peak for past, peak in self.peaks.items() if past * HOUR > time - REMEMBERED_FOR}
        self.peaks[hour] = max(self.peaks.get(hour, 0), sum(count for _, count in self.bursts))
        if self.repeating_since is None and time >= gateway_started_at:
            own = [burst for burst in self.bursts if burst[0] >= gateway_started_at]
            if sum(count for _, count in own) >= _ENOUGH and time - own[0][0] >= _SHORTEST_RUN:
                self.repeating_since = own[0][0]
            elif time - max(self.unbroken_since, gateway_started_at) >= _PERSISTS_FOR:
                self.repeating_since = self.unbroken_since

    def forget_if_explained(self, open_kinds: frozenset[str]) -> None:
        """For good, or the errors would raise an issue of their own when that one ends."""
        if self.explained_by & open_kinds:
            self.bursts, self.repeating_since, self.unbroken_since = [], None, None

    def recent(self, now: float) -> int:
        return sum(count for time, count in self.bursts if now - time <= _WINDOW)

    def is_repeating(self, now: float) -> bool:
        return self.repeating_since is not None and now - self.last < _QUIET_AFTER

    def is_steady(self, now: float) -> bool:
        """On each of the last seven days, it came at least half as often as now."""
        this_hour, rate = int(now // HOUR), sum(count for _, count in self.bursts)
        ages = [this_hour - hour for hour, peak in self.peaks.items() if 2 * peak >= rate]
        hours_by_day = Counter(age // 24 for age in ages)
        is_old = max(ages, default=0) >= 24 * _STEADY_DAYS - 1
        return is_old and all(hours_by_day[day] >= _STEADY_HOURS_A_DAY for day in range(_STEADY_DAYS))


def _parse(record: LogRecord) -> Error | None:
    if not record.is_error:
        return None
    texts = (record.first_line, record.own_words)
    said = [kinds for text in filter(None, texts) for kinds in _by_text(text)]
    return Error(record.time, *_origin(record.logger, record.exception, frozenset().union(*said)))


def _by_text(text: str) -> list[set[str]]:
    return [kinds for kinds, each in _symptoms() if each.texts and match_any(each.texts, text) is not None]


@cache
def _symptoms() -> list[tuple[set[str], Symptoms]]:
    declared = (item for source in all_sources() for item in source.symptoms.items())
    return [({kind.name for kind in kinds}, symptoms) for kinds, symptoms in declared]


@lru_cache(maxsize=1024)
def _origin(logger: str, exception: str, explained_by: frozenset[str]) -> tuple[str, frozenset[str]]:
    """Cached, so that a week of one error shares its two values."""
    by_logger = (kinds for kinds, each in _symptoms() if each.loggers and re.match(each.loggers, logger))
    by_class = (kinds for kinds, each in _symptoms() if each.exceptions and re.match(each.exceptions, exception))
    shown = logger if _LOGGER.fullmatch(logger) else "other"
    return f"{shown} {exception}", explained_by.union(*by_logger, *by_class)


def _start(record: LogRecord) -> float | None:
    return None if GATEWAY_STARTS.match(record.text) is None else record.time


ERRORS = Watch(EVERY_ERROR, _parse, keep=_A_WEEK_OF_ERRORS)
STARTS = Watch((GATEWAY_STARTS.needle,), _start, AGENT_LOG)
