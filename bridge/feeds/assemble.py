"""One installation out of its samples. They crossed a network, so nothing in them is taken on trust."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from itertools import chain
from typing import TypeVar

from exporter.base.clock import MINUTE
from exporter.hermes.fields import to_time
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model import verdicts
from exporter.model.issues import EXPORTER_DOWN, Health, Severity, chosen_severity
from exporter.model.metrics import METRICS, Metric
from exporter.model.verdicts import SCRAPE_TIME, SourceState
from exporter.screen.snapshot import Facts, Installation, OpenIssue, Profile, Row, Snapshot, SourceStatus, worst

E = TypeVar("E", bound=StrEnum)
RawSample = tuple[str, Mapping[str, str], float]
Part = tuple[tuple[str, str, tuple[Row, ...]], ...]
"""Rows, each group with its profile and its metric."""

NOT_OURS = "the answer is not from a Hermes exporter"
_OLDEST_USABLE = 10 * MINUTE
_LARGEST_VALUE = 1e30
_VERDICTS = [each for each in METRICS.values() if not each.source and each is not verdicts.SOURCE_DURATION]


def assemble(name: str, samples: Iterable[RawSample], now: float) -> Installation:
    return assemble_parts(name, [sorted_rows(samples)], now)


def sorted_rows(samples: Iterable[RawSample]) -> Part:
    grouped: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for metric, labels, value in samples:
        is_instant = metric.endswith(("_timestamp_seconds", "_time_seconds"))
        if metric.startswith("hermes_") and (to_time(value) if is_instant else abs(value) < _LARGEST_VALUE):
            grouped[labels.get("profile", ""), metric].append(Row(labels, value))
    # Prometheus answers in an order of its own, and the screen must not depend on the way here.
    return tuple((*key, tuple(sorted(rows, key=_label_order))) for key, rows in grouped.items())


def _label_order(row: Row) -> list[tuple[str, str]]:
    return sorted(item for item in row.labels.items() if item[1])


def assemble_parts(name: str, parts: Iterable[Part], now: float, before: Installation | None = None) -> Installation:
    """What is as it was `before` is taken over, and not worked out again."""
    grouped: defaultdict[str, dict[str, tuple[Row, ...]]] = defaultdict(dict)
    for profile, metric, rows in chain.from_iterable(parts):
        grouped[profile][metric] = grouped[profile].get(metric, ()) + rows
    own = Facts(grouped.pop("", {}))
    names = sorted(grouped, key=lambda profile: (profile != DEFAULT_PROFILE, profile))
    judged = [profile for profile in names if verdicts.HEALTH.name in grouped[profile]]
    scraped_at = own.value(SCRAPE_TIME)
    if not judged:
        return Installation(name, failure=NOT_OURS)
    if scraped_at is None:
        return Installation(name, failure="the answer was cut off")
    if now - scraped_at > _OLDEST_USABLE:
        return Installation(name, failure="its data is old, or its clock is behind")
    profiles = (_profile(name, each, Facts(grouped[each]), before.profile(each) if before else None) for each in judged)
    return Installation(name, tuple(profiles), own, scraped_at)


def snapshot_of(installations: Iterable[Installation], severities: Mapping[str, str], now: float) -> Snapshot:
    def rated(installation: Installation) -> Installation:
        severity = chosen_severity(severities, EXPORTER_DOWN.name, installation.name, EXPORTER_DOWN.severity)
        return replace(installation, failure_severity=severity)

    return Snapshot(tuple(rated(each) if each.failure else each for each in installations), now)


def _profile(instance: str, name: str, facts: Facts, before: Profile | None) -> Profile:
    if before and all(facts.rows(metric) == before.facts.rows(metric) for metric in _VERDICTS):
        return before if facts == before.facts else replace(before, facts=facts)
    worst_first = list(Severity).index
    issues = tuple(
        sorted(_issues(instance, name, facts), key=lambda each: (worst_first(each.severity), each.since or 0))
    )
    unlisted: Counter[tuple[str, Severity]] = Counter()
    for row in facts.rows(verdicts.OPEN_ISSUES):
        unlisted[row.label("kind"), _known(Severity.WARNING, row.label("severity"))] += int(row.value)
    unlisted -= Counter((issue.kind, issue.severity) for issue in issues)
    stated = _known(Health.UNKNOWN, facts.word(verdicts.HEALTH, "status"))
    health = worst([stated, *(Health(issue.severity) for issue in issues if issue.is_fault)])
    ignored = tuple(
        OpenIssue(instance, name, label("source"), label("kind"), Severity.WARNING, label("subject"), label("name"))
        for label in (row.label for row in facts.rows(verdicts.ISSUE_IGNORED))
    )
    return Profile(name, health, issues, unlisted, _sources(facts), facts, ignored)


def _issues(instance: str, profile: str, facts: Facts) -> Iterable[OpenIssue]:
    def by_issue(metric: Metric) -> dict[tuple[str, str], Row]:
        return {(row.label("kind"), row.label("subject")): row for row in facts.rows(metric)}

    infos, starts, last_seen = map(by_issue, (verdicts.ISSUE_INFO, verdicts.ISSUE_START, verdicts.ISSUE_LAST_SEEN))
    causes, updates = by_issue(verdicts.ISSUE_CAUSE), by_issue(verdicts.ISSUE_UPDATE)
    return (
        OpenIssue(
            instance,
            profile,
            source=row.label("source"),
            kind=key[0],
            severity=_known(Severity.WARNING, row.label("severity")),
            subject=key[1],
            name=infos[key].label("name") if key in infos else "",
            reason=infos[key].label("reason") if key in infos else "",
            since=starts[key].value if key in starts else None,
            last_seen=last_seen[key].value if key in last_seen else None,
            cause=causes[key].label("cause") if key in causes else "",
            provider=causes[key].label("provider") if key in causes else "",
            evidence=causes[key].label("evidence") if key in causes else "",
            updated_at=updates[key].value if key in updates else None,
        )
        for key, row in by_issue(verdicts.ISSUE).items()
        if row.value
    )


def _sources(facts: Facts) -> dict[str, SourceStatus]:
    gaps = facts.rows(verdicts.SOURCE_GAP)  # all that a fleet's query has of the sources
    reasons = {row.label("source"): row.label("reason") for row in (*gaps, *facts.rows(verdicts.SOURCE_REASON))}
    missing = facts.by(verdicts.SOURCE_MISSING, "source")
    current = [row for row in facts.rows(verdicts.SOURCE_STATE) if row.value] or gaps
    states = {row.label("source"): row.label("state") for row in current}
    return {
        source: SourceStatus(source, _known(SourceState.UNKNOWN, state), reasons.get(source, ""), source in missing)
        for source, state in states.items()
    }


def _known(fallback: E, word: str | None) -> E:
    """A newer exporter may use a word that we do not have."""
    try:
        return type(fallback)(word or "")
    except ValueError:
        return fallback
