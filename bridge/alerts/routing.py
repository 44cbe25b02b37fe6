"""Which notifications a channel takes, and what a fallback is told of a primary that refuses every edit."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from msgspec.structs import replace

from bridge.alerts.ledger import AlertLedger, Entry, Outage
from bridge.alerts.notifications import Notification
from bridge.alerts.step import closed
from bridge.settings import AlertSettings, Settings
from exporter.model.issues import Health
from exporter.screen import humanize
from exporter.screen.document import Document, bracketed, line, name

ALWAYS, CRITICAL, FALLBACK = "always", "critical", "fallback"


class Routed(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def when(self) -> str: ...


R = TypeVar("R", bound=Routed)


def primary_of(channels: Sequence[R]) -> R | None:
    """The one that the fallbacks stand behind. Without it they take everything at once."""
    return next((each for each in channels if each.when == ALWAYS), None)


def routed(
    ledger: AlertLedger,
    due: Sequence[Notification],
    when: str,
    primary: AlertLedger | None,
    now: float,
    alerts: AlertSettings,
) -> tuple[AlertLedger, list[Notification]]:
    """The part of `due` that is for this channel, and the ledger that records it. `primary` is for a fallback."""
    if not (due or ledger.waiting_since or any(entry.ended_at or entry.due_since for entry in ledger.entries)):
        return ledger, []
    waiting = {entry.issue.key: entry.due_since for entry in (primary.entries if primary else ()) if entry.due_since}

    def takes(notification: Notification) -> bool:
        change, entry = notification
        if change.is_an_end and not entry.held:
            return True
        if primary:
            return entry.issue.key in waiting and now - waiting[entry.issue.key] >= alerts.fallback_after
        return not change.is_an_end and (when != CRITICAL or not entry.held or _is_critical(entry, now, alerts.after))

    taken = list(filter(takes, due))
    keys = {entry.issue.key for _, entry in taken}

    def recorded(entry: Entry) -> Entry:
        if entry.issue.key in keys:
            return replace(entry, held=False, due_since=min(entry.due_since or now, now))
        if entry.ended_at and entry.held and entry.issue.key not in waiting:
            return closed(entry)
        # Between the last sight of an issue and its recovery nothing is due, yet an unsent alert still waits.
        return replace(entry, due_since=None) if entry.due_since and not (entry.gone and not entry.receipt) else entry

    waiting_since = min(ledger.waiting_since or now, now) if taken else None
    return replace(ledger, entries=tuple(map(recorded, ledger.entries)), waiting_since=waiting_since), taken


def _is_critical(entry: Entry, now: float, after: float) -> bool:
    """From its start, or for as long as any other channel would ask of a warning that turns critical."""
    return entry.critical is not None and (entry.critical == entry.seen or entry.critical.has_lasted(after, now))


def with_edit(ledger: AlertLedger, failure: tuple[str, str] | None, now: float, alerts: AlertSettings) -> AlertLedger:
    """`failure` is a cause and its advice. Only a refusal makes an outage last: a stopped bridge has tried nothing."""
    since = min(ledger.outage.since, now) if ledger.outage else now
    return replace(ledger, outage=failure and Outage(since, *failure, now - since >= alerts.fallback_after))


def outage_notice(channel: str, outage: Outage | None, was_told: bool, settings: Settings) -> Document | None:
    if was_told and outage is None:
        return Document(
            (line("✅ ", name(channel), " works again. Alerts go there as before."),), health=Health.HEALTHY
        )
    if was_told or outage is None or not outage.has_lasted:
        return None
    lines = (
        line("📭 ", name(channel), " cannot be updated", bracketed(name(outage.cause.replace("_", " ")))),
        line(f"Since {humanize.moment(outage.since, settings.timezone)}. Alerts that it does not take come here."),
        line("→ ", outage.advice or "Run `hermes-bridge doctor`."),
    )
    return Document(lines, health=Health.WARNING)
