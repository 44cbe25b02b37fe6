"""What one snapshot says about each issue: that it is there, that it is gone, or nothing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from bridge.model.causes import IssueGroup, events_of
from bridge.model.measures import shares_gateway
from exporter.model.issues import EXPORTER_DOWN, SOURCE_CRASHED, Severity
from exporter.model.verdicts import SourceState
from exporter.screen.snapshot import PROMETHEUS, SOURCE_UNKNOWN, Installation, IssueKey, OpenIssue, Profile, Snapshot
from exporter.sources import all_sources

UNLISTED = "…"
"""The subject of the one issue that stands for those of a kind which the exporter only counts."""
_WHOLE_FEED = (PROMETHEUS, "bridge")
"""A feed that fails as a whole gives one failed installation of such a name, in place of all the others."""


class Present(NamedTuple):
    issue: OpenIssue
    consequences: dict[str, int]
    folded: bool = False
    unlisted: int = 0


class Absence(Enum):
    GONE = auto()
    UNKNOWN = auto()
    UNWATCHED = auto()
    IGNORED = auto()
    """It still stands, and the owner has set it to `ignore`."""


class Observation:
    def __init__(self, snapshot: Snapshot, required: Collection[str] = (), *, is_listed: bool = False) -> None:
        """`required` sources are announced when unread even if they are advisory."""
        self._left_out = Absence.IGNORED if is_listed else Absence.UNWATCHED
        """Where the owner lists the installations, one that is missing was removed on purpose."""
        self.snapshot = snapshot
        self._installations = {each.name: each for each in snapshot.installations}
        self._feed_failed = all(each.failure and each.name in _WHOLE_FEED for each in snapshot.installations)
        self.present = _all_present(snapshot, advisory_sources().difference(required))
        """The very same object for as long as the verdicts stay the same."""

    def profile_of(self, issue: OpenIssue) -> tuple[Installation, Profile] | None:
        installation = self._installations.get(issue.instance)
        profile = installation.profile(issue.profile) if installation else None
        return (installation, profile) if installation and profile else None

    def absence(self, issue: OpenIssue) -> Absence:
        """What it means that `issue` is not among those present."""
        installation = self._installations.get(issue.instance)
        if installation is None:
            if self._feed_failed:
                return Absence.UNKNOWN
            return Absence.GONE if issue.instance in _WHOLE_FEED and not issue.profile else self._left_out
        if installation.failure:
            return Absence.UNKNOWN
        if issue.kind == EXPORTER_DOWN.name:
            return Absence.GONE
        profile = installation.profile(issue.profile)
        if profile is None:
            return Absence.UNWATCHED
        if profile.ignores(issue):
            return Absence.IGNORED
        source = profile.sources.get(issue.source)
        if source is not None and source.state is SourceState.OFF:
            return Absence.UNWATCHED
        # A needed source that has vanished, as the gateway's files do with an unmounted home, is no recovery either.
        silent = source is not None and (source.is_unread or source.missing)
        hidden = silent or profile.is_unreadable or _may_be_unlisted(issue, profile)
        return Absence.UNKNOWN if hidden else Absence.GONE


@cache
def advisory_sources() -> frozenset[str]:
    return frozenset(source.name for source in all_sources() if source.advisory)


_last_present: dict[frozenset[str], tuple[object, Mapping[IssueKey, Present]]] = {}


def _all_present(snapshot: Snapshot, unannounced: frozenset[str]) -> Mapping[IssueKey, Present]:
    verdicts = [
        (each.name, each.failure, each.failure_severity, [_verdicts(profile) for profile in each.profiles])
        for each in snapshot.installations
    ]
    before, present = _last_present.get(unannounced, (None, {}))
    if verdicts != before:
        found = (each for installation in snapshot.installations for each in _present(installation, unannounced))
        present = {each.issue.key: each for each in found}
    _last_present[unannounced] = verdicts, present
    return present


def _verdicts(profile: Profile) -> object:
    """All that `_present` reads of a profile."""
    shares = shares_gateway(profile.facts) if profile.issues else None
    return profile.name, profile.issues, profile.unlisted, profile.sources, profile.is_unreadable, shares


def _present(installation: Installation, unannounced: Collection[str]) -> Iterator[Present]:
    if issues := installation.issues:
        notes = [issue for issue in issues if not issue.is_fault]
        has_question = any(issue.is_announced for issue in notes)
        unexplained = {each.issue for each in events_of(installation, with_questions=True)} if has_question else ()
        yield from (Present(issue, {}, folded=issue.is_announced and issue not in unexplained) for issue in notes)
        events = events_of(installation)
        yield from _unlisted(installation, events)
        for event in events:
            raised = event.severity is not event.issue.severity
            cause = replace(event.issue, severity=event.severity) if raised else event.issue
            yield Present(cause, _consequences(event, installation))
            yield from (Present(issue, {}, folded=True) for issue in event.consequences)
    for profile in installation.profiles:
        for source, reason in _unknown_sources(profile, unannounced):
            place, name = (installation.name, profile.name, source), source.replace("_", " ") or "the whole profile"
            yield Present(OpenIssue(*place, SOURCE_UNKNOWN, Severity.WARNING, source, name, reason), {})


def _unlisted(installation: Installation, events: Collection[IssueGroup]) -> Iterator[Present]:
    for profile in installation.profiles:
        for kind in {kind for kind, severity in profile.unlisted if severity is not Severity.INFO}:
            if listed := next((issue for issue in profile.issues if issue.kind == kind), None):
                severity = Severity.CRITICAL if (kind, Severity.CRITICAL) in profile.unlisted else Severity.WARNING
                issue = OpenIssue(listed.instance, listed.profile, listed.source, kind, severity, UNLISTED)
                is_own_event = any((each.issue.profile, each.issue.kind) == (profile.name, kind) for each in events)
                folded = listed.is_fault and not is_own_event
                yield Present(issue, {}, folded, profile.unlisted_faults(kind))


def _consequences(event: IssueGroup, installation: Installation) -> dict[str, int]:
    if not event.consequences:
        return {}
    counts = Counter(issue.kind for issue in event.consequences)
    for name, kind in {(issue.profile, issue.kind) for issue in event.consequences}:
        if profile := installation.profile(name):
            counts[kind] += profile.unlisted_faults(kind)
    return dict(counts)


def _unknown_sources(profile: Profile, unannounced: Collection[str]) -> Iterator[tuple[str, str]]:
    unknown = [source for source in profile.sources.values() if source.state is SourceState.UNKNOWN]
    if profile.is_unreadable:
        yield "", unknown[0].reason if unknown else "unreadable"
    elif unknown:
        crashed = {issue.source for issue in profile.issues_of(SOURCE_CRASHED)}
        yield from ((each.name, each.reason) for each in unknown if each.name not in {*unannounced, *crashed})


def _may_be_unlisted(issue: OpenIssue, profile: Profile) -> bool:
    """The exporter lists the oldest of a kind, so one that is older than the last of those is truly gone."""
    if issue.subject == UNLISTED or not any(
        kind == issue.kind and count for (kind, _), count in profile.unlisted.items()
    ):
        return False
    last_listed = max((each.since or 0 for each in profile.issues if each.kind == issue.kind), default=0)
    return issue.since is None or issue.since >= last_listed
