"""What a destination has yet to be told, and the ledger once it has confirmed that."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from bridge.alerts.ledger import Entry, Ledger, Receipt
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
    due = []
    for entry in ledger.entries:
        if entry.ended_at:
            change = _end(entry)
        elif entry.is_firing and not entry.gone and not is_muted(entry.issue):
            change = _change(entry, now, alerts, quiet)
        else:
            continue
        if change:
            due.append(Notification(change, entry))
    return due


def rings(due: Sequence[Notification], now: float, settings: Settings) -> bool:
    return any(entry.is_critical and not change.is_an_end for change, entry in due) and not is_quiet(settings, now)


def reply_target(due: Sequence[Notification]) -> str | None:
    """A message can answer only one other: that of its first recovery, else of the first alert that it repeats."""
    recoveries_first = sorted(due, key=lambda each: not each.change.is_an_end)
    return next((entry.receipt.message_id for _, entry in recoveries_first if entry.receipt), None) or None


def confirmed(ledger: Ledger, due: Sequence[Notification], message_id: str, now: float, *, rang: bool) -> Ledger:
    """The ledger may have moved on while the message was under way."""
    sent = {each.entry.issue.key: each for each in due}
    entries = (
        _confirmed(entry, sent[entry.issue.key], Receipt(message_id, now, rang=rang))
        if entry.issue.key in sent
        else entry
        for entry in ledger.entries
    )
    return Ledger(tuple(entries))


def _end(entry: Entry) -> Change | None:
    if entry.unwatched_since and entry.unwatched_since == entry.ended_at:
        return Change.UNWATCHED
    if entry.receipt is None:
        return Change.MISSED
    # A recovery that was held up by an outage must still be true when it is sent.
    if entry.gone:
        return Change.RECOVERED
    return Change.UNWATCHED if entry.unwatched_since else None


def _change(entry: Entry, now: float, alerts: AlertSettings, quiet: bool) -> Change | None:
    receipt = entry.receipt
    if receipt is None or receipt.outdated:
        return Change.FLAPPING if entry.flapping else Change.BEGAN
    if entry.critical is None or not entry.critical.has_lasted(alerts.after, now):
        return None
    if not receipt.critical:
        return Change.WORSE
    if quiet:
        return None
    interval = min(alerts.remind_every * 2 ** min(receipt.reminders, 32), max(DAY, alerts.remind_every))
    last = max(receipt.at, entry.critical.since) if entry.flapping else receipt.at
    is_due = not receipt.rang or (now - last >= interval and not _rings_once(entry))
    return Change.REMINDER if is_due else None


def _rings_once(entry: Entry) -> bool:
    issue = entry.issue
    return issue.kind == "budget_exceeded" or (issue.kind, issue.reason) == ("gateway_down", "stopped")


def _confirmed(entry: Entry, sent: Notification, message: Receipt) -> Entry:
    if sent.change.is_an_end:
        return closed(entry) if entry.ended_at == sent.entry.ended_at else replace(entry, receipt=None)
    if entry.began_at is None:
        return entry
    if sent.change is Change.REMINDER and entry.receipt:
        reminders = entry.receipt.reminders + entry.receipt.rang
        return replace(entry, receipt=replace(entry.receipt, at=message.at, rang=True, reminders=reminders))
    began_again = entry.began_at != sent.entry.began_at
    return replace(entry, receipt=replace(message, critical=sent.entry.is_critical, outdated=began_again))
