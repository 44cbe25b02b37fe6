"""Incidents and events, a line each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bridge.history.measures import place_of
from bridge.history.records import EventKind, HistoryEvent, Incident
from bridge.screen.describe import describe
from exporter.base.clean import printable
from exporter.base.clock import DAY
from exporter.model.issues import EXPORTER_DOWN, Severity
from exporter.screen import humanize
from exporter.screen.document import BLANK, Line, Span, Style, line, name, tagged
from exporter.screen.snapshot import OpenIssue

_MARKS: dict[str, str] = {
    EventKind.GATEWAY_START: "▶️",
    EventKind.UNSEEN: "⚪",
    "mute": "🔕",
    "unmute": "🔔",
    "ack": "👌",
}


@dataclass(frozen=True)
class Narrator:
    now: float
    zone: tzinfo | None
    is_fleet: bool

    def at(self, time: float) -> str:
        """Within the last day, the time alone says when."""
        moment = humanize.moment(time, self.zone)
        return moment.rpartition(" ")[2] if self.now - time < DAY else moment

    def lasted(self, incident: Incident) -> float:
        return (incident.ended_at or self.now) - incident.began_at

    def place(self, where: OpenIssue | HistoryEvent) -> Line:
        is_fleet = self.is_fleet and where.kind != EXPORTER_DOWN.name
        return line(name(place_of(where.instance, where.profile, is_fleet=is_fleet)))

    def incident(self, incident: Incident, at: str = "") -> Line:
        issue, lasted = incident.issue, humanize.duration(self.lasted(incident))
        mark = "🔴" if issue.severity is Severity.CRITICAL else "🟡"
        end = f" · lasted {lasted}" if incident.ended_at else f" · {lasted} and not over"
        return line(f"{mark} {at or self.at(incident.began_at)} ", tagged(self.place(issue)), describe(issue), end)

    def event(self, event: HistoryEvent, at: str = "") -> Line:
        # Its text has outside words in it, and may be longer than one name.
        text = Span(printable(event.text), Style.NAME)
        return line(f"{_MARKS.get(event.kind, '🔧')} {at or self.at(event.at)} ", tagged(self.place(event)), text)


def timeline(incidents: Sequence[Incident], events: Sequence[HistoryEvent], words: Narrator) -> list[Line]:
    """Newest first, under a heading for each day. Consequences are counted, and not listed."""
    entries: list[tuple[float, Incident | HistoryEvent]] = [(each.at, each) for each in events]
    entries += [(each.began_at, each) for each in incidents if not each.folded]
    lines: list[Line] = []
    last_day = None
    for at, entry in sorted(entries, key=lambda entry: -entry[0]):
        day, _, time = humanize.moment(at, words.zone).rpartition(" ")
        if day != last_day:
            lines += (BLANK, line(Span(day, Style.BOLD)))
        last_day = day
        lines.append(words.incident(entry, time) if isinstance(entry, Incident) else words.event(entry, time))
    if folded := sum(each.folded for each in incidents):
        lines += (BLANK, line(f"These caused {humanize.plural(folded, 'more issue')}."))
    return lines
