"""When an amount was spent: by day for budgets, and by minute and session for the last hour."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from exporter.base.clock import HOUR, MINUTE
from exporter.hermes.usage_table import Amount, total
from exporter.sources.usage.ledger import Burst, UsageLedger, add
from exporter.sources.usage.sessions import Session

_DAYS_KEPT = 70  # by number and not by age, so that a clock that is wrong for a while erases nothing


class TimeRange(NamedTuple):
    """An amount spent evenly from `start` to `end`, which may be the same instant."""

    start: float
    end: float
    amount: Amount

    def within(self, start: float, end: float) -> Amount | None:
        if self.end <= self.start:
            return self.amount if start <= self.end < end else None
        overlap = min(end, self.end) - max(start, self.start)
        return self.amount.times(overlap / (self.end - self.start)) if overlap > 0 else None


class Calendar:
    def __init__(self, now: float, zone: tzinfo | None) -> None:
        self.now = now
        self._zone = zone
        self.today = self.day(now)
        self.month_start = self._midnight(self.today.replace(day=1))
        self.today_start = self._midnight(self.today)
        self.yesterday_start = self._midnight(self.today - timedelta(days=1))
        self.minutes = range(int((now - HOUR) // MINUTE) + 1, int(now // MINUTE) + 1)
        """The last hour."""
        self.hour_start = self.minutes.start * MINUTE

    def days(self, start: float, end: float) -> Iterator[tuple[date, float, float]]:
        """Each day of this month that the stretch touches, with its bounds."""
        if end < self.month_start:
            return
        day = self.day(max(start, self.month_start))
        while (midnight := self._midnight(day)) <= end:
            yield day, midnight, self._midnight(day + timedelta(days=1))
            day += timedelta(days=1)

    def day(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, self._zone).date()

    def _midnight(self, day: date) -> float:
        return datetime.combine(day, time(), self._zone).timestamp()


def book(ledger: UsageLedger, calendar: Calendar, stretch: TimeRange, session: Session | None) -> None:
    """`session` may be `None` for a stretch that ended before the last hour."""
    for day, start, end in calendar.days(stretch.start, stretch.end):
        if part := stretch.within(start, end):
            add(ledger.days, day.isoformat(), part)
    if session and stretch.end >= calendar.hour_start:
        burst = ledger.bursts.setdefault(session.checksum, Burst(session.platform))
        for minute in range(max(calendar.minutes.start, int(stretch.start // MINUTE)), int(stretch.end // MINUTE) + 1):
            if part := stretch.within(minute * MINUTE, (minute + 1) * MINUTE):
                add(burst.by_minute, minute, part)


def forget_old(ledger: UsageLedger, calendar: Calendar) -> None:
    ledger.days = dict(sorted(ledger.days.items())[-_DAYS_KEPT:])
    for burst in ledger.bursts.values():
        burst.by_minute = {at: amount for at, amount in burst.by_minute.items() if at >= calendar.minutes.start}
    ledger.bursts = {session: burst for session, burst in ledger.bursts.items() if burst.by_minute}


def last_hour(ledger: UsageLedger, calendar: Calendar) -> list[tuple[str, Amount]]:
    """Each session's platform and amount."""
    return [
        (burst.platform, total(amount for minute, amount in burst.by_minute.items() if minute in calendar.minutes))
        for burst in ledger.bursts.values()
    ]


def by_period(ledger: UsageLedger, calendar: Calendar) -> dict[str, Amount]:
    today = calendar.today.isoformat()
    return {
        "hour": total(amount for _, amount in last_hour(ledger, calendar)),
        "today": ledger.days.get(today, Amount()),
        "month": total(amount for day, amount in ledger.days.items() if day[:7] == today[:7]),
        "stored": total(summary.amount for summary in ledger.summaries.values()),
    }
