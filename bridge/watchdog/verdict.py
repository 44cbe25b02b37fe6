"""The one-shot watchdog's judgement. It has no thresholds, reminders or recoveries: its timer sets the pace."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec

from bridge.alerts.ledger import Entry
from bridge.alerts.mutes import Mutes
from bridge.alerts.notifications import Change, Notification
from bridge.alerts.routing import CRITICAL, Routed
from bridge.model.observation import Absence, Observation, advisory_sources
from bridge.screen.gaps import not_checked
from bridge.settings import Settings
from bridge.watchdog.memory import ExporterState
from exporter.base.store import Format
from exporter.model.issues import KINDS, Severity
from exporter.screen.snapshot import SOURCE_UNKNOWN, OpenIssue, Profile, Snapshot
from exporter.sources import all_sources
from exporter.sources.gateway.issues import GATEWAY_DOWN, GATEWAY_FROZEN, GATEWAY_RESTART_LOOP
from exporter.sources.limits.settings import LimitsSettings

_DEAD_GATEWAY = (GATEWAY_DOWN.name, GATEWAY_FROZEN.name, GATEWAY_RESTART_LOOP.name)


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    issue: OpenIssue
    sent_to: tuple[str, ...] = ()
    unlisted: int = 0
    refused_since: float | None = None
    """Since when the primary channel has not taken it."""


class WatchdogLedger(msgspec.Struct, frozen=True):
    known: tuple[Known, ...] = ()
    exporter_state: ExporterState = msgspec.field(default={}, name="carried")


WATCHDOG_FORMAT = Format("watchdog", 1, WatchdogLedger)


def sources_for(source: str) -> set[str]:
    """The gateway is Kanban's dispatcher."""
    return {source, "gateway"} if source == "kanban" else {source}


def reading_only(source: str | None, settings: Settings) -> Settings:
    """So that the embedded exporter asks no provider and waits for no source that will not be reported."""
    names = {each.name for each in all_sources()}
    wanted = sources_for(source) if source else {*settings.exporter.required, *(each.source for each in KINDS.values())}
    others = names - wanted
    disabled = tuple(sorted(others.union(settings.exporter.disabled)))
    required = tuple(name for name in settings.exporter.required if name not in others)
    # Only local limit sources raise issues.
    limits = settings.exporter.of(LimitsSettings)
    limits = limits if "limits" in required else replace(limits, providers=())
    added = {**settings.exporter.added, LimitsSettings: limits}
    narrow = replace(settings.exporter, disabled=disabled, required=required, added=added)
    return replace(settings, exporter=narrow)


def narrowed(snapshot: Snapshot, source: str | None, ledger: WatchdogLedger) -> Snapshot:
    """With only what is to be reported. An issue keeps its onset, which an exporter that stores nothing forgets."""
    onsets = {known.issue.key: known.issue.since for known in ledger.known}

    def is_reported(issue: OpenIssue) -> bool:
        in_scope = source in (None, issue.source) or (source == "kanban" and issue.kind in _DEAD_GATEWAY)
        return in_scope and issue.is_fault

    def narrow(profile: Profile) -> Profile:
        issues = (
            replace(each, since=onsets.get(each.key) or each.since) for each in profile.issues if is_reported(each)
        )
        return replace(profile, issues=tuple(issues))

    installations = (replace(each, profiles=tuple(map(narrow, each.profiles))) for each in snapshot.installations)
    return replace(snapshot, installations=tuple(installations))


def unreadable(snapshot: Snapshot, source: str | None, required: Collection[str]) -> Iterator[str]:
    """What could not be read, so that silence would be a false calm."""
    ignored = advisory_sources().difference(required)
    for installation in snapshot.installations:
        if installation.failure:
            yield f"{installation.name} ({installation.failure})"
        for gap in not_checked(installation):
            profile = installation.profile(gap.profile)
            is_unread = not gap.source or gap.source in required or (profile and profile.sources[gap.source].is_unread)
            matters = gap.source in ("", *sources_for(source)) if source else gap.source not in ignored
            if is_unread and matters:
                place = f"{installation.name}/{gap.profile}" if snapshot.is_fleet else gap.profile
                yield f"{gap.source or 'the folder'} of {place} ({gap.reason})"


def remembered(ledger: WatchdogLedger, observation: Observation, exporter_state: ExporterState) -> WatchdogLedger:
    """An issue that cannot be checked stays known, so that it is not new when its source answers again."""
    before = {known.issue.key: known for known in ledger.known}
    firing = {key: each for key, each in observation.present.items() if key.kind != SOURCE_UNKNOWN}
    kept = (k for key, k in before.items() if key not in firing and observation.absence(k.issue) is Absence.UNKNOWN)
    seen = (
        msgspec.structs.replace(known, issue=each.issue, unlisted=each.unlisted)
        if (known := before.get(key)) and each.unlisted <= known.unlisted
        else Known(each.issue, unlisted=each.unlisted)
        for key, each in firing.items()
    )
    return WatchdogLedger((*seen, *kept), exporter_state)


def has_new(before: WatchdogLedger, after: WatchdogLedger) -> bool:
    counts = {known.issue.key: known.unlisted for known in before.known}
    return any(known.unlisted > counts.get(known.issue.key, -1) for known in after.known)


def unsent(
    ledger: WatchdogLedger, observation: Observation, channel: Routed, mutes: Mutes, refused_before: float | None
) -> list[Notification]:
    """With `refused_before`, only what the primary channel has not taken since then."""

    def is_for_it(known: Known) -> bool:
        is_late = refused_before is None or (known.refused_since or math.inf) <= refused_before
        is_wanted = channel.when != CRITICAL or known.issue.severity is Severity.CRITICAL
        return is_late and is_wanted and channel.name not in known.sent_to

    waiting = (observation.present.get(known.issue.key) for known in ledger.known if is_for_it(known))
    return [
        Notification(
            Change.BEGAN, Entry(each.issue, each.consequences, began_at=each.issue.since, unlisted=each.unlisted)
        )
        for each in waiting
        if each and not each.folded and not mutes.covers(each.issue)
    ]


def sent(ledger: WatchdogLedger, due: Collection[Notification], channel: str) -> WatchdogLedger:
    keys = {entry.issue.key for _, entry in due}
    known = (
        msgspec.structs.replace(k, sent_to=(*k.sent_to, channel)) if k.issue.key in keys else k for k in ledger.known
    )
    return WatchdogLedger(tuple(known), ledger.exporter_state)


def refused(ledger: WatchdogLedger, due: Collection[Notification], now: float) -> WatchdogLedger:
    """`due` is all that the primary channel has still not taken."""
    keys = {entry.issue.key for _, entry in due}
    known = (
        msgspec.structs.replace(k, refused_since=min(k.refused_since or now, now) if k.issue.key in keys else None)
        for k in ledger.known
    )
    return WatchdogLedger(tuple(known), ledger.exporter_state)
