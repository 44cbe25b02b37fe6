"""The report and the history, as documents and as JSON, whose field names are public. These calls block."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.history.reading import NoHistory, history_file, read_store
from bridge.history.recorder import progress_of
from bridge.history.records import EventKind, HistoryEvent, Incident
from bridge.history.store import HistoryStore
from bridge.reports.chart import NoChart, chart_of, draw
from bridge.reports.period import Period, grace_of, open_period
from bridge.reports.status import iso_time, issue_fields
from bridge.reports.summary import length, summary
from bridge.reports.timeline import Narrator, timeline
from bridge.settings import Settings
from exporter.base.clock import DAY
from exporter.screen import humanize
from exporter.screen.document import Document, bold, joined, line


class PeriodReport(NamedTuple):
    figures: dict[str, object]
    document: Document
    no_chart: NoChart | None = None
    """Why the chart that was asked for is missing. The document says so too."""


def make_report(settings: Settings, start: int, end: int, now: float, *, chart: bool) -> PeriodReport:
    """Raises `NoHistory`."""
    with open_period(settings, start, end, now) as period:
        plan = chart_of(period, settings.timezone) if chart else None
        figures, document = _figures(period), summary(period, _narrator(settings, now, period.incidents, period.events))
    try:
        return PeriodReport(figures, replace(document, picture=draw(plan) if plan else None))
    except NoChart as error:
        return PeriodReport(figures, replace(document, lines=(*document.lines, line(f"No chart: {error}."))), error)


def report_document(settings: Settings, now: float, seconds: float = DAY, *, chart: bool = False) -> Document:
    try:
        return make_report(settings, int(now) - int(seconds), int(now), now, chart=chart).document
    except NoHistory as error:
        return no_history(error)


def history_document(settings: Settings, now: float, seconds: float = 7 * DAY) -> Document:
    try:
        with read_store(history_file(settings)) as store:
            return history_text(store, settings, now, seconds)
    except NoHistory as error:
        return no_history(error)


def no_history(error: NoHistory) -> Document:
    return Document((line(f"⚪ No history: {error.in_brief}."),))


def history_text(store: HistoryStore, settings: Settings, now: float, seconds: float) -> Document:
    incidents, events = recent_history(store, settings, now, seconds)
    lines, progress = timeline(incidents, events, _narrator(settings, now, incidents, events)), progress_of(store)
    watched = None if progress.seen_at else "not watched"
    if (first := progress.first_seen_at) and first > now - seconds:
        watched = f"watched only since {humanize.moment(first, settings.timezone)}"
    nothing = "no incident or event" if progress.seen_at and not lines else None
    return Document((joined(" · ", (line("📜 ", bold(f"Last {length(seconds)}")), nothing, watched)), *lines))


def recent_history(
    store: HistoryStore, settings: Settings, now: float, seconds: float
) -> tuple[list[Incident], list[HistoryEvent]]:
    """With what lies ahead of a clock that was set back, and the unseen stretch that has not ended yet."""
    events, seen_at = store.events(now - seconds, math.inf), progress_of(store).seen_at
    if seen_at and now - seen_at > grace_of(settings.bridge.period):
        events.append(HistoryEvent(now, EventKind.UNSEEN, f"Nobody has watched for {humanize.duration(now - seen_at)}"))
    return store.incidents(now - seconds, math.inf), sorted(events, key=lambda event: -event.at)


def history_json(incidents: list[Incident], events: list[HistoryEvent]) -> dict[str, object]:
    return {
        "incidents": list(map(_incident_json, incidents)),
        "events": [event._asdict() | {"at": iso_time(event.at)} for event in events],
    }


def _figures(period: Period) -> dict[str, object]:
    def whole(name: str) -> int | None:
        return None if (count := period.total(name)) is None else round(count)

    spend = period.spend if period.spend and period.spend.usd is not None else None
    return {
        "from": iso_time(period.start),
        "to": iso_time(period.end),
        "gateway": {key: getattr(period, key) for key in ("up_seconds", "down_seconds", "unseen_seconds")},
        "cost_usd": spend and round(spend.usd or 0, 9),
        "cost_from": spend and iso_time(spend.readings[0]),
        "cost_to": spend and iso_time(spend.readings[1]),
        "cost_is_partial": spend and spend.is_partial,
        "tokens": whole("tokens"),
        "calls": whole("calls"),
        "cron": {"runs": whole("cron_runs"), "failed": whole("cron_failures")},
        "incidents": list(map(_incident_json, period.incidents)),
    }


def _incident_json(incident: Incident) -> dict[str, object]:
    ended_at = iso_time(incident.ended_at) if incident.ended_at else None
    return issue_fields(incident.issue) | {"began_at": iso_time(incident.began_at), "ended_at": ended_at}


def _narrator(
    settings: Settings, now: float, incidents: Sequence[Incident], events: Sequence[HistoryEvent]
) -> Narrator:
    instances = {each.key.instance for each in incidents if each.key.profile}
    instances |= {each.instance for each in events if each.profile}
    is_fleet = len(settings.bridge.exporters) + settings.bridge.local > 1 or len(instances) > 1
    return Narrator(now, settings.timezone, is_fleet)
