"""Judging once: from what the sources found to health, issues and source states."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import msgspec

from exporter.collect.active_issues import SourceResult
from exporter.model.exposition import Batch, batched
from exporter.model.issues import KINDS, Health, Issue, Severity, chosen_severity, is_called, nearest_name
from exporter.model.metrics import Sample
from exporter.model.verdicts import (
    HEALTH,
    ISSUE,
    ISSUE_CAUSE,
    ISSUE_IGNORED,
    ISSUE_INFO,
    ISSUE_LAST_SEEN,
    ISSUE_START,
    ISSUE_UPDATE,
    LISTED_PER_KIND,
    OPEN_ISSUES,
    SOURCE_ADVISORY,
    SOURCE_DURATION,
    SOURCE_GAP,
    SOURCE_MISSING,
    SOURCE_REASON,
    SOURCE_STATE,
    SourceState,
)
from exporter.sdk.source import Source
from exporter.settings.schema import ExporterSettings

Results = Mapping[str, Mapping[Source, SourceResult]]


def missing_sources(results: Results, settings: ExporterSettings) -> set[str]:
    """Needed sources that no profile has: one profile without a gateway or a backup of its own is normal."""
    states = defaultdict(set)
    for sources in results.values():
        for source, result in sources.items():
            states[source.name].add(result.reading.state)
    return {name for name in ("gateway", *settings.required) if states[name] == {SourceState.UNSUPPORTED}}


class Verdict(NamedTuple):
    """Of one source in one profile."""

    health: Health
    batch: Batch


def judge(profile: str, source: Source, result: SourceResult, is_missing: bool, settings: ExporterSettings) -> Verdict:
    issues, ignored = _with_chosen_severity(result.issues, settings.severity, profile)
    reading, name = result.reading, source.name
    advisory = source.advisory and name not in settings.required
    samples = [
        *(ISSUE_IGNORED(1, source=name, kind=it.kind, subject=it.subject, name=it.name) for it in _listed(ignored)),
        SOURCE_ADVISORY(advisory or None, source=name),
        *_issue_samples(name, issues, result),
        *_state_samples(name, reading.state),
    ]
    if reading.state is not SourceState.OK:
        samples.append(SOURCE_REASON(1, source=name, reason=reading.reason))
    if is_missing:
        samples.append(SOURCE_MISSING(1, source=name))
    if is_missing or reading.state.is_unread:
        samples.append(SOURCE_GAP(1, source=name, state=reading.state, reason=reading.reason))
    if reading.seconds is not None:
        samples.append(SOURCE_DURATION(round(reading.seconds, 6), source=name))
    blind = is_missing or reading.is_pending or (reading.state.is_unread and not advisory)
    return Verdict(_health({issue.severity for issue in issues}, blind), batched(samples))


def overall(verdicts: Sequence[Verdict]) -> Iterator[Sample]:
    healths = {verdict.health for verdict in verdicts}
    return HEALTH.one_of(next((health for health in Health if health in healths), Health.HEALTHY), Health)


@cache
def _state_samples(source: str, state: SourceState) -> tuple[Sample, ...]:
    return tuple(SOURCE_STATE.one_of(state, SourceState, source=source))


def _health(severities: set[Severity], blind: bool) -> Health:
    if Severity.CRITICAL in severities:
        return Health.CRITICAL
    if Severity.WARNING in severities:
        return Health.WARNING
    return Health.UNKNOWN if blind else Health.HEALTHY


def _with_chosen_severity(
    issues: list[Issue], chosen: Mapping[str, str], profile: str
) -> tuple[list[Issue], list[Issue]]:
    """Those that count, and those that are ignored."""
    counting, ignored = [], []
    for issue in issues:
        if severity := chosen_severity(chosen, issue.kind, issue.subject, issue.severity, issue.name, profile):
            counting.append(issue if severity is issue.severity else msgspec.structs.replace(issue, severity=severity))
        else:
            ignored.append(issue)
    return counting, ignored


def unmatched_severities(results: Results, chosen: Mapping[str, str]) -> Iterator[str]:
    """The keys of `severity` whose subject its source knows nothing of, each with the nearest that it does know."""
    for key in chosen:
        kind, _, typed = key.partition(":")
        own = [
            result for each in results.values() for source, result in each.items() if source.name == KINDS[kind].source
        ]
        states = {result.reading.state for result in own}
        if not typed or SourceState.OK not in states or SourceState.UNKNOWN in states:
            continue
        known = {*results, *re.findall("`(.*?)`", KINDS[kind].subject)}
        known.update(word for result in own for issue in result.issues for word in (issue.subject, issue.name))
        known.update(word for result in own for sample in result.reading.samples for word in sample.labels)
        if not is_called(typed, *known):
            close = nearest_name(typed, known)
            yield f"{key} (nearest: {close})" if close else key


def _listed(issues: list[Issue]) -> Iterator[Issue]:
    listed: Counter[str] = Counter()
    for issue in sorted(issues, key=lambda issue: (issue.since or 0, issue.key)):
        listed[issue.kind] += 1
        if listed[issue.kind] <= LISTED_PER_KIND:
            yield issue


def _issue_samples(source: str, issues: list[Issue], result: SourceResult) -> Iterator[Sample]:
    for (kind, severity), count in Counter((issue.kind, issue.severity) for issue in issues).items():
        yield OPEN_ISSUES(count, source=source, kind=kind, severity=severity)
    for issue in _listed(issues):
        which = {"kind": issue.kind, "subject": issue.subject}
        yield ISSUE(1, source=source, severity=issue.severity, **which)
        yield ISSUE_INFO(1, name=issue.name, reason=issue.reason, **which)
        if why := issue.diagnosis:
            yield ISSUE_CAUSE(1, cause=why.cause, provider=why.provider, evidence=why.evidence, **which)
            yield ISSUE_UPDATE(why.updated_at, **which)
        yield ISSUE_START(issue.since, **which)
        if issue.key in result.kept:
            yield ISSUE_LAST_SEEN(result.kept_from, **which)
