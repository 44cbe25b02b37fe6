"""The last 24 hours against this installation's usual day: whether they cost far more, where, and through what."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from math import inf, sqrt
from typing import NamedTuple

from exporter.base.clock import DAY, HOUR
from exporter.sources.usage.ledger import JOB, SLOT, Slots, Work, total_work

USUAL_DAYS, _FEWEST_DAYS = 14, 3
_TIMES_A_BUSY_DAY, _LEAST_EXCESS = 3.0, 1.0
_WORTH_NAMING, _MOST_NAMED = 2.0, 2
_LATEST_TURNS = 3

Timeline = Sequence[tuple[int, Work]]


class UsualDay(NamedTuple):
    work: Work
    busy_usd: float
    busy_weight: float

    @classmethod
    def of(cls, days: Sequence[Work]) -> "UsualDay":
        """The mean of the middle half. A busy day is the second dearest, so that one incident hides no other."""
        ranked, trim, busy = (
            sorted(days, key=lambda day: day.usd + day.weight),
            (len(days) + 1) // 4,
            -1 - (len(days) > 2),
        )
        middle = ranked[trim : len(ranked) - trim]
        usd, weights = sorted(day.usd for day in days), sorted(day.weight for day in days)
        return cls(total_work(middle).times(1 / len(middle)), usd[busy], weights[busy])

    def busy(self, paid: bool) -> float:
        return self.busy_usd if paid else self.busy_weight


class Usual(NamedTuple):
    whole: Work
    by_place: Mapping[str, UsualDay]

    def at(self, place: str) -> UsualDay:
        """What is new is held against the whole."""
        return self.by_place.get(place) or UsualDay(self.whole, self.whole.usd, self.whole.weight)


def usual_of(days: Mapping[str, Mapping[str, Work]], today: date, *, used_yesterday: bool) -> Usual | None:
    """Yesterday is no part of it, since the last 24 hours reach into it. Only the days of use count."""
    earliest, yesterday = ((today - timedelta(back)).isoformat() for back in (USUAL_DAYS + 1, 1))
    lately, earlier = dict[str, list[Work]](), dict[str, list[Work]]()
    totals = []
    for day, places in days.items():
        used = {place: work for place, work in places.items() if work.calls and day < yesterday}
        for place, work in used.items():
            (lately if day >= earliest else earlier).setdefault(place, []).append(work)
        if used and day >= earliest:
            totals.append(total_work(used.values()))
    if len(totals) + used_yesterday < _FEWEST_DAYS:
        return None
    # A monthly job has only its earlier runs to go by.
    return Usual(UsualDay.of(totals).work, {place: UsualDay.of(each) for place, each in (earlier | lately).items()})


class UsageWindow:
    """What was done from `since` until now."""

    def __init__(self, slots: Slots, since: float, now: float) -> None:
        self.now = now
        self.timelines: dict[str, list[tuple[int, Work]]] = {}
        parts: dict[tuple[str, str], list[Work]] = {}
        for start in sorted(start for start in slots if since <= start <= now):
            for place, models in slots[start].items():
                self.timelines.setdefault(place, []).extend((start, work) for work in models.values())
                for model, work in models.items():
                    parts.setdefault((place, model), []).append(work)
        self._parts = {key: total_work(works) for key, works in parts.items()}
        self.by_place = _grouped((place, work) for (place, _), work in self._parts.items())
        self.whole = total_work(self.by_place.values())

    def by_model(self, place: str | None = None) -> dict[str, Work]:
        return _grouped((model, work) for (at, model), work in self._parts.items() if model and place in (None, at))


def _grouped(works: Iterable[tuple[str, Work]]) -> dict[str, Work]:
    """The dearest first."""
    groups: dict[str, list[Work]] = {}
    for key, work in works:
        groups.setdefault(key, []).append(work)
    sums = ((key, total_work(group)) for key, group in groups.items())
    return dict(sorted((each for each in sums if each[1].calls), key=lambda each: -each[1].size(each[1].is_paid)))


class Excess(NamedTuple):
    place: str
    work: Work
    usual: Work

    @property
    def amount(self) -> float:
        return self.work.size(self.work.is_paid) - self.usual.size(self.work.is_paid)

    def factors(self) -> Iterator[tuple[float, str]]:
        """How many times dearer each has made it, with its words."""
        now, usual = self.work, self.usual
        for factor, words in (
            ("turns", "turns"),
            ("calls_per_turn", "calls per turn"),
            ("prompt_tokens", "prompt size"),
        ):
            times = _ratio(now.factors[factor], usual.factors[factor])
            yield times, f"{times:.0f} times the usual {words}" if times < inf else words
        yield _ratio(_ratio(now.prompt_weight, now.prompt), _ratio(usual.prompt_weight, usual.prompt)), "lost cache"
        yield _ratio(_ratio(now.weight, now.prompt_weight), _ratio(usual.weight, usual.prompt_weight)), "longer answers"
        if now.is_paid:
            yield _ratio(_ratio(now.usd, now.weight), _ratio(usual.usd, usual.weight)), "a dearer model"

    @property
    def reason(self) -> str:
        ranked = sorted(self.factors(), key=lambda factor: -factor[0])[:_MOST_NAMED]
        return ", ".join(words for times, words in ranked if times >= min(_WORTH_NAMING, ranked[0][0]))

    def goes_on(self, timeline: Timeline, now: float) -> bool:
        """Too many turns are over when their pace is usual again, and dear turns when the latest are no longer dear."""
        work, usual, paid = self.work, self.usual, self.work.is_paid
        dearness = _ratio(work.size(paid) / work.counted_turns, usual.size(paid) / usual.counted_turns)
        if work.counted_turns / usual.counted_turns >= dearness:
            span = max(HOUR, 3 * (timeline[-1][0] - timeline[0][0]) / work.counted_turns)
            turns = sum(each.turns for start, each in timeline if start + SLOT > now - span)
            return turns > 1 + 1.5 * usual.counted_turns * span / DAY
        enough = 1 if self.place.startswith(JOB) else _LATEST_TURNS
        latest, since = Work(), inf
        for start, each in reversed(timeline):
            if latest.turns >= enough and latest.calls and start < since:
                break
            latest, since = total_work((latest, each)), start
        # Halfway between the usual turn and the dear one.
        limit = sqrt(work.size(paid) / work.counted_turns * usual.size(paid) / usual.counted_turns)
        return latest.size(paid) / latest.counted_turns > limit


def _ratio(part: float | None, whole: float | None) -> float:
    return (part or 0) / whole if whole else inf if part else 1.0


def excesses(window: UsageWindow, usual: Usual, share: float = 1) -> list[Excess]:
    """The places that together make the window unusual, the dearest first. `share` lowers every threshold."""
    for paid in (True, False):
        found = [
            Excess(place, work, usual.at(place).work)
            for place, work in window.by_place.items()
            if work.is_paid == paid and work.size(paid) >= share * _TIMES_A_BUSY_DAY * usual.at(place).busy(paid)
        ]
        # Work that has only moved from one place to another leaves the whole as it was.
        excess = min(sum(each.amount for each in found), window.whole.size(paid) - usual.whole.size(paid))
        if excess >= share * max(_LEAST_EXCESS, usual.whole.size(paid) / 2):
            return sorted(found, key=lambda each: -each.amount)
    return []
