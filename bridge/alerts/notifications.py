"""What a channel has yet to be told, and the ledger once it has confirmed that."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from bridge.alerts.ledger import AlertLedger, Entry, Receipt
from bridge.alerts.mutes import Mutes
from bridge.alerts.step import closed
from bridge.alerts.targets import parse_target
from bridge.settings import AlertSettings, Settings
from exporter.base.clock import DAY, MINUTE
from exporter.screen import humanize

_STAYS_AFTER = 5 * MINUTE
"""A flapping issue that has been there this long without a break is announced again."""
_CAUSE_SETTLES_AFTER = MINUTE
"""A starting gateway clears the last one's files, so in its final moments every death looks like a SIGTERM."""


class Change(Enum):
    """In the order of a message."""

    BEGAN = auto()
    WORSE = auto()
    NEW_CAUSE = auto()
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
    return hours is not None and hours.covers(humanize.local(now, settings.timezone).time())


def notifications_due(ledger: AlertLedger, now: float, settings: Settings, mutes: Mutes) -> list[Notification]:
    quiet, alerts = is_quiet(settings, now), settings.bridge.alerts
    due = []
    for entry in ledger.entries:
        if entry.ended_at:
            change = _end(entry)
        elif entry.is_firing and not entry.gone and not mutes.covers(entry.issue):
            change = _change(entry, now, alerts, quiet)
        else:
            continue
        if change:
            due.append(Notification(change, entry))
    return due


def rings(due: Sequence[Notification], now: float, settings: Settings) -> bool:
    chosen = list(map(parse_target, settings.bridge.alerts.ring))
    firing = (entry for change, entry in due if not change.is_an_end)
    is_loud = any(entry.is_critical or any(each.covers(entry.issue) for each in chosen) for entry in firing)
    return is_loud and not is_quiet(settings, now)


def reply_target(due: Sequence[Notification]) -> str | None:
    """A message can answer only one other: that of its first recovery, else of the first alert that it repeats."""
    recoveries_first = sorted(due, key=lambda each: not each.change.is_an_end)
    return next((entry.receipt.message_id for _, entry in recoveries_first if entry.receipt), None) or None


def confirmed(
    ledger: AlertLedger, due: Sequence[Notification], message_id: str, now: float, *, rang: bool
) -> AlertLedger:
    """The ledger may have moved on while the message was under way."""
    sent, receipt = {each.entry.issue.key: each for each in due}, Receipt(message_id, now, rang=rang)
    entries = (
        _confirmed(replace(entry, due_since=None), sent[entry.issue.key], receipt) if entry.issue.key in sent else entry
        for entry in ledger.entries
    )
    return replace(ledger, entries=tuple(entries), waiting_since=None)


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
    is_critical = entry.critical is not None and entry.critical.has_lasted(alerts.after, now)
    if is_critical and not receipt.critical:
        return Change.WORSE
    if entry.unlisted > receipt.unlisted and entry.cause and entry.cause.has_lasted(alerts.after, now):
        return Change.BEGAN
    if (is_critical or entry.flapping) and _has_new_cause(entry, receipt, now, alerts.after):
        return Change.NEW_CAUSE
    if is_critical and not (quiet or entry.acknowledged) and _needs_reminder(entry, receipt, now, alerts.remind_every):
        return Change.REMINDER
    return None


def _has_new_cause(entry: Entry, receipt: Receipt, now: float, after: float) -> bool:
    if entry.cause is None or entry.seen is None or entry.issue.reason in ("", *receipt.reasons) or entry.is_planned:
        return False
    came_back_with_it = entry.cause.since == entry.seen.since
    return entry.cause.has_lasted(after if came_back_with_it else max(after, _CAUSE_SETTLES_AFTER), now)


def _needs_reminder(entry: Entry, receipt: Receipt, now: float, every: float) -> bool:
    if not receipt.rang:
        return True
    if entry.is_planned or entry.issue.kind == "budget_exceeded":
        return False
    last = max(receipt.at, entry.critical.since) if entry.flapping and entry.critical else receipt.at
    if entry.flapping and (last > receipt.at or not receipt.reminders):
        every = min(every, _STAYS_AFTER)
    return bool(now - last >= min(every * 2 ** min(receipt.reminders, 32), max(DAY, every)))


def _confirmed(entry: Entry, sent: Notification, receipt: Receipt) -> Entry:
    change, told, earlier = sent.change, sent.entry, entry.receipt
    if change.is_an_end:
        return closed(entry) if entry.ended_at == told.ended_at else replace(entry, receipt=None)
    if entry.began_at is None:
        return entry
    if change is Change.REMINDER and earlier:
        reminders = earlier.reminders + earlier.rang
        return replace(entry, receipt=replace(earlier, at=receipt.at, rang=True, reminders=reminders))
    if streak := {Change.WORSE: told.critical, Change.NEW_CAUSE: told.cause}.get(change):
        entry = replace(entry, changed_at=streak.since, acknowledged=False)
    reasons = (*(earlier.reasons if earlier and not earlier.outdated else ()), told.issue.reason)
    receipt = replace(receipt, critical=told.is_critical, reasons=tuple(dict.fromkeys(reasons)), unlisted=told.unlisted)
    return replace(entry, receipt=replace(receipt, outdated=entry.began_at != told.began_at))
