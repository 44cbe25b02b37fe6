"""Issues that the owner has called normal, by the button that their kind declares. They are ignored for good."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import msgspec

from exporter.base.store import Format, Stored
from exporter.model.issues import Health
from exporter.model.verdicts import SOURCE_ADVISORY
from exporter.screen.snapshot import IssueKey, Profile, Snapshot, worst


class NormalIssues(msgspec.Struct):
    named: list[tuple[IssueKey, str]] = []

    @property
    def keys(self) -> set[IssueKey]:
        return {key for key, _ in self.named}


NORMAL_FORMAT = Format("normal", 1, NormalIssues)


def normal_issues(folder: Path, *, writable: bool = False) -> Stored[NormalIssues]:
    return Stored(folder / NORMAL_FORMAT.file_name(), NORMAL_FORMAT, writable=writable)


def without_normal(snapshot: Snapshot, normal: Collection[IssueKey]) -> Snapshot:
    """For exporters in other processes, which cannot be told."""
    if not normal or not any(issue.key in normal for issue in snapshot.issues):
        return snapshot
    installations = (
        replace(each, profiles=tuple(_without(profile, normal) for profile in each.profiles))
        for each in snapshot.installations
    )
    return replace(snapshot, installations=tuple(installations))


def _without(profile: Profile, normal: Collection[IssueKey]) -> Profile:
    ignored = [issue for issue in profile.issues if issue.key in normal]
    if not ignored:
        return profile
    issues = tuple(issue for issue in profile.issues if issue.key not in normal)
    advisory = profile.facts.by(SOURCE_ADVISORY, "source")
    is_blind = any(each.missing or (each.is_unread and each.name not in advisory) for each in profile.sources.values())
    standing = {issue.severity.value for issue in issues} | {severity.value for _, severity in profile.unlisted}
    faults = [health for health in Health if health.value in standing]
    health = worst([*faults, Health.UNKNOWN if is_blind else Health.HEALTHY])
    if not any(issue.is_fault for issue in ignored):
        health = profile.health
    return replace(profile, health=health, issues=issues, ignored=(*profile.ignored, *ignored))
