"""Spend, budgets and runaway sessions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from exporter.model.metrics import Metric
from exporter.screen import humanize
from exporter.screen.document import BLANK, Line, bold, joined, line, name
from exporter.screen.humanize import estimate, short
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import usage
from exporter.sources.cron.screen import job_name
from exporter.sources.usage import budget
from exporter.sources.usage.issues import BUDGET_EXCEEDED, BUDGET_NEAR, USAGE_RUNAWAY, USAGE_UNUSUAL
from exporter.sources.usage.periods import Calendar
from exporter.sources.usage.unusual import FACTOR, PART, RECENT, USUAL

_FACTORS: Mapping[str, tuple[str, Callable[[float], str]]] = {
    "cost_usd": ("Cost", estimate),
    "turns": ("Turns", "{:,.0f}".format),
    "calls_per_turn": ("Calls per turn", "{:.1f}".format),
    "prompt_tokens": ("Prompt size", lambda tokens: short(round(tokens))),
    "cache_ratio": ("Read from the cache", "{:.0%}".format),
    "output_tokens": ("Answer size", lambda tokens: short(round(tokens))),
    "usd_per_million_tokens": ("Price of a million tokens", estimate),
}


def _sum(views: Sequence[View], metric: Metric, period: str) -> float:
    return sum(row.value for view in views for row in view.facts.rows(metric, period=period))


def _spend(views: Sequence[View], period: str, total_budget: float | None = None) -> str:
    """A `+` stands for calls with no price. A profile's own budget says nothing of a sum over several."""
    cost, unpriced = _sum(views, usage.PERIOD_COST, period), _sum(views, usage.PERIOD_UNPRICED, period)
    if not cost and not all(view.facts.rows(usage.PERIOD_COST, period=period) for view in views):
        return f"{short(_sum(views, usage.PERIOD_TOKENS, period))} tokens"
    limit = total_budget or (views[0].facts.value(budget.BUDGET, period=period) if len(views) == 1 else None)
    of_limit = f" of ${limit:,.2f}".removesuffix(".00") if limit else ""
    return f"{estimate(cost)}{'+' if unpriced else ''}{of_limit}"


def _spend_of_all(views: Sequence[View], period: str) -> str:
    read = [view for view in views if view.profile.answers("usage")]
    return _spend(read, period, _sum(views, budget.TOTAL_BUDGET, period))


def _summary(views: Sequence[View]) -> Iterator[Line]:
    read = [view for view in views if view.profile.answers("usage")]
    unread = [view for view in views if "usage" in view.profile.sources and view.profile.sources["usage"].is_unread]
    if read:
        today, month = _spend_of_all(views, "today"), _spend_of_all(views, "month")
        unpriced = " (no price)" if "$" not in month else ""
        missing = f" · {humanize.plural(len(unread), 'profile')}: {humanize.NO_DATA}" if unread else ""
        yield line(f"💸 Today {today} · month {month}{unpriced}{missing}")
    elif unread:
        yield line(f"💸 Spend: {humanize.NO_DATA}")


def _details(view: View) -> Iterator[Line]:
    if not view.profile.answers("usage"):
        return
    calls, tokens = _sum([view], usage.PERIOD_CALLS, "today"), _sum([view], usage.PERIOD_TOKENS, "today")
    hour = f"last hour {_spend([view], 'hour')}" if _sum([view], usage.PERIOD_CALLS, "hour") else None
    yield joined(" · ", (f"Today {humanize.plural(calls, 'call')}, {short(tokens)} tokens", hour))
    if len(view.installation.profiles) > 1:
        yield line(f"Today {_spend([view], 'today')} · month {_spend([view], 'month')}")
    if unpriced := _sum([view], usage.PERIOD_UNPRICED, "month"):
        outside = ", so the budget leaves them out" if view.facts.rows(budget.BUDGET) else None
        yield line(f"{humanize.plural(unpriced, 'call')} this month had no known price", outside)


def _against_budget(view: View, issue: OpenIssue) -> str | None:
    period = budget.PERIODS.get(issue.subject, "")
    if view.facts.rows(budget.TOTAL_BUDGET, period=period):
        views = [replace(view, profile=profile) for profile in view.installation.profiles]
        return f"{_spend_of_all(views, period)} in all"
    return _spend([view], period) if view.facts.rows(usage.PERIOD_COST, period=period) else None


def _burnt(view: View, issue: OpenIssue) -> str | None:
    tokens = view.facts.value(usage.BUSIEST, platform=issue.subject)
    return f"{short(tokens)} tokens in 1h" if tokens else None


def _against_usual(view: View, by: str, part: str) -> str | None:
    """Such as `~$4.00, usually ~$0.10`."""
    shown = {
        row.label("period"): estimate(row.value) if row.label("unit") == "usd" else f"{short(row.value)} tokens"
        for row in view.facts.rows(PART, by=by, name=part)
    }
    return ", usually ".join(shown[period] for period in (RECENT, USUAL) if period in shown)


def _excess(view: View, _: OpenIssue) -> Line | None:
    rows = view.facts.rows(PART, by="unusual")
    model = rows[0].label("name") if rows else None
    return line("on ", name(model), f"; in 24h {_against_usual(view, 'unusual', model)}") if model else None


def _listing(views: Sequence[View]) -> Iterator[Line]:
    yield from _summary(views)
    for view in views:
        yield from (line(view.tag, each) for each in _details(view) if each)
        if (began := view.facts.value(usage.BEGAN) or 0) > Calendar(view.now, view.zone).month_start:
            yield line(view.tag, f"Counted since {view.at(began)}, and estimated before that")
        if view.facts.rows(FACTOR):
            yield from _breakdown(view)


def _breakdown(view: View) -> Iterator[Line]:
    facts = view.facts
    yield from (BLANK, line(view.tag, bold("Last 24h")))
    for issue in view.profile.issues_of(USAGE_UNUSUAL):
        yield line("⚠️ ", name(issue.name), ": ", name(issue.reason))
    for factor, (label, show) in _FACTORS.items():
        recent, usual = (facts.value(FACTOR, factor=factor, period=period) for period in (RECENT, USUAL))
        if recent is not None:
            yield line(f"{label} {show(recent)}", None if usual is None else f", usually {show(usual)}")
    if not facts.rows(FACTOR, period=USUAL):
        yield line("What is usual is known after 3 days of use")
    for by in ("platform", "job", "model"):
        rows = sorted(
            facts.rows(PART, by=by, period=RECENT), key=lambda row: (row.label("unit"), row.value), reverse=True
        )
        yield from (BLANK, line(view.tag, bold(f"By {by}"))) if rows else ()
        for part in (row.label("name") for row in rows):
            yield line("- ", job_name(view, part) if by == "job" else name(part), " ", _against_usual(view, by, part))


TOPIC = Topic(
    details=_details,
    summary=_summary,
    figures={
        BUDGET_NEAR: _against_budget,
        BUDGET_EXCEEDED: _against_budget,
        USAGE_UNUSUAL: _excess,
        USAGE_RUNAWAY: _burnt,
    },
    listing=_listing,
)
