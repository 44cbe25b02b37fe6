"""The views of how things are and were: Now, Incidents and Fleet."""

import contextlib
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import groupby, product
from typing import NamedTuple

from bridge.history.measures import GATEWAY_DOWN, GATEWAY_FROZEN, place_of
from bridge.history.records import EventKind, HistoryEvent, Incident
from bridge.model.causes import events_of
from bridge.model.measures import word_of
from bridge.page import work
from bridge.page.charts import Bucket, Layer, bar_chart, buckets_of, edges_of, isolated, seconds_in, touched
from bridge.page.visit import NoSuchPage, Shown, Tile, Visit
from bridge.reports.period import Period
from bridge.screen.describe import describe, title
from bridge.screen.gaps import not_checked
from bridge.screen.topics import rank, source_named
from exporter.base.clock import DAY, HOUR
from exporter.model.issues import EXPORTER_DOWN, Health, Severity
from exporter.model.verdicts import SourceState
from exporter.screen import humanize
from exporter.screen.document import text_of
from exporter.screen.snapshot import Installation, OpenIssue, worst
from exporter.sdk.source import Section

_ISSUES_SHOWN, _ENTRIES_SHOWN, _MOST_INCIDENTS = 12, 100, 5000
_CHANGES = "changes"
_GATEWAY = "Gateway"
_PARTS = {section: section.name.capitalize() for section in Section}


class Part(NamedTuple):
    name: str
    health: Health
    days: list[tuple[str, str]]
    """Each one's state, and its words."""
    incidents: int


def address_of(incident: Incident) -> str:
    return f"{incident.began_at:.0f}-{hashlib.sha256(repr(tuple(incident.key)).encode()).hexdigest()[:8]}"


def now(visit: Visit) -> Shown:
    installation, period = visit.installation, visit.period
    assert installation
    events = sorted(events_of(installation), key=lambda each: (each.severity, rank(each.issue.source)))
    facts = next((view.facts for view in visit.profiles), None)
    day = period.last(DAY)
    return {
        "events": events[:_ISSUES_SHOWN],
        "more": len(events[_ISSUES_SHOWN:]),
        "views": {view.profile.name: view for view in visit.profiles},
        "standing": {each.key: each for each in period.incidents if each.ended_at is None},
        "notes": [issue for issue in installation.issues if not issue.is_fault][:_ISSUES_SHOWN],
        "gaps": list(not_checked(installation))[:_ISSUES_SHOWN],
        "model": facts and word_of("model", facts),
        "version": facts and word_of("version", facts),
        "tiles": [
            _uptime(period, "Gateway up, 30 days") if not period.store.instance else _count(period.incidents),
            work.cost_tile(day)._replace(title="Spend, 24 hours", link=visit.link("spend", range="day")),
            work.runs_tile(day)._replace(title="Job runs, 24 hours", link=visit.link("jobs", range="day")),
            work.speed_tile(day)._replace(title="Speed, 24 hours", link=visit.link("speed", range="day")),
        ],
        "parts": list(_parts(visit, installation)),
        "entries": _entries((each for each in period.incidents if not each.folded), period.events)[:6],
    }


def _uptime(period: Period, name: str) -> Tile:
    up, down, unseen = period.up_seconds, period.down_seconds, period.unseen_seconds
    notes = [f"down {humanize.duration(down)}" if down else "never seen down"]
    notes += [f"{humanize.duration(unseen)} unseen"] if unseen > period.negligible else []
    return Tile(name, period.up_share if up or down else None, ", ".join(notes) if up or down else "", up)


def _count(incidents: Iterable[Incident]) -> Tile:
    return Tile("Incidents, 30 days", f"{sum(not each.folded for each in incidents):,}")


def _part_of(source: str) -> str:
    return _GATEWAY if source in ("gateway", EXPORTER_DOWN.source) else _PARTS[source_named(source).section]


