"""One look's effect on the ledger: what has begun, and what has ended."""

from collections import Counter

from msgspec.structs import replace

from bridge.alerts.ledger import AlertLedger, Entry, Streak
from bridge.alerts.mutes import Mutes
from bridge.model.observation import Absence, Observation, Present
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import Severity
from exporter.screen.snapshot import SOURCE_UNKNOWN, IssueKey

UNKNOWN_FOR = 15 * MINUTE
FLAPS, FLAP_WINDOW, FLAPPING_ENDS_AFTER = 3, HOUR, 30 * MINUTE
FORGOTTEN_AFTER = DAY
_WAVE = 10
_URGENT = "agent_waiting"
"""An approval can time out in a minute, and each one is a new question: no threshold, and no flapping."""


def step(ledger: AlertLedger, observation: Observation, now: float, after: float, mutes: Mutes) -> AlertLedger:
    before = {entry.issue.key: entry for entry in ledger.entries}
    entries = {key: _absent(before[key], observation, now, after) for key in before if key not in observation.present}
    for key, present in observation.present.items():
        entries[key] = _present(before.get(key) or Entry(present.issue), present, now)
    for key in _ready_to_fire({key: entries[key] for key in observation.present}, now, after):
        entries[key] = _fired(entries[key], now, mutes)
    tidied = (_tidied(entry, now) for entry in entries.values())
    return replace(ledger, entries=tuple(entry for entry in tidied if entry.began_at or entry.seen or entry.onsets))


def waits_for_nothing(ledger: AlertLedger, observation: Observation) -> bool:
    """Time alone would change no entry: each is still there, and has either fired or will never."""
    return all(
        entry.issue.key in observation.present and (entry.is_firing or not entry.seen) for entry in ledger.entries
    )


def with_acknowledgements(ledger: AlertLedger, mutes: Mutes, now: float) -> AlertLedger:
    times = dict(mutes.acknowledged)
    entries = (
        replace(entry, acknowledged=True) if entry.changed_at <= times.get(entry.issue.key, -1) <= now else entry
        for entry in ledger.entries
    )
    return replace(ledger, entries=tuple(entries)) if times else ledger


def _present(entry: Entry, present: Present, now: float) -> Entry:
    issue = present.issue
    # What is folded starts from nothing once its cause is gone: jobs are still overdue just after a restart.
    counts = issue.is_announced and (entry.is_firing or not present.folded)
    critical = issue.severity is Severity.CRITICAL and not present.folded
    same_cause = entry.cause if (entry.issue.reason, entry.unlisted) == (issue.reason, present.unlisted) else None
    if entry.receipt and not entry.receipt.reasons:  # from before they were stored
        entry = replace(entry, receipt=replace(entry.receipt, reasons=(entry.issue.reason,)))
    if entry.receipt and entry.receipt.unlisted > max(entry.unlisted, present.unlisted):
        entry = replace(entry, receipt=replace(entry.receipt, unlisted=present.unlisted))
    return replace(
        entry,
        issue=issue,
        consequences=present.consequences,
        folded=present.folded,
        seen=Streak.extended(entry.seen, now) if counts else None,
        critical=Streak.extended(entry.critical, now) if critical else None,
        cause=Streak.extended(same_cause, now) if counts and not present.folded else None,
        unlisted=present.unlisted,
        gone=None,
        unwatched_since=None,
    )


def _absent(entry: Entry, observation: Observation, now: float, after: float) -> Entry:
    absence = observation.absence(entry.issue)
    if absence is Absence.IGNORED:
        return Entry(entry.issue)
    gone = Streak.extended(entry.gone, now) if absence is Absence.GONE else None
    unwatched_since = min(entry.unwatched_since or now, now) if absence is Absence.UNWATCHED else None
    # A failed look does not undo what was seen, or an exporter that answers every other tick would hide every fault.
    seen = entry.seen if absence is Absence.UNKNOWN and not entry.is_firing else None
    entry = replace(entry, seen=seen, critical=None, cause=None, gone=gone, unwatched_since=unwatched_since)
    wait = 0 if entry.issue.kind == _URGENT else max(after, FLAPPING_ENDS_AFTER if entry.flapping else 0)
    if entry.is_firing and gone and gone.has_lasted(wait, now):
        return closed(entry) if entry.is_question else replace(entry, ended_at=gone.since)
    if entry.is_firing and unwatched_since and now - unwatched_since >= FORGOTTEN_AFTER:
        return closed(entry) if entry.is_question else replace(entry, ended_at=unwatched_since)
    return entry


def _ready_to_fire(entries: dict[IssueKey, Entry], now: float, after: float) -> list[IssueKey]:
    pending = {key: entry.seen for key, entry in entries.items() if entry.seen and not entry.is_firing}
    ready = {key for key, seen in pending.items() if _has_lasted(key.kind, seen, now, after)}
    # Prometheus spreads its scrapes, so one outage reaches us over two ticks. Its tail joins the same alert.
    ready_kinds = {key.kind for key in ready}
    affected = Counter(kind for kind, _ in {(key.kind, key.instance) for key in pending if key.kind in ready_kinds})
    return [key for key in pending if key in ready or affected[key.kind] >= _WAVE]


def _has_lasted(kind: str, seen: Streak, now: float, after: float) -> bool:
    return kind == _URGENT or seen.has_lasted(max(after, UNKNOWN_FOR if kind == SOURCE_UNKNOWN else 0), now)


def _fired(entry: Entry, now: float, mutes: Mutes) -> Entry:
    is_a_flap = not (entry.issue.kind == _URGENT or entry.is_planned or entry.is_question or mutes.covers(entry.issue))
    onsets = (*_recent(entry.onsets, now), now)[-FLAPS:] if is_a_flap else entry.onsets
    first_seen = entry.seen.since if entry.seen else now
    return replace(
        entry,
        began_at=min(entry.issue.since or first_seen, first_seen),
        ended_at=None,
        onsets=onsets,
        flapping=is_a_flap and len(onsets) >= FLAPS,
        changed_at=first_seen,
        acknowledged=False,
        held=entry.held or entry.began_at is None,
        receipt=replace(entry.receipt, outdated=True) if entry.receipt else None,
    )


def _tidied(entry: Entry, now: float) -> Entry:
    if entry.changed_at > now:  # the clock was set back
        entry = replace(entry, changed_at=now)
    if entry.receipt and entry.receipt.at > now:
        entry = replace(entry, receipt=replace(entry.receipt, at=now))
    return replace(entry, onsets=_recent(entry.onsets, now)) if entry.onsets else entry


def closed(entry: Entry) -> Entry:
    """With nothing left to say. It stays in the ledger while its onsets count towards flapping."""
    return replace(entry, began_at=None, ended_at=None, flapping=False, receipt=None, due_since=None)


def _recent(onsets: tuple[float, ...], now: float) -> tuple[float, ...]:
    return tuple(onset for onset in onsets if abs(now - onset) < FLAP_WINDOW)
