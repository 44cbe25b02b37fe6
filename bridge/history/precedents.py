"""What history can add to an alert: whether it has happened before, and what changed just before it began."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.history.changes import WHILE_UNSEEN
from bridge.history.incidents import Track
from bridge.history.records import CHANGES, EventKind, HistoryEvent, Incident
from bridge.history.store import HistoryStore
from bridge.screen.describe import case_of, kind_named
from bridge.screen.diagnosis import EXPLANATIONS
from exporter.base.clean import printable
from exporter.base.clock import DAY, MINUTE
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import ANY_SECTION, UPDATE
from exporter.screen import humanize
from exporter.screen.document import Line, Span, Style, line
from exporter.screen.snapshot import IssueKey, OpenIssue

_WEEK = 7 * DAY
_SOON_AFTER = 30 * MINUTE
_ONE_LOOK = MINUTE


def precedents(store: HistoryStore, tracks: Sequence[Track], now: float) -> dict[IssueKey, tuple[Line, ...]]:
    if not tracks:
        return {}
    past: defaultdict[IssueKey, list[Incident]] = defaultdict(list)
    for incident in store.incidents(now - _WEEK, now):
        if not case_of(incident.issue).planned:
            past[incident.key].append(incident)
    changes = [
        event
        for event in store.events(min(track.began_at for track in tracks) - _SOON_AFTER, now)
        if event.kind in CHANGES and not event.text.endswith(WHILE_UNSEEN)
    ]
    return {each.issue.key: (*_repeats(each, past[each.issue.key]), *_change(each, changes)) for each in tracks}


def _repeats(track: Track, incidents: Sequence[Incident]) -> Iterator[Line]:
    lengths = [each.ended_at - each.began_at for each in incidents if each.ended_at and each.began_at < track.began_at]
    if lengths:
        import statistics

        count, usual = len(lengths) + 1, humanize.duration(statistics.median(lengths))
        ending = "th" if count % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(count % 10, "th")
        yield line(f"{count}{ending} time in 7 days, {'usually' if count > 2 else 'last time'} over in {usual}")


def _change(track: Track, changes: Sequence[HistoryEvent]) -> Iterator[Line]:
    issue = track.issue
    suspects = [
        event
        for event in changes
        if event.instance == issue.instance
        and (event.profile == issue.profile or (event.profile == DEFAULT_PROFILE and event.kind == EventKind.VERSION))
        and _can_cause(event, issue)
        and track.began_at - _SOON_AFTER <= event.at <= min(track.first_seen, track.began_at + _ONE_LOOK)
    ]
    # A new model is also a changed config, and says more.
    if event := min(suspects, key=lambda each: CHANGES.index(EventKind(each.kind)), default=None):
        what = re.sub("^The ", "the ", event.text)
        yield line(f"Began {humanize.duration(track.began_at - event.at)} after ", Span(printable(what), Style.NAME))


def _can_cause(change: HistoryEvent, issue: OpenIssue) -> bool:
    known = EXPLANATIONS.get(issue.cause) or kind_named(issue.kind)
    suspects = known.follows if known else ()
    if change.kind == EventKind.VERSION:
        return UPDATE in suspects
    sections = ["model"] if change.kind == EventKind.MODEL else change.text.partition("(")[2].rstrip(")").split(", ")
    return ANY_SECTION in suspects or any(section in suspects for section in sections)
