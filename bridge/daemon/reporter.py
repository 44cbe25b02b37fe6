"""Sending the daily and weekly report, once to each channel."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple, Self

import msgspec

from bridge.alerts.routing import ALWAYS, FALLBACK, primary_of
from bridge.channels.channel import Channel
from bridge.channels.interface import Confirmed
from bridge.history.reading import NoHistory
from bridge.host.spare_space import save_with_spare_space
from bridge.settings import ReportSettings, Settings
from exporter.base.clock import HOUR, MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format
from exporter.screen import humanize
from exporter.screen.document import Document

log = logging.getLogger(__name__)

_CHECK_EVERY = 30.0
_TO_FINISH_A_SEND = 2.0
_FRESH_FOR = 10 * MINUTE
_HISTORY_AWAITED = HOUR
"""Prometheus may be starting too. After this long, the owner is told that there is no report."""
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


def taking_reports(channels: Sequence[Channel]) -> list[Channel]:
    """Those that get every alert. A fallback does so when it has nothing to stand in for."""
    wanted = ALWAYS if primary_of(channels) else FALLBACK
    return [each for each in channels if each.when == wanted]


class ReportSender:
    def __init__(self, settings: Settings, state: StateFolder, channels: Sequence[Channel], clock: Clock) -> None:
        self._schedules = Schedule.all_of(settings.bridge.report)
        if self._schedules and not settings.bridge.history.enabled:
            raise SetupError("`bridge.report` needs history; remove it, or set `bridge.history.enabled` to true")
        self._settings = settings
        self._clock = clock
        # With a back-off of their own, so that a report that is refused delays no alert.
        self.channels = [
            Channel(each.name, each.receiver, None, clock, settings.bridge.period) for each in taking_reports(channels)
        ]
        self._sent = {each.name: state.stored(SENT_REPORTS_FORMAT, each.key.lower()) for each in channels}
        self._making = asyncio.Lock()
        self._made: dict[tuple[int, int], tuple[float, Document]] = {}

    async def run(self) -> None:
        """Each channel at its own pace, so that one that hangs holds up no other."""

        async def serve(channel: Channel) -> None:
            while True:
                # First, so that a bridge that has just started has looked before it reports.
                await asyncio.sleep(min(self._settings.bridge.period, _CHECK_EVERY))
                await self._send_due(channel)

        await asyncio.gather(*map(serve, self.channels))

    async def send_due(self) -> None:
        await asyncio.gather(*map(self._send_due, self.channels))

    async def _send_due(self, channel: Channel) -> None:
        stored, zone = self._sent[channel.name], self._settings.timezone
        slots = {each.name: each.latest(self._clock.now(), zone) for each in self._schedules}
        if slots.keys() != stored.value.by_schedule.keys():
            # A schedule that is new owes nothing yet.
            stored.value.by_schedule = {name: stored.value.by_schedule.get(name, [at]) for name, at in slots.items()}
            save_with_spare_space(stored)
        for name, slot in slots.items():
            since = due_since(stored.value.by_schedule[name], slot)
            if since and (report := await self._report(since, slot)):
                sending = asyncio.create_task(self._send(channel, report, name, slot))
                try:
                    await asyncio.shield(sending)
                finally:
                    # A stop between the sending and its record would make the next start send it again.
                    await asyncio.wait([sending], timeout=_TO_FINISH_A_SEND)

    async def _send(self, channel: Channel, report: Document, schedule: str, slot: datetime) -> None:
        if isinstance(await channel.alert(report, ring=False), Confirmed):
            stored = self._sent[channel.name]
            stored.value.by_schedule[schedule] = with_sent(stored.value.by_schedule[schedule], slot)
            save_with_spare_space(stored)
            log.info("%s confirmed the report", channel.name)

    async def _report(self, since: datetime, slot: datetime) -> Document | None:
        """It is kept for a while, for the other channels and for another try."""
        from bridge.reports.documents import make_report, no_history  # half a megabyte that many never need

        start, end = (instant(each, self._settings.timezone) for each in (since, slot))
        async with self._making:
            now = self._clock.now()
            self._made = {key: made for key, made in self._made.items() if abs(now - made[0]) < _FRESH_FOR}
            if (start, end) not in self._made:
                try:
                    report = await asyncio.to_thread(make_report, self._settings, start, end, now, chart=True)
                    self._made[start, end] = now, report.document
                except NoHistory as error:
                    return no_history(error) if now - end > _HISTORY_AWAITED else None
            return self._made[start, end][1]
