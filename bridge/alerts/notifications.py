"""What a destination has yet to be told, and the ledger once it has confirmed that."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from bridge.alerts.ledger import Entry, Ledger, Told
from bridge.alerts.step import IsMuted, closed
from exporter.base.clock import DAY
from exporter.settings.bridge.alerts import AlertSettings
from exporter.settings.schema import Settings


class Change(Enum):
    """In the order of a message."""

    BEGAN = auto()
    WORSE = auto()
    FLAPPING = auto()
    REMINDER = auto()
    RECOVERED = auto()
    MISSED = auto()
    """It came and went before it could be sent."""
    UNWATCHED = auto()

    @property
    def is_an_end(self) -> bool:
        return self in (Change.RECOVERED, Change.MISSED, Change.UNWATCHED)


class Notification(NamedTuple):
    change: Change
    entry: Entry


def is_quiet(settings: Settings, now: float) -> bool:
    hours = settings.bridge.alerts.quiet_hours
    return hours is not None and hours.covers(datetime.fromtimestamp(now, UTC).astimezone(settings.timezone).time())


def notifications_due(ledger: Ledger, now: float, settings: Settings, is_muted: IsMuted) -> list[Notification]:
    quiet, alerts = is_quiet(settings, now), settings.bridge.alerts
    news = []
    for entry in ledger.entries:
        if entry.ended_at:
            change = _end(entry)
        elif entry.stands and not entry.gone and not is_muted(entry.issue):
            change = _change(entry, now, alerts, quiet)
        else:
            continue
        if change:
            news.append(Notification(change, entry))
    return news


def rings(news: Sequence[Notification], now: float, settings: Settings) -> bool:
    return any(entry.is_critical and not change.is_an_end for change, entry in news) and not is_quiet(settings, now)


def reply_target(news: Sequence[Notification]) -> str | None:
    """A message can answer only one other: that of its first recovery, else of the first alert that it repeats."""
    recoveries_first = sorted(news, key=lambda each: not each.change.is_an_end)
    return next((entry.told.message_id for _, entry in recoveries_first if entry.told), None) or None


def confirmed(ledger: Ledger, news: Sequence[Notification], message_id: str, now: float, *, rang: bool) -> Ledger:
    """The ledger may have moved on while the message was under way."""
    sent = {each.entry.issue.key: each for each in news}
    entries = (
        _told(entry, sent[entry.issue.key], Told(message_id, now, rang=rang)) if entry.issue.key in sent else entry
        for entry in ledger.entries
    )
    return Ledger(tuple(entries))


def _end(entry: Entry) -> Change | None:
    if entry.unwatched_since and entry.unwatched_since == entry.ended_at:
        return Change.UNWATCHED
    if entry.told is None:
        return Change.MISSED
    # A recovery that was held up by an outage must still be true when it is sent.
    if entry.gone:
        return Change.RECOVERED
    return Change.UNWATCHED if entry.unwatched_since else None


def _change(entry: Entry, now: float, alerts: AlertSettings, quiet: bool) -> Change | None:
    told = entry.told
    if told is None or told.outdated:
        return Change.FLAPPING if entry.flapping else Change.BEGAN
    if entry.critical is None or not entry.critical.has_lasted(alerts.after, now):
        return None
    if not told.critical:
        return Change.WORSE
    if quiet:
        return None
    interval = min(alerts.remind_every * 2 ** min(told.reminders, 32), max(DAY, alerts.remind_every))
    last = max(told.at, entry.critical.since) if entry.flapping else told.at
    due = not told.rang or (now - last >= interval and not _rings_once(entry))
    return Change.REMINDER if due else None


def _rings_once(entry: Entry) -> bool:
    issue = entry.issue
    return issue.kind == "budget_exceeded" or (issue.kind, issue.reason) == ("gateway_down", "stopped")


def _told(entry: Entry, news: Notification, message: Told) -> Entry:
    if news.change.is_an_end:
        return closed(entry) if entry.ended_at == news.entry.ended_at else replace(entry, told=None)
    if entry.began_at is None:
        return entry
    if news.change is Change.REMINDER and entry.told:
        reminders = entry.told.reminders + entry.told.rang
        return replace(entry, told=replace(entry.told, at=message.at, rang=True, reminders=reminders))
    began_again = entry.began_at != news.entry.began_at
    return replace(entry, told=replace(message, critical=news.entry.is_critical, outdated=began_again))
