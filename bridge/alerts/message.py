"""One look's notifications as one message. Its first line is all that a phone's notification shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.alerts.ledger import Entry
from bridge.alerts.notifications import Change, Notification
from bridge.alerts.observation import SOURCE_UNKNOWN, Observation, count_unlisted
from bridge.alerts.step import FLAPPING_ENDS_AFTER
from bridge.model.snapshot import OpenIssue
from bridge.screen.describe import describe, hint, title
from bridge.screen.topic import View
from bridge.screen.topics import rank
from bridge.text import humanize
from bridge.text.document import BLANK, Document, Line, bracketed, joined, line, name
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import EXPORTER_DOWN, Health
from exporter.settings.schema import Settings
from exporter.sources import gateway

_ONE_BY_ONE = 3
"""More issues of one kind than this share a line."""
_NAMED = 5
_IN_FULL = 6
"""Kinds beyond this many go without their time and hint, so that each still gets its line."""
_PREFIXES = {
    Change.WORSE: "Now critical: ",
    Change.FLAPPING: "Flapping: ",
    Change.REMINDER: "Still: ",
    Change.RECOVERED: "✅ Resolved: ",
    Change.MISSED: "☑️ Came and went: ",
    Change.UNWATCHED: "⚪ No longer watched: ",
}
_FLAPPING = f"It keeps coming back. It counts as resolved after {humanize.duration(FLAPPING_ENDS_AFTER)} without it."


def alert_message(due: Sequence[Notification], observation: Observation, now: float, settings: Settings) -> Document:
    by_kind: defaultdict[tuple[Change, str], list[Entry]] = defaultdict(list)
    for change, entry in sorted(due, key=_order):
        by_kind[change, entry.issue.kind].append(entry)
    writer = _Writer(observation, now, settings)
    lines: list[Line] = []
    in_paragraphs = False
    for index, ((change, _), entries) in enumerate(by_kind.items()):
        in_full = index < _IN_FULL and not change.is_an_end
        if in_paragraphs:
            lines.append(BLANK)
        lines += writer.headings(change, entries)
        if in_full:
            lines += filter(None, writer.advice(change, entries))
        in_paragraphs = in_full
    return Document(tuple(lines), health=_health(due))


def _order(notification: Notification) -> tuple[object, ...]:
    change, entry = notification
    worst_first = (change.is_an_end, not entry.is_critical)
    return (*worst_first, change.value, not entry.consequences, rank(entry.issue.source), entry.issue.key)


def _health(due: Sequence[Notification]) -> Health:
    if firing := [entry for change, entry in due if not change.is_an_end]:
        return Health.CRITICAL if any(entry.is_critical for entry in firing) else Health.WARNING
    return Health.UNKNOWN if any(change is Change.UNWATCHED for change, _ in due) else Health.HEALTHY


class _Writer:
    def __init__(self, observation: Observation, now: float, settings: Settings) -> None:
        self._observation = observation
        self._now = now
        self._settings = settings
        self._is_fleet = observation.snapshot.is_fleet or settings.bridge.prometheus.url is not None

    def headings(self, change: Change, entries: Sequence[Entry]) -> Iterator[Line]:
        if len(entries) <= _ONE_BY_ONE:
            for entry in entries:
                what = self._describe(_as_shown(change, entry.issue), with_figures=not change.is_an_end)
                yield line(_prefix(change, entry), what, self._lasted(change, [entry]))
            return
        instances = {entry.issue.instance for entry in entries}
        group = _title(entries[0].issue.kind)
        if len(instances) > 1:
            group = line(group, f" ({len(instances):,} installations)")
            names = [line(name(instance)) for instance in sorted(instances)[:_NAMED]]
            more = len(instances) - len(names)
        else:
            group = line(group, f" ×{len(entries)}")
            issues = [entry.issue for entry in entries[:_NAMED]]
            names = [line(self._place(issue), name(issue.name or issue.subject)) for issue in issues]
            more = len(entries) - len(names)
        listed = line(joined(", ", names), f" and {more:,} more" if more else None)
        yield line(_prefix(change, entries[0]), group, ": ", listed, self._lasted(change, entries))

    def advice(self, change: Change, entries: Sequence[Entry]) -> Iterator[Line]:
        kind = entries[0].issue.kind
        if unlisted := self._unlisted(entries):
            yield line(f"… and {unlisted:,} more of this kind, which the exporter does not list")
        began_at = min(entry.began_at or self._now for entry in entries)
        yield line(f"Since {self._moment(began_at)} ({humanize.duration(self._now - began_at)})")
        caused = sum((Counter(entry.consequences) for entry in entries if entry.consequences), Counter[str]())
        if caused:
            kinds = (
                line(title(each), f" ×{count}" if count > 1 else None) for each, count in caused.most_common(_NAMED)
            )
            yield line("Because of it: ", joined(", ", (*kinds, "…" if len(caused) > _NAMED else None)))
        if change is Change.FLAPPING:
            yield line(_FLAPPING)
        yield line("→ ", "Run `hermes-bridge doctor`." if kind == SOURCE_UNKNOWN else hint(kind))

    def _describe(self, issue: OpenIssue, *, with_figures: bool) -> Line:
        if issue.kind == SOURCE_UNKNOWN:
            what = line(name(issue.subject.replace("_", " "))) if issue.subject else line("the whole profile")
            return line(self._place(issue), _title(issue.kind), ": ", what, bracketed(name(issue.reason)))
        found = self._observation.profile_of(issue) if with_figures else None
        view = View(*found, self._now, self._settings.timezone, self._settings.bridge.period) if found else None
        return line(self._place(issue), describe(issue, view))

    def _place(self, issue: OpenIssue) -> Line:
        if issue.kind == EXPORTER_DOWN.name:
            return BLANK  # its subject is the installation
        found = self._observation.profile_of(issue)
        names_profile = issue.profile != DEFAULT_PROFILE or (found and len(found[0].profiles) > 1)
        names_instance = self._is_fleet or issue.instance != self._observation.snapshot.installations[0].name
        place = joined(
            " · ", (name(issue.instance) if names_instance else None, name(issue.profile) if names_profile else None)
        )
        return line("[", place, "] ") if place else BLANK

    def _lasted(self, change: Change, entries: Sequence[Entry]) -> str | None:
        if change not in (Change.RECOVERED, Change.MISSED):
            return None
        began_at = min(entry.began_at or self._now for entry in entries)
        lasted = humanize.duration(max((entry.ended_at or 0) - (entry.began_at or 0) for entry in entries))
        start = f" from {self._moment(began_at)}" if change is Change.MISSED else ""
        return f" · lasted {'up to ' if len(entries) > 1 else ''}{lasted}{start}"

    def _unlisted(self, entries: Sequence[Entry]) -> int:
        one_per_profile = {(entry.issue.instance, entry.issue.profile): entry.issue for entry in entries}
        profiles = filter(None, map(self._observation.profile_of, one_per_profile.values()))
        return sum(count_unlisted(profile, entries[0].issue.kind) for _, profile in profiles)

    def _moment(self, time: float) -> str:
        return humanize.moment(time, self._settings.timezone)


def _as_shown(change: Change, issue: OpenIssue) -> OpenIssue:
    """A starting gateway clears the last one's files, so in its final moments every death looks like a SIGTERM."""
    return replace(issue, reason="") if change is Change.RECOVERED and issue.kind == gateway.DOWN.name else issue


def _prefix(change: Change, entry: Entry) -> Line:
    mark = "🔴 " if entry.is_critical else "⚪ " if entry.issue.kind == SOURCE_UNKNOWN else "🟡 "
    return line(None if change.is_an_end else mark, _PREFIXES.get(change))


def _title(kind: str) -> Line:
    return line("Not checked") if kind == SOURCE_UNKNOWN else title(kind)
