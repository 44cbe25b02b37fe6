"""Judging once: from what the sources found to health, issues and source states."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from exporter.collect.standing import Standing
from exporter.issues import Health, Issue, Severity, chosen_severity
from exporter.metrics import Sample, gauge
from exporter.settings.exporter import ExporterSettings
from exporter.source import Source, SourceState

LISTED_PER_KIND = 50

HEALTH = gauge("health", "1 for the current status: critical, warning, unknown or healthy.", "status")
ISSUE = gauge(
    "issue",
    f"1 while the issue stands; the {LISTED_PER_KIND} oldest of each kind are listed.",
    *("source", "kind", "severity", "subject"),
)
ISSUE_INFO = gauge(
    "issue_info", "An issue's display name and its cause in a word.", "kind", "subject", "name", "reason"
)
ISSUE_START = gauge("issue_start_timestamp_seconds", "When the issue began.", "kind", "subject")
ISSUE_LAST_SEEN = gauge(
    "issue_last_seen_timestamp_seconds", "When an issue that can no longer be checked was last seen.", "kind", "subject"
)
OPEN_ISSUES = gauge("open_issues", "How many issues stand, listed or not.", "source", "kind", "severity")
SOURCE_STATE = gauge(
    "source_state", "1 for the current state: ok, stale, unknown, unsupported or off.", "source", "state"
)
SOURCE_REASON = gauge("source_reason_info", "Why the source is not ok.", "source", "reason")
SOURCE_MISSING = gauge("source_missing", "1 for a source that is needed but that no profile has.", "source")
SOURCE_GAP = gauge(
    "source_gap_info",
    "A source that is unknown, stale or missing. A healthy installation has none, so it is cheap to ask of a fleet.",
    *("source", "state", "reason"),
)
SOURCE_DURATION = gauge("source_duration_seconds", "How long the source took to read.", "source")
PROFILE_READABLE = gauge("profile_readable", "Whether the profile's folder can be read.")

Standings = Mapping[str, Mapping[Source, Standing]]


def missing_sources(standings: Standings, settings: ExporterSettings) -> set[str]:
    """Needed sources that no profile has: one profile without a gateway or a backup of its own is normal."""
    states = defaultdict(set)
    for sources in standings.values():
        for source, standing in sources.items():
            states[source.name].add(standing.reading.state)
    return {name for name in ("gateway", *settings.required) if states[name] == {SourceState.UNSUPPORTED}}


def judge(sources: Mapping[Source, Standing], missing: set[str], settings: ExporterSettings) -> Iterator[Sample]:
    """The verdicts of one profile."""
    severities: set[Severity] = set()
    blind = False
    for source, standing in sources.items():
        reading = standing.reading
        issues = list(_with_chosen_severity(standing.issues, settings.severity))
        severities.update(issue.severity for issue in issues)
        blind |= source.name in missing or _is_blind(source, reading.state, settings)
        yield from _issue_samples(source.name, issues, standing)
        yield from SOURCE_STATE.one_of(reading.state, SourceState, source=source.name)
        if reading.state is not SourceState.OK:
            yield SOURCE_REASON(1, source=source.name, reason=reading.reason)
        if source.name in missing:
            yield SOURCE_MISSING(1, source=source.name)
        if source.name in missing or reading.state.is_dark:
            yield SOURCE_GAP(1, source=source.name, state=reading.state, reason=reading.reason)
        if reading.seconds is not None:
            yield SOURCE_DURATION(round(reading.seconds, 6), source=source.name)
    yield from HEALTH.one_of(_health(severities, blind), Health)


def _is_blind(source: Source, state: SourceState, settings: ExporterSettings) -> bool:
    counts = not source.advisory or source.name in settings.required
    return counts and state.is_dark


def _health(severities: set[Severity], blind: bool) -> Health:
    if Severity.CRITICAL in severities:
        return Health.CRITICAL
    if Severity.WARNING in severities:
        return Health.WARNING
    return Health.UNKNOWN if blind else Health.HEALTHY


def _with_chosen_severity(issues: Iterable[Issue], chosen: Mapping[str, str]) -> Iterator[Issue]:
    for issue in issues:
        if severity := chosen_severity(chosen, issue.kind, issue.subject, issue.severity):
            yield msgspec.structs.replace(issue, severity=severity)


def _issue_samples(source: str, issues: list[Issue], standing: Standing) -> Iterator[Sample]:
    for (kind, severity), count in Counter((issue.kind, issue.severity) for issue in issues).items():
        yield OPEN_ISSUES(count, source=source, kind=kind, severity=severity)
    listed: Counter[str] = Counter()
    for issue in sorted(issues, key=lambda issue: (issue.since or 0, issue.key)):
        listed[issue.kind] += 1
        if listed[issue.kind] > LISTED_PER_KIND:
            continue
        which = {"kind": issue.kind, "subject": issue.subject}
        yield ISSUE(1, source=source, severity=issue.severity, **which)
        yield ISSUE_INFO(1, name=issue.name, reason=issue.reason, **which)
        yield ISSUE_START(issue.since, **which)
        if issue.key in standing.kept:
            yield ISSUE_LAST_SEEN(standing.kept_from, **which)
