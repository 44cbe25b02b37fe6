"""When a scheduled report is due. Its times are those on the owner's wall clock, which no clock change repeats."""

from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple, Self

import msgspec

from bridge.settings import ReportSettings
from exporter.base.store import Format
from exporter.screen import humanize

_REMEMBERED = 8
_SET_BACK = timedelta(days=3)
"""A report from further ahead than this was sent under a wrong clock, and says nothing of those before it."""


class Schedule(NamedTuple):
    time: time
    weekday: int | None = None

    @classmethod
    def all_of(cls, settings: ReportSettings) -> list[Self]:
        daily = [cls(settings.daily)] if settings.daily is not None else []
        return daily + ([cls(settings.weekly.time, settings.weekly.weekday)] if settings.weekly else [])

    @property
    def name(self) -> str:
        return f"{'daily' if self.weekday is None else f'weekday {self.weekday}'} {self.time:%H:%M}"

    @property
    def step(self) -> timedelta:
        return timedelta(days=1 if self.weekday is None else 7)

    def latest(self, now: float, zone: tzinfo | None) -> datetime:
        """The last of its times up to `now`, with no zone."""
        today = humanize.local(now, zone).date()
        back = 0 if self.weekday is None else (today.weekday() - self.weekday) % 7
        slot = datetime.combine(today - timedelta(days=back), self.time)
        return slot if instant(slot, zone) <= now else slot - self.step


def instant(slot: datetime, zone: tzinfo | None) -> int:
    """A time that a clock change skips is an hour later; one that it repeats is the first of the two."""
    return int(slot.replace(tzinfo=zone).timestamp())


class SentReports(msgspec.Struct):
    by_schedule: dict[str, list[datetime]] = {}
    """The times of the last reports, oldest first. The first ever is the one before the schedule was set."""


SENT_REPORTS_FORMAT = Format("reports", 1, SentReports)


def due_since(sent: list[datetime], slot: datetime) -> datetime | None:
    """Where the report of `slot` begins, so that several missed make one; `None` if it is not to be sent."""
    if any(slot <= each <= slot + _SET_BACK for each in sent):
        return None
    return max((each for each in sent if each < slot), default=None)


def with_sent(sent: list[datetime], slot: datetime) -> list[datetime]:
    return [*(each for each in sent if each < slot), slot][-_REMEMBERED:]
