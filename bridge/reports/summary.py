"""A period in words. A line with nothing to say is left out, and the first is enough by itself."""

import math
from collections.abc import Iterator
from datetime import tzinfo

from bridge.history.measures import GATEWAY_DOWN, GATEWAY_FROZEN
from bridge.history.recorder import progress_of
from bridge.history.records import CHANGES, Incident
from bridge.reports.period import Forecast, Period, forecasts
from bridge.reports.timeline import Narrator
from bridge.screen.describe import describe
from bridge.screen.diagnosis import EXPLANATIONS
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import Health, Severity
from exporter.screen import humanize
from exporter.screen.document import BLANK, Document, Line, bold, bracketed, first_of, joined, line, name, tagged
from exporter.screen.humanize import estimate
from exporter.screen.snapshot import OpenIssue

_LATE = 30 * MINUTE
_NAMED = 3
_MOST_KINDS = 12
_JOB_FAILED = "cron_failed"
_OUTAGES = (GATEWAY_DOWN, GATEWAY_FROZEN)


def length(seconds: float) -> str:
    """Such as `24 hours` or `7 days`. A week with a clock change in it is still 7 days."""
    if seconds >= 2 * DAY - HOUR and abs(math.remainder(seconds, DAY)) <= HOUR:
        return f"{seconds / DAY:.0f} days"
    if seconds % HOUR == 0:
        return "hour" if seconds == HOUR else f"{seconds / HOUR:.0f} hours"
    return humanize.duration(seconds)


def summary(period: Period, words: Narrator) -> Document:
    body = (
        _gateway(period, words),
        _cron(period),
        _kanban(period),
        _spend(period, words),
        *_other_incidents(period, words),
        *_changes(period, words),
        line("Coming: ", joined(" · ", ahead[:_NAMED])) if (ahead := coming(period, words.zone)) else BLANK,
    )
    lines = tuple(filter(None, body))
    return Document((_headline(period, words), *((BLANK, *lines) if lines else ())), health=period.health_now)


def _headline(period: Period, words: Narrator) -> Line:
    seconds, late = period.end - period.start, words.now - period.end
    title = f"Last {length(seconds)}"
    if late > _LATE:
        title = f"The {length(seconds)} to {humanize.moment(period.end, words.zone)}"
    count, unseen = sum(not each.folded for each in period.incidents), round(seconds - period.watched_seconds)
    incidents = humanize.plural(count, "incident") if count else "no incidents" if period.spans else None
    gap = f"{humanize.duration(unseen)} unseen" if unseen > period.negligible else None
    now = "now not known" if period.health_now is Health.UNKNOWN else f"now {period.health_now}"
    blind = period.unknown_seconds
    unread = f"{humanize.duration(blind)} partly unreadable" if blind > max(period.negligible, MINUTE) else None
    verdict = joined(", ", (incidents, gap if period.spans else "not watched", unread, now))
    return line("🌅 ", bold(title), " · ", verdict, f" · sent {humanize.duration(late)} late" if late > _LATE else None)


def _gateway(period: Period, words: Narrator) -> Line:
    up, down, unseen = period.up_seconds, period.down_seconds, period.unseen_seconds
    if not up and not down:
        return BLANK
    share = humanize.duration(up) if unseen > period.negligible else period.up_share
    outages = [each for each in period.incidents if each.issue.kind in _OUTAGES]
    when = None
    if outages:
        longest = max(outages, key=words.lasted)
        reason = "frozen" if longest.issue.kind == GATEWAY_FROZEN else longest.issue.reason
        times = f" in {len(outages)} outages, longest" if len(outages) > 1 else None
        when = line(times, f" at {words.at(longest.began_at)}", bracketed(words.place(longest.issue), name(reason)))
    return joined(
        " · ",
        (
            f"Gateways up {share} on average" if words.is_fleet else f"Gateway up {share}",
            line(f"down {humanize.duration(down)}", when) if down else line("an outage", when) if when else None,
            f"unseen {humanize.duration(unseen)}" if unseen > period.negligible else None,
        ),
    )


