"""Folding consequences under their cause: a dead gateway is one event, not thirty overdue jobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bridge.model.measures import shares_gateway
from exporter.base.clock import MINUTE
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import KINDS, Severity
from exporter.screen.snapshot import Installation, OpenIssue
from exporter.sources import all_sources

_AT_ONCE = 2 * MINUTE
"""A cause can show this much later than what it causes."""


@dataclass(frozen=True)
class IssueGroup:
    issue: OpenIssue
    consequences: tuple[OpenIssue, ...] = ()

    @property
    def severity(self) -> Severity:
        critical = any(issue.severity is Severity.CRITICAL for issue in self.consequences)
        return Severity.CRITICAL if critical else self.issue.severity


def events_of(installation: Installation, *, with_questions: bool = False) -> list[IssueGroup]:
    """Its warnings and critical issues, causes first."""
    issues = [issue for issue in installation.issues if issue.is_fault or (with_questions and issue.is_announced)]
    # A profile with no live gateway of its own depends on the root's.
    independent = {
        profile.name
        for profile in installation.profiles
        if shares_gateway(profile.facts) is False and profile.name != DEFAULT_PROFILE
    }
    return fold(issues, independent)


def fold(issues: Sequence[OpenIssue], independent: set[str]) -> list[IssueGroup]:
    """Each issue goes under its deepest cause."""
    all_sources()  # which declare the kinds
    by_kind = defaultdict(list)
    for issue in issues:
        by_kind[issue.kind].append(issue)
    possible_causes = {cause for kind in KINDS.values() for cause in kind.under}
    ordered = sorted(issues, key=lambda issue: issue.kind not in possible_causes)

    def root(issue: OpenIssue) -> OpenIssue:
        causes = (each for kind in (KINDS[issue.kind].under if issue.kind in KINDS else ()) for each in by_kind[kind])
        cause = next((each for each in causes if _explains(each, issue, independent)), None)
        return root(cause) if cause else issue

    roots = {issue: root(issue) for issue in ordered}
    folded: dict[OpenIssue, list[OpenIssue]] = {issue: [] for issue in ordered if roots[issue] == issue}
    for issue in ordered:
        if issue not in folded:
            folded[roots[issue]].append(issue)
    return [IssueGroup(issue, tuple(consequences)) for issue, consequences in folded.items()]


def _explains(cause: OpenIssue, issue: OpenIssue, independent: set[str]) -> bool:
    if _came_first(issue, cause) or not KINDS[cause.kind].explains(cause, issue):
        return False
    through_root = cause.profile == DEFAULT_PROFILE and cause.source == "gateway" and not cause.subject
    return cause.profile == issue.profile or (
        through_root and issue.profile not in independent and issue.kind != "gateway_down"
    )


def _came_first(issue: OpenIssue, cause: OpenIssue) -> bool:
    """A kind that goes by an age dates from the last good moment, which is always before its cause."""
    return not KINDS[issue.kind].by_age and (issue.since or math.inf) + _AT_ONCE < (cause.since or 0)
