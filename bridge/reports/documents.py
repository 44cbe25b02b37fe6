"""The report and the history, as documents. These calls block."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.feeds.prometheus_api import NoAnswer
from bridge.history.prometheus import PrometheusSeries
from bridge.history.reading import NoHistory, Series, history_file, read_store
from bridge.history.recorder import progress_of
from bridge.history.records import Event, EventKind, Incident
from bridge.history.store import Store
from bridge.reports.chart import NoChart, chart_of, draw
from bridge.reports.period import Period, grace_of, sum_up
from bridge.reports.summary import length, summary
from bridge.reports.timeline import Narrator, timeline
from bridge.settings import Settings
from exporter.base.clock import DAY
from exporter.screen import humanize
from exporter.screen.document import Document, bold, joined, line


class Report(NamedTuple):
    period: Period
    document: Document
    no_chart: NoChart | None = None
    """Why the chart that was asked for is missing. The document says so too."""


def make_report(settings: Settings, start: int, end: int, now: float, *, chart: bool) -> Report:
    """Raises `NoHistory`."""
    with read_store(history_file(settings)) as store:
        try:
            series: Series = PrometheusSeries(settings.bridge, now) if settings.bridge.prometheus.url else store
            period = sum_up(store, series, start, end, now, settings.bridge.period)
            plan = chart_of(period, series, settings.timezone) if chart else None
        except NoAnswer as error:
            raise NoHistory(f"Prometheus gave no series ({error}); run `hermes-bridge doctor`") from None
    document = summary(period, _narrator(settings, now, period.incidents, period.events))
    try:
        return Report(period, replace(document, picture=draw(plan) if plan else None))
    except NoChart as error:
        return Report(period, replace(document, lines=(*document.lines, line(f"No chart: {error}."))), error)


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


def history_text(store: Store, settings: Settings, now: float, seconds: float) -> Document:
    incidents, events = recent_history(store, settings, now, seconds)
    lines, progress = timeline(incidents, events, _narrator(settings, now, incidents, events)), progress_of(store)
    watched = None if progress.seen_at else "not watched"
    if (first := progress.first_seen_at) and first > now - seconds:
        watched = f"watched only since {humanize.moment(first, settings.timezone)}"
    nothing = "no incident or event" if progress.seen_at and not lines else None
    return Document((joined(" · ", (line("📜 ", bold(f"Last {length(seconds)}")), nothing, watched)), *lines))


def recent_history(store: Store, settings: Settings, now: float, seconds: float) -> tuple[list[Incident], list[Event]]:
    """With what lies ahead of a clock that was set back, and the unseen stretch that has not ended yet."""
    events, seen_at = store.events(now - seconds, math.inf), progress_of(store).seen_at
    if seen_at and now - seen_at > grace_of(settings.bridge.period):
        events.append(Event(now, EventKind.UNSEEN, f"Nobody has watched for {humanize.duration(now - seen_at)}"))
    return store.incidents(now - seconds, math.inf), sorted(events, key=lambda event: -event.at)


def _narrator(settings: Settings, now: float, incidents: Sequence[Incident], events: Sequence[Event]) -> Narrator:
    instances = {each.key.instance for each in incidents if each.key.profile}
    instances |= {each.instance for each in events if each.profile}
    is_fleet = len(settings.bridge.exporters) > 1 or len(instances) > 1
    return Narrator(now, settings.timezone, is_fleet)
