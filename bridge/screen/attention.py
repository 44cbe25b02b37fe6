"""The "Needs attention" block: the five events that matter most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bridge.model.causes import IssueGroup, events_of
from bridge.screen.describe import describe
from bridge.screen.notes import Notes
from bridge.screen.topics import all_topics, rank
from exporter.model.issues import Severity
from exporter.screen.document import Line, bold, line
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import View, guarded

_SHOWN = 5
MUTED = " 🔕"


@dataclass(frozen=True, eq=False)
class _Entry:
    text: Line
    source: str
    critical: bool
    since: float


def attention(views: Sequence[View], notes: Notes) -> Iterator[Line]:
    events = events_of(views[0].installation)
    entries = [entry for view in views for entry in _entries(view, events, notes)]
    if not entries:
        return
    entries.sort(key=lambda entry: (not entry.critical, rank(entry.source), entry.since))
    chosen = _choose(entries)
    yield line("🛠 ", bold("Needs attention"))
    yield from (line("- ", entry.text) for entry in entries if entry in chosen)
    if more := len(entries) - len(chosen) + _unlisted(views, events):
        yield line(f"… {more} more")


def _entries(view: View, events: Sequence[IssueGroup], notes: Notes) -> Iterator[_Entry]:
    def entry(text: Line, issues: Sequence[OpenIssue], severity: Severity) -> _Entry:
        mark = MUTED if all(map(notes.is_muted, issues)) else None
        return _Entry(line(view.tag, text, mark), issues[0].source, severity is Severity.CRITICAL, issues[0].since or 0)

    own = {event.issue: event for event in events if event.issue.profile == view.profile.name}
    for source, topic in all_topics().items():
        for text, issues in guarded(topic.merge, [issue for issue in own if issue.source == source]):
            severities = {own.pop(issue).severity for issue in issues}
            yield entry(text, issues, Severity.CRITICAL if Severity.CRITICAL in severities else Severity.WARNING)
    for issue, event in own.items():
        follow = f" +{len(event.consequences)} caused by it" if event.consequences else None
        yield entry(line(describe(issue, view), follow), [issue], event.severity)


def _choose(entries: Sequence[_Entry]) -> list[_Entry]:
    """The critical ones first. One source's crowd leaves room for the first of each other source."""
    first_of_each = {entry.source: entry for entry in reversed(entries)}
    return sorted(entries, key=lambda entry: (not entry.critical, first_of_each[entry.source] is not entry))[:_SHOWN]


def _unlisted(views: Sequence[View], events: Sequence[IssueGroup]) -> int:
    """Issues beyond those that the exporter lists, unless their kind is folded under a cause."""
    unfolded = {(event.issue.profile, event.issue.kind) for event in events}
    return sum(
        count
        for view in views
        for (kind, severity), count in view.profile.unlisted.items()
        if severity is not Severity.INFO and (view.profile.name, kind) in unfolded
    )
