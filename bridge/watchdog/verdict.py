"""The one-shot watchdog's judgement. It has no thresholds, reminders or recoveries: its timer sets the pace."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec

from bridge.alerts.ledger import Entry
from bridge.alerts.notifications import Change, Notification
from bridge.alerts.observation import Absence, Observation, advisory_sources
from bridge.alerts.step import IsMuted
from bridge.model.snapshot import OpenIssue, Profile, Snapshot
from bridge.screen.gaps import not_checked
from bridge.watchdog.memory import ExporterState
from exporter.base.store import Format
from exporter.model.issues import KINDS, Severity
from exporter.settings.schema import Settings
from exporter.sources import all_sources, gateway
from exporter.sources.limits.settings import LimitsSettings

_DEAD_GATEWAY = (gateway.DOWN.name, gateway.FROZEN.name, gateway.RESTART_LOOP.name)


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    issue: OpenIssue
    sent_to: tuple[str, ...] = ()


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
    of_sources = {**settings.exporter.of_sources, LimitsSettings: limits}
    narrow = replace(settings.exporter, disabled=disabled, required=required, of_sources=of_sources)
    return replace(settings, exporter=narrow)


def narrowed(snapshot: Snapshot, source: str | None, ledger: WatchdogLedger) -> Snapshot:
    """With only what is to be reported. An issue keeps its onset, which an exporter that stores nothing forgets."""
    onsets = {known.issue.key: known.issue.since for known in ledger.known}

    def is_reported(issue: OpenIssue) -> bool:
        in_scope = source in (None, issue.source) or (source == "kanban" and issue.kind in _DEAD_GATEWAY)
        return in_scope and issue.severity is not Severity.INFO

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
            is_dark = not gap.source or gap.source in required or (profile and profile.sources[gap.source].is_dark)
            matters = gap.source in ("", *sources_for(source)) if source else gap.source not in ignored
            if is_dark and matters:
                place = f"{installation.name}/{gap.profile}" if snapshot.is_fleet else gap.profile
                yield f"{gap.source or 'the folder'} of {place} ({gap.reason})"


def remembered(ledger: WatchdogLedger, observation: Observation, exporter_state: ExporterState) -> WatchdogLedger:
    """An issue that cannot be checked stays known, so that it is not new when its source answers again."""
    before = {known.issue.key: known for known in ledger.known}
    firing = {issue.key: issue for issue in observation.snapshot.issues}
    kept = (k for key, k in before.items() if key not in firing and observation.absence(k.issue) is Absence.UNKNOWN)
    seen = (Known(issue, before[key].sent_to if key in before else ()) for key, issue in firing.items())
    return WatchdogLedger((*seen, *kept), exporter_state)


def has_new(before: WatchdogLedger, after: WatchdogLedger) -> bool:
    return not {known.issue.key for known in after.known} <= {known.issue.key for known in before.known}


def unsent(ledger: WatchdogLedger, observation: Observation, destination: str, is_muted: IsMuted) -> list[Notification]:
    waiting = (observation.present.get(known.issue.key) for known in ledger.known if destination not in known.sent_to)
    return [
        Notification(Change.BEGAN, Entry(each.issue, each.consequences, began_at=each.issue.since))
        for each in waiting
        if each and not each.folded and not is_muted(each.issue)
    ]


def sent(ledger: WatchdogLedger, due: Collection[Notification], destination: str) -> WatchdogLedger:
    keys = {entry.issue.key for _, entry in due}
    known = (Known(k.issue, (*k.sent_to, destination)) if k.issue.key in keys else k for k in ledger.known)
    return WatchdogLedger(tuple(known), ledger.exporter_state)