def _cron(period: Period) -> Line:
    def why(issue: OpenIssue) -> str:
        return known.label if (known := EXPLANATIONS.get(issue.cause)) else issue.reason

    runs, failures = period.total("cron_runs"), period.total("cron_failures")
    if not runs:
        return BLANK
    if not failures:
        return line(f"Cron {humanize.plural(runs, 'run')}, none failed")
    failed = (each.issue for each in period.incidents if each.issue.kind == _JOB_FAILED)
    jobs = list(dict.fromkeys(line(name(each.name or each.subject), bracketed(name(why(each)))) for each in failed))
    return line(
        f"Cron {humanize.plural(runs, 'run')}, {failures:,.0f} failed",
        line(": ", first_of(jobs, _NAMED)) if jobs else None,
    )


def _kanban(period: Period) -> Line:
    done, waiting = period.total("cards_done"), period.at_the_end("cards_waiting")
    waits = f"{waiting:,.0f} {'waits' if waiting == 1 else 'wait'} for you" if waiting else None
    return line("Kanban ", joined(" · ", (f"{done:,.0f} done" if done else None, waits))) if done or waiting else BLANK


def _spend(period: Period, words: Narrator) -> Line:
    if (spend := period.spend) is None or not (
        spend.usd or spend.is_partial or period.total("calls") or period.usual_usd
    ):
        return BLANK
    costliest = next(iter(period.shares("job_cost").items()), None)
    return line(
        f"💸 {period.total('tokens') or 0:,.0f} tokens, with no known price"
        if spend.usd is None
        else f"💸 {estimate(spend.usd)}{'+' if spend.is_partial else ''}",
        f" from {words.at(spend.began_at)}" if spend.began_at else None,
        f" until {words.at(spend.ended_at)}" if spend.ended_at else None,
        f", usually {estimate(period.usual_usd)}" if period.usual_usd is not None else None,
        line(" · most: ", name(str(costliest[0])), f" {estimate(costliest[1]).removeprefix('~')}")
        if costliest
        else None,
    )


def _other_incidents(period: Period, words: Narrator) -> Iterator[Line]:
    """A line for each kind, so that a new one needs no code here and a frequent one hides no other."""

    def worst_first(incident: Incident) -> tuple[bool, bool, float]:
        return incident.ended_at is not None, incident.issue.severity is not Severity.CRITICAL, -words.lasted(incident)

    named_above = (
        *(_OUTAGES if period.up_seconds or period.down_seconds else ()),
        *((_JOB_FAILED,) if period.total("cron_failures") else ()),
    )
    by_kind: dict[str, list[Incident]] = {}
    for each in sorted(period.incidents, key=worst_first):
        if not each.folded and each.issue.kind not in named_above:
            by_kind.setdefault(each.issue.kind, []).append(each)
    groups = list(by_kind.values())
    for worst, *others in groups[:_MOST_KINDS]:
        yield line(words.incident(worst), f" · and {len(others):,} more like it" if others else None)
    if left := sum(map(len, groups[_MOST_KINDS:])):
        yield line(f"… and {left:,} more in the history")
    if period.health_now is not Health.UNKNOWN:
        yield from (line("ℹ️ ", tagged(words.place(each)), describe(each)) for each in progress_of(period.store).notes)


def _changes(period: Period, words: Narrator) -> Iterator[Line]:
    newest = {event.kind: event for event in reversed(period.events) if event.kind in CHANGES}
    return map(words.event, sorted(newest.values()))


def coming(period: Period, zone: tzinfo | None) -> list[Line]:
    def worded(forecast: Forecast) -> Line:
        days = (forecast.at - period.end) / DAY
        soon = f"in about {humanize.plural(days, 'day')}" if days >= 1 else "within a day"
        date = humanize.local(forecast.at, zone)
        what = {
            "disk": f"disk full {soon}",
            "memory": f"the gateway runs out of memory {soon}",
            "budget": f"budget spent about {date:%b} {date.day}",
        }
        return line(what[forecast.what], bracketed(name(forecast.place)))

    # A new month brings a new budget.
    month = humanize.local(period.end, zone).month
    ahead = [
        each
        for each in forecasts(period.series, period.end)
        if each.what != "budget" or humanize.local(each.at, zone).month == month
    ]
    return list(map(worded, ahead))
