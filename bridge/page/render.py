"""From an address to HTML."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bridge.feeds.prometheus import Prometheus
from bridge.history import database
from bridge.history.reading import NoHistory
from bridge.history.recorder import progress_of
from bridge.history.store import HistoryStore
from bridge.page import health, work
from bridge.page.visit import RANGES, NoSuchPage, Shown, Visit
from bridge.reports.period import Period, open_period
from bridge.screen.describe import advice, describe, kind_named
from bridge.screen.diagnosis import cause_sentence
from bridge.screen.gaps import not_checked
from bridge.settings import Settings
from exporter.base.clock import DAY, SetClock
from exporter.screen import humanize
from exporter.screen.document import Line, Style, line, name
from exporter.screen.snapshot import Installation, OpenIssue, Snapshot

_VIEWS: dict[str, Callable[[Visit], Shown]] = {
    each.__name__: each
    for each in (health.fleet, health.now, health.incidents, health.incident, work.jobs, work.spend, work.speed)
}
_TAGS = {Style.CODE: "<code>{}</code>", Style.NAME: "<bdi>{}</bdi>", Style.BOLD: "<b>{}</b>"}
_SUMMED_UP_TO = 20
"""Installations. The spend and speed of more are for Grafana."""


def _words(text: Line | str) -> Markup:
    return Markup().join(Markup(_TAGS.get(span.style, "{}")).format(span.text) for span in line(text))


def without_name(issue: OpenIssue) -> Line:
    return describe(replace(issue, subject="", name=""))


TEMPLATES = Environment(
    loader=PackageLoader("bridge.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "words": _words,
    "name": lambda text: _words(line(name(text))),
    "money": work.money,
    "seconds": work.seconds,
    "thousands": "{:,.0f}".format,
    **{each.__name__: each for each in (humanize.duration, humanize.countdown, humanize.plural, humanize.local)},
}
TEMPLATES.globals |= {"RANGES": RANGES} | {
    each.__name__: each
    for each in (
        cause_sentence,
        describe,
        advice,
        kind_named,
        not_checked,
        without_name,
        health.address_of,
        health.place,
    )
}


def render_view(
    view: str, query: Mapping[str, str], settings: Settings, snapshot: Snapshot | None, now: float, news: Shown
) -> str:
    """Raises `NoSuchPage`."""
    if snapshot is None:
        return TEMPLATES.get_template("door.html").render(why="starting")
    installation = _chosen(query.get("i", ""), snapshot, settings, now)
    if installation:
        tabs = ["fleet"] * snapshot.is_fleet + ["now", "incidents", "jobs", "spend", "speed"]
    else:
        tabs = ["fleet", "incidents"] + ["spend", "speed"] * (len(snapshot.installations) <= _SUMMED_UP_TO)
    if view not in _VIEWS and view:
        raise NoSuchPage("There is no such page")
    # An address outlives a fleet that grows or shrinks, or whose Prometheus is down.
    view = view if view in (*tabs, "incident") else "now" if installation else "fleet"
    times = int(now), int(now), now

    def draw(moment: Period, problem: str = "") -> str:
        length = "month" if view == "now" else query.get("range", "")
        if length not in RANGES:  # a young history fills a short range
            days = (now - (progress_of(moment.store).first_seen_at or now)) / DAY
            length = "day" if days <= 1 else "week" if days <= 7 else "month"
        visit = Visit(view, query, length, settings, snapshot, installation, moment.last(RANGES[length][0] * DAY))
        template = TEMPLATES.get_template(f"{view}.html")
        return template.render(_VIEWS[view](visit), visit=visit, tabs=tabs, news=news, problem=problem)

    try:
        with open_period(settings, *times, installation.name if installation and snapshot.is_fleet else "") as period:
            return draw(period)
    except NoHistory as error:
        with contextlib.closing(database.open_to_read(None)) as nothing:
            return draw(Period(store := HistoryStore(nothing), store, *times, 0), error.in_brief)


def _chosen(instance: str, snapshot: Snapshot, settings: Settings, now: float) -> Installation | None:
    if not snapshot.is_fleet:
        return snapshot.installations[0]
    found = snapshot.installation(instance)
    if instance and not found:
        raise NoSuchPage("The fleet has no such installation")
    if found and not found.failure and settings.bridge.prometheus.url:
        prometheus = Prometheus(settings.bridge.prometheus, settings.exporter.severity, SetClock(now))
        return asyncio.run(prometheus.installation(instance))
    return found