def _parts_of(issue: OpenIssue) -> tuple[str, ...]:
    """A platform belongs to the chat. Without a gateway there is neither chat nor work."""
    if issue.kind in (GATEWAY_DOWN, GATEWAY_FROZEN):
        return _GATEWAY, _PARTS[Section.CHAT], _PARTS[Section.WORK]
    return (_PARTS[Section.CHAT] if issue.source == "gateway" and issue.subject else _part_of(issue.source),)


def _parts(visit: Visit, installation: Installation) -> Iterator[Part]:
    period, buckets = visit.period, buckets_of(visit.period, visit.zone)[-30:]
    edges = edges_of(buckets)
    found: defaultdict[tuple[str, int], list[Incident]] = defaultdict(list)
    for each in period.incidents:
        for part, at in product(_parts_of(each.issue), touched(edges, each.began_at, each.ended_at or math.inf)):
            found[part, at].append(each)
    unread: defaultdict[tuple[str, int], set[float]] = defaultdict(set)
    for label, points in period.points("unread").items():
        if not source_named(source := label.rpartition(" ")[2]).advisory:
            for moment, _ in points:
                for at in touched(edges, moment, moment):
                    unread[_part_of(source), at].add(moment // HOUR)
    # An older history knows only that some source was unread, and not which.
    unknown = seconds_in(edges, (span for span in period.spans if span.health is Health.UNKNOWN))
    told = {at for _, at in unread}
    for name in (_GATEWAY, *_PARTS.values()):
        days = []
        for at, bucket in enumerate(buckets):
            blind = min(bucket.watched, len(unread[name, at]) * HOUR if at in told else unknown[at])
            days.append(_day(bucket._replace(watched=bucket.watched - blind), found[name, at]))
        count = len({each for at in range(len(buckets)) for each in found[name, at]})
        if (health := _health_of(name, installation)) or count:
            yield Part(name, health or Health.UNKNOWN, days, count)


def _day(bucket: Bucket, incidents: list[Incident]) -> tuple[str, str]:
    words = list(dict.fromkeys(isolated(text_of(describe(each.issue))) for each in incidents[:20]))
    lines = [*words[:3], "…"] if words[3:] else words or (["No incident"] if bucket.watched else [])
    lines += [] if bucket.is_whole else [f"{humanize.duration(bucket.unseen)} unseen" if bucket.watched else "Unseen"]
    calm = "healthy" if bucket.is_whole else "partly" if bucket.watched else "unseen"
    return min((each.issue.severity for each in incidents), default=calm), "\n".join((bucket.title, *lines))


def _health_of(part: str, installation: Installation) -> Health | None:
    """`None` for a part that this agent does not use."""
    healths = [Health(each.severity) for each in installation.issues if each.is_fault and part in _parts_of(each)]
    healths += [Health.UNKNOWN] if installation.failure else []
    for source in (each for profile in installation.profiles for each in profile.sources.values()):
        if _part_of(source.name) == part and not source_named(source.name).advisory:
            healths += [Health.UNKNOWN] if source.is_unread or source.missing else []
            healths += [Health.HEALTHY] if source.state is SourceState.OK else []
    return worst(healths) if healths else None


def _entries(
    incidents: Iterable[Incident], events: Iterable[HistoryEvent]
) -> list[tuple[float, Incident | HistoryEvent]]:
    entries: list[tuple[float, Incident | HistoryEvent]] = [(each.began_at, each) for each in incidents]
    return sorted([*entries, *((each.at, each) for each in events)], key=lambda entry: -entry[0])


def incidents(visit: Visit) -> Shown:
    period, store, kind = visit.period, visit.period.store, visit.query.get("kind", "")
    start, end, day = float(period.start), float(period.end + 1), None
    with contextlib.suppress(ValueError, OverflowError):
        midnight = datetime.combine(typed := date.fromisoformat(visit.query.get("day", "")), time(), visit.zone)
        start, end, day = midnight.timestamp(), (midnight + timedelta(1)).timestamp(), typed
    found = store.incidents(start, end, kind, _MOST_INCIDENTS)
    is_cut, kinds = len(found) == _MOST_INCIDENTS, store.kinds(start, end)
    own = [each for each in found if kind or not each.folded]
    events = store.events(found[-1].began_at if is_cut else start, end) if kind in ("", _CHANGES) else []
    shown = visit.paged(_entries(own, events), _ENTRIES_SHOWN)
    by_day = groupby(shown["rows"], lambda entry: humanize.local(entry[0], visit.zone).date())
    shown |= {
        "days": [list(entries) for _, entries in by_day],
        "kinds": {each: text_of(title(each)) + (f" ({count:,})" if count else "") for each, count in kinds.items()},
        "day": day,
        "cut_at": _MOST_INCIDENTS if is_cut else None,
        "is_watched": bool(period.spans),
    }
    if day or is_cut or kind == _CHANGES or not own:
        return shown
    edges = edges_of(visit.buckets)
    began = [(each.issue.severity, touched(edges, each.began_at, math.inf)[0]) for each in own]
    layers = [
        Layer(severity.capitalize(), severity, Counter(at for each, at in began if each is severity))
        for severity in (Severity.CRITICAL, Severity.WARNING)
    ]
    counts = Counter(at for _, at in began)
    seen = (at for at, bucket in enumerate(visit.buckets) if bucket.watched or counts[at])
    totals = {at: humanize.plural(counts[at], "incident") for at in seen}
    lengths = sorted((each.ended_at or visit.now) - each.began_at for each in own)
    standing = sum(each.ended_at is None for each in own)
    tiles = [
        Tile("Incidents", f"{len(own):,}", f"{standing:,} not over" if standing else "", len(own)),
        Tile("Usual length", humanize.duration(lengths[len(lengths) // 2])),
        Tile("Longest", humanize.duration(lengths[-1])),
        *([] if store.instance else [_uptime(period, "Gateway up")]),
    ]
    return shown | {"tiles": tiles, "chart": bar_chart(visit.buckets, layers, totals, "{:,.0f}".format, 1)}


def incident(visit: Visit) -> Shown:
    store, address = visit.period.store, visit.query.get("id", "")
    began_at = int(at) if (at := address.partition("-")[0]).isdecimal() and len(at) < 12 else 0
    found = next((each for each in store.incidents(began_at - 1, began_at + 1) if address_of(each) == address), None)
    if found is None:
        raise NoSuchPage("The history has no such incident; it may be older than `bridge.history.keep`")
    since, until = found.began_at - HOUR, (found.ended_at or visit.now) + HOUR / 4
    beside = (each for each in store.incidents(since, until) if each.key.instance == found.key.instance)
    events = (each for each in store.events(since, until) if each.instance in ("", found.key.instance))
    alike = store.incidents(0, math.inf, found.key.kind, _MOST_INCIDENTS)
    return {
        "incident": found,
        "entries": _entries((each for each in beside if each.began_at >= since), events)[::-1][:30],
        "others": _entries((each for each in alike if each.key == found.key and each != found), ())[:10],
    }


class Member(NamedTuple):
    installation: Installation
    issues: list[OpenIssue]
    """The worst first, without consequences."""


def fleet(visit: Visit) -> Shown:
    everyone = visit.snapshot.installations
    counts = Counter("unreachable" if each.failure else str(each.health) for each in everyone)
    found = [each for each in everyone if visit.finds(each.name, *(text_of(title(it.kind)) for it in each.issues))]
    order = list(Health)
    shown = visit.paged(sorted(found, key=lambda each: (order.index(each.health), -len(each.issues), each.name)), 50)
    members = [
        Member(each, [event.issue for event in sorted(events_of(each), key=lambda event: event.severity)])
        for each in shown["rows"]
    ]
    states = ("critical", "unreachable", "warning", *["unknown"] * bool(counts["unknown"]), "healthy")
    tiles = [Tile(state.capitalize(), f"{counts[state]:,}") for state in states]
    return shown | {"rows": members, "tiles": tiles, "unwell": len(everyone) - counts["healthy"]}


def place(where: OpenIssue | HistoryEvent, visit: Visit) -> str:
    is_named = where.kind in (EXPORTER_DOWN.name, EventKind.UNSEEN)
    return place_of(where.instance, where.profile, is_fleet=not (visit.installation or is_named))
