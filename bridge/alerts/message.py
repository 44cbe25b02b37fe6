"""One look's notifications as one message. Its first line is all that a phone's notification shows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from bridge.alerts.ledger import Entry
from bridge.alerts.notifications import Change, Notification
from bridge.alerts.step import FLAPPING_ENDS_AFTER
from bridge.model.observation import Observation
from bridge.screen.describe import advice, case_of, describe, good_news, question, title, with_subject
from bridge.screen.diagnosis import cause_sentence
from bridge.screen.topics import rank
from bridge.settings import Settings
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import EXPORTER_DOWN, Health
from exporter.model.verdicts import LISTED_PER_KIND
from exporter.screen import humanize
from exporter.screen.document import BLANK, Document, Line, first_of, joined, line, name, tagged
from exporter.screen.snapshot import SOURCE_UNKNOWN, OpenIssue
from exporter.screen.topic import View, guarded

Precedents = Callable[[OpenIssue], Iterable[Line]]
"""What is known of earlier issues like this one."""

_ONE_BY_ONE = 3
"""More issues of one kind than this share a line."""
_NAMED = 5
_IN_FULL = 6
"""Kinds beyond this many go without their time and hint, so that each still gets its line."""
_PREFIXES = {
    Change.WORSE: "Now critical: ",
    Change.NEW_CAUSE: "New cause: ",
    Change.FLAPPING: "Flapping: ",
    Change.REMINDER: "Still: ",
    Change.RECOVERED: "✅ Resolved: ",
    Change.MISSED: "☑️ Came and went: ",
    Change.UNWATCHED: "⚪ No longer watched: ",
}
_FLAPPING = f"It keeps coming back. It counts as resolved after {humanize.duration(FLAPPING_ENDS_AFTER)} without it."
_UNNAMED = (
    f"Start with the {LISTED_PER_KIND} that are named: so many often share a cause. As one ends, the next is named."
)


def alert_message(
    due: Sequence[Notification],
    observation: Observation,
    now: float,
    settings: Settings,
    history: Precedents | None = None,
) -> Document:
    writer = _AlertWriter(observation, now, settings, history)
    groups: defaultdict[tuple[object, ...], list[Notification]] = defaultdict(list)
    for each in sorted(due, key=_order):
        apart = _may_have_moved_up(each.entry, observation) if each.change.is_an_end else case_of(each.entry.issue)
        groups[each.change, each.entry.issue.kind, apart, writer.relief(*each)].append(each)
    lines: list[Line] = []
    in_paragraphs = False
    for index, group in enumerate(groups.values()):
        change, entries = group[0].change, [each.entry for each in group]
        in_full = index < _IN_FULL and not change.is_an_end
        if in_paragraphs:
            lines.append(BLANK)
        lines += writer.headings(change, entries)
        if in_full:
            lines += filter(None, writer.advice(change, entries))
        in_paragraphs = in_full
    return Document(tuple(lines), health=_health(due))


def _may_have_moved_up(entry: Entry, observation: Observation) -> bool:
    """Unlisted issues also "end" by moving up into the list, and then they are no recoveries."""
    found = observation.profile_of(entry.issue) if entry.unlisted else None
    return found is not None and any(issue.kind == entry.issue.kind for issue in found[1].issues)


def _order(notification: Notification) -> tuple[object, ...]:
    change, entry = notification
    worst_first = (change.is_an_end, not entry.is_critical)
    return (
        *worst_first,
        change.value,
        not entry.consequences,
        rank(entry.issue.source),
        entry.unlisted,
        entry.issue.key,
    )


def _health(due: Sequence[Notification]) -> Health:
    if all(entry.is_question for _, entry in due):
        return Health.UNKNOWN
    if firing := [entry for change, entry in due if not change.is_an_end]:
        return Health.CRITICAL if any(entry.is_critical for entry in firing) else Health.WARNING
    return Health.UNKNOWN if any(change is Change.UNWATCHED for change, _ in due) else Health.HEALTHY


class _AlertWriter:
    def __init__(self, observation: Observation, now: float, settings: Settings, history: Precedents | None) -> None:
        self._observation = observation
        self._now = now
        self._settings = settings
        self._history = history
        self._is_fleet = observation.snapshot.is_fleet or settings.bridge.prometheus.url is not None

    def relief(self, change: Change, entry: Entry) -> Line:
        view = None if entry.unlisted else self._view(entry.issue)
        return good_news(entry.issue, view) if change is Change.RECOVERED else BLANK

    def headings(self, change: Change, entries: Sequence[Entry]) -> Iterator[Line]:
        first = entries[0]
        relief = BLANK if first.unlisted else self.relief(change, first)
        if len(entries) <= _ONE_BY_ONE:
            for entry in entries:
                if entry.unlisted and change is Change.RECOVERED:
                    yield line("✅ ", self._place(entry.issue), "None is left unnamed: ", title(entry.issue.kind))
                    continue
                what = with_subject(relief, entry.issue) if relief else self._describe(change, entry)
                lasted = self._lasted(change, [entry], relief)
                yield line(_prefix(change, entry, relief), self._place(entry.issue), what, lasted)
            return
        instances = sorted({entry.issue.instance for entry in entries})
        if len(instances) > 1:
            total, count = len(instances), f" ({len(instances):,} installations)"
            names = [line(name(instance)) for instance in instances[:_NAMED]]
        else:
            total = sum(entry.unlisted or 1 for entry in entries)
            count, issues = f" ×{total:,}", [entry.issue for entry in entries if not entry.unlisted]
            names = [line(self._place(issue), name(issue.name or issue.subject)) for issue in issues[:_NAMED]]
        what = relief or line(None if change.is_an_end else case_of(first.issue).title) or title(first.issue.kind)
        listed = line(joined(", ", names), f" and {total - len(names):,} more" if total > len(names) else None)
        yield line(_prefix(change, first, relief), what, count, ": ", listed, self._lasted(change, entries, relief))

    def advice(self, change: Change, entries: Sequence[Entry]) -> Iterator[Line]:
        issue = entries[0].issue
        began_at = min(entry.began_at or self._now for entry in entries)
        if change is Change.NEW_CAUSE:
            began_at = min(entry.cause.since if entry.cause else began_at for entry in entries)
        if entries[0].is_question:
            yield line("→ ", self._hint(entries[0]))
            return
        yield from dict.fromkeys(cause_sentence(each.issue, self._view(each.issue)) for each in entries[:_ONE_BY_ONE])
        yield line(f"Since {self._moment(began_at)} ({humanize.duration(self._now - began_at)})")
        if self._history and len(entries) == 1 and change is not Change.REMINDER and not entries[0].is_planned:
            yield from guarded(self._history, issue)
        caused = sum((Counter(entry.consequences) for entry in entries if entry.consequences), Counter[str]())
        if caused:
            kinds = [line(title(kind), f" ×{n}" if n > 1 else None) for kind, n in caused.most_common()]
            yield line("Because of it: ", first_of(kinds, _NAMED))
        if change is Change.FLAPPING:
            yield line(_FLAPPING)
        hint, *others = (self._hint(entry) for entry in entries[:_NAMED])
        whose = line(self._place(issue), name(issue.name or issue.subject)) if set(others) - {hint} else BLANK
        yield line("→ ", line("For ", whose, ": ") if whose else None, hint)

    def _describe(self, change: Change, entry: Entry) -> Line:
        if entry.unlisted:
            listed = (
                "those that could not be listed" if change.is_an_end else f"{entry.unlisted:,} more than can be listed"
            )
            return line(title(entry.issue.kind), ": ", listed)
        if entry.is_question and (asked := question(entry.issue, self._view(entry.issue))):
            return asked
        if change is Change.RECOVERED:  # its last reason may not be the one that the alert gave
            return describe(replace(entry.issue, reason=""))
        return describe(entry.issue, None if change.is_an_end else self._view(entry.issue))

    def _hint(self, entry: Entry) -> Line:
        return line(_UNNAMED) if entry.unlisted else advice(entry.issue, self._view(entry.issue))

    def _view(self, issue: OpenIssue) -> View | None:
        found = self._observation.profile_of(issue)
        return View(*found, self._now, self._settings.timezone, self._settings.bridge.period) if found else None

    def _place(self, issue: OpenIssue) -> Line:
        if issue.kind == EXPORTER_DOWN.name:
            return BLANK  # its subject is the installation
        found = self._observation.profile_of(issue)
        names_profile = issue.profile != DEFAULT_PROFILE or (found and len(found[0].profiles) > 1)
        names_instance = self._is_fleet or issue.instance != self._observation.snapshot.installations[0].name
        return tagged(name(issue.instance) if names_instance else None, name(issue.profile) if names_profile else None)

    def _lasted(self, change: Change, entries: Sequence[Entry], relief: Line) -> str | None:
        if change not in (Change.RECOVERED, Change.MISSED):
            return None
        began_at = min(entry.began_at or self._now for entry in entries)
        lasted = humanize.duration(max((entry.ended_at or 0) - (entry.began_at or 0) for entry in entries))
        start = f" from {self._moment(began_at)}" if change is Change.MISSED else ""
        return f" · {'after' if relief else 'lasted'} {'up to ' if len(entries) > 1 else ''}{lasted}{start}"

    def _moment(self, time: float) -> str:
        return humanize.moment(time, self._settings.timezone)


def _prefix(change: Change, entry: Entry, relief: Line) -> Line:
    mark = "🔴 " if entry.is_critical else "⚪ " if entry.issue.kind == SOURCE_UNKNOWN else "🟡 "
    mark = "❔ " if entry.is_question else mark
    return line("✅ ") if relief else line(None if change.is_an_end else mark, _PREFIXES.get(change))
