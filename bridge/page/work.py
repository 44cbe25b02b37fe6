"""The views of what the agent did: Jobs, Spend and Speed."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bridge.history.measures import last_runs, place_of
from bridge.history.records import JobRun, Sums
from bridge.history.store import RUNS_KEPT
from bridge.model.measures import by_label, rows_of, value_of
from bridge.page.charts import Layer, bar_chart, edges_of
from bridge.page.visit import Shown, Tile, Visit
from bridge.reports.period import Period
from bridge.reports.summary import coming
from exporter.base.clock import HOUR
from exporter.model.issues import Health
from exporter.screen import humanize
from exporter.screen.document import name
from exporter.screen.snapshot import OpenIssue, Row, worst
from exporter.screen.topic import View

_LAYERS, _SHARES_SHOWN, _TOOLS_SHOWN = 5, 8, 50
_SPLITS = ("model", "platform", "job")
_TURN_PARTS = {"model": "Model", "tools": "Tools", "waiting": "Waiting"}


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}" if usd < 1000 else f"${usd:,.0f}"


def seconds(length: float) -> str:
    """Finer than `humanize.duration`, since answers differ by little."""
    if 100 <= length < HOUR:
        return "{}m{}s".format(*divmod(round(length), 60)).replace("m0s", "m")
    return (
        f"{round(length, 2):.2g}s" if length < 10 else f"{length:.0f}s" if length < HOUR else humanize.duration(length)
    )


def cost_tile(period: Period) -> Tile:
    if (spend := period.spend) is None or spend.usd is None:
        return Tile("Estimated spend", spend and "No price", "only tokens are known" if spend else "")
    notes = [f"usually {money(period.usual_usd)}"] if period.usual_usd is not None else []
    if spend.began_at or spend.ended_at:
        notes.append(f"over {humanize.duration(spend.readings[1] - spend.readings[0])}")
    notes += ["some of it is not known"] if spend.is_partial else []
    return Tile("Estimated spend", money(spend.usd) + "+" * spend.is_partial, ", ".join(notes), round(spend.usd, 9))


def _count_tile(title: str, count: float | None, note: str = "") -> Tile:
    if count is None:
        return Tile(title, None)
    return Tile(title, f"{count:,.0f}" if count < 1e5 else humanize.short(count), note, round(count))


def runs_tile(period: Period) -> Tile:
    failed = period.total("cron_failures")
    return _count_tile("Runs", period.total("cron_runs"), f"{failed:,.0f} failed" if failed else "none failed")


def speed_tile(period: Period) -> Tile:
    if not (turns := period.total("timed_turns")):
        return Tile("Time to answer", None if turns is None else "–", "" if turns is None else "no answers")
    mean = sum(period.shares("turn_seconds").values()) / turns
    return Tile("Time to answer", seconds(mean), f"mean of {humanize.plural(turns, 'answer')}", mean)


def _by_name(sums: Sums) -> dict[str, Counter[int]]:
    """Over all profiles, the largest first."""
    merged: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for label, values in sums.items():
        merged[name(label.name).text].update(values)
    return dict(sorted(merged.items(), key=lambda item: -item[1].total()))


class JobRow(NamedTuple):
    view: View
    info: Row
    issues: list[OpenIssue]
    last: JobRun | None
    next_at: float | None

    @property
    def id(self) -> str:
        return self.info.label("job_id")

    @property
    def name(self) -> str:
        return self.info.label("name") or self.id

    @property
    def health(self) -> Health:
        """One that rests, or has yet to run, has shown nothing."""
        if faults := [Health(issue.severity) for issue in self.issues]:
            return worst(faults)
        if self.info.label("state") != "active" or not self.last or not self.view.profile.answers("cron"):
            return Health.UNKNOWN
        return Health.HEALTHY if self.last.outcome == "ok" else Health.WARNING


def jobs(visit: Visit) -> Shown:
    everything = [job for view in visit.profiles for job in _jobs_of(view)]
    order = (Health.CRITICAL, Health.WARNING, Health.HEALTHY, Health.UNKNOWN)
    found = [job for job in everything if visit.finds(job.name, job.id)]
    shown = visit.paged(sorted(found, key=lambda job: (order.index(job.health), job.name.casefold())), 30)
    period, rows = visit.period, []
    costs, has_price = period.shares("job_cost"), bool(period.spend and period.spend.usd is not None)
    by_job = {tuple(label): usd for label, usd in costs.items()}
    for job in shown["rows"]:
        where = job.view.installation.name, job.view.profile.name
        runs = period.store.runs(*where, job.id)
        runs = [*runs, job.last][-RUNS_KEPT:] if job.last and job.last.at not in {run.at for run in runs} else runs
        lengths = [run.seconds for run in runs if run.seconds is not None]
        usd = by_job.get((place_of(*where, is_fleet=visit.snapshot.is_fleet), job.name), 0) if has_price else None
        rows.append((job, runs, statistics.median(lengths) if lengths else None, usd))
    unwell = sum(job.health in order[:2] for job in everything)
    is_read = any(view.profile.answers("cron") for view in visit.profiles)
    tiles = [
        _count_tile("Jobs", len(everything) if is_read else None, f"{unwell:,} unwell" if unwell else ""),
        runs_tile(period)._replace(note=""),
        _count_tile("Failed runs", period.total("cron_failures")),
        Tile("Cost of jobs", money(sum(costs.values())) if has_price else None),
    ]
    return shown | {"rows": rows, "tiles": tiles, "count": len(everything), "is_read": is_read, "slots": RUNS_KEPT}


def _jobs_of(view: View) -> Iterator[JobRow]:
    runs, due = last_runs(view.facts), by_label("job_next", view.facts, "job_id")
    issues: defaultdict[str, list[OpenIssue]] = defaultdict(list)
    for issue in view.profile.issues:
        issues[issue.subject] += [issue] if issue.is_fault else []
    for info in rows_of("job", view.facts):
        job = info.label("job_id")
        yield JobRow(view, info, issues[job], runs.get(job), due.get(job))


def spend(visit: Visit) -> Shown:
    period, edges = visit.period, edges_of(visit.buckets)
    # A subscription or a local model has no price, and then tokens tell where the use went.
    what = "tokens" if not period.total("cost") and period.total("tokens") else "cost"
    unit: Callable[[float], str] = money if what == "cost" else humanize.short
    totals = _by_name(period.series.sums(what, edges)).get("", Counter())
    splits = {by: _by_name(period.series.sums(f"{by}_{what}", edges)) for by in _SPLITS}
    by = visit.query["by"] if visit.query.get("by") in _SPLITS else _SPLITS[0]
    layers = [Layer(key or "unnamed", f"s{at}", each) for at, (key, each) in enumerate(splits[by].items())][:_LAYERS]
    rest = {at: left for at in totals if (left := totals[at] - sum(it.values.get(at, 0) for it in layers)) > 1e-6}
    layers += [Layer("Everything else" if layers else "Not split", "rest", rest)] if rest else []
    words = {at: unit(value) + (" tokens" if what == "tokens" else "") for at, value in totals.items()}
    calls, tokens = period.total("calls"), period.total("tokens")
    per_call = f"{humanize.short(tokens / calls)} for each call" if tokens and calls else ""
    return {
        "tiles": [
            cost_tile(period),
            _count_tile("Model calls", calls),
            _count_tile("Tokens", tokens, per_call),
            *_month_tile(visit),
        ],
        "chart": bar_chart(visit.buckets, layers, words, unit, 0.01 if what == "cost" else 1)
        if totals.total()
        else None,
        "what": what,
        "unit": unit,
        "by": by,
        "total": totals.total(),
        "shares": {
            by: [(key or "unnamed", each.total()) for key, each in split.items()][:_SHARES_SHOWN]
            for by, split in splits.items()
        },
        "factors": [(view, rows) for view in visit.profiles if (rows := list(_factors(view)))],
        "quotas": [quota for view in visit.profiles for quota in _quotas(view)],
        "coming": coming(period, visit.zone),
    }


def _month_tile(visit: Visit) -> Iterator[Tile]:
    spent = [usd for view in visit.profiles if (usd := value_of("month_cost", view.facts)) is not None]
    budget = value_of("month_budget", visit.profiles[0].facts) if len(visit.profiles) == 1 else None
    if visit.installation:
        yield Tile("This month", money(sum(spent)) if spent else None, f"of {money(budget)}" if budget else "")


_FACTORS: dict[str, tuple[str, Callable[[float], str]]] = {
    "cost_usd": ("Cost", money),
    "turns": ("Turns", "{:,.0f}".format),
    "calls_per_turn": ("Calls for each turn", "{:,.1f}".format),
    "prompt_tokens": ("Tokens in a prompt", humanize.short),
    "cache_ratio": ("Read from the cache", "{:.0%}".format),
    "usd_per_million_tokens": ("Price of 1M tokens", money),
}


def _factors(view: View) -> Iterator[tuple[str, str, str, float | None]]:
    """Its name, its value now and as usual, and how many times the usual that is."""
    values = {(row.label("factor"), row.label("period")): row.value for row in rows_of("usage_factor", view.facts)}
    for factor, (title, unit) in _FACTORS.items():
        if (now := values.get((factor, "recent"))) is not None:
            usual = values.get((factor, "usual"))
            yield title, unit(now), "–" if usual is None else unit(usual), now / usual if usual else None


def _quotas(view: View) -> Iterator[tuple[str, float | None, str]]:
    """Its name, the share that is used if it has a limit, and what else is known."""
    facts = view.facts
    names = {row.label("provider"): row.label("name") for row in rows_of("provider", facts)}

    def which(row: Row) -> tuple[str, ...]:
        return names.get(row.label("provider"), row.label("provider")), row.label("scope"), row.label("window")

    resets = {which(row): row.value - view.now for row in rows_of("limit_reset", facts)}
    for row in sorted(rows_of("limit_used", facts), key=which):
        wait = resets.get(which(row), 0)
        yield " ".join(filter(None, which(row))), row.value, f"resets in {humanize.countdown(wait)}" if wait > 0 else ""
    ends = by_label("credit_runs_out", facts, "provider")
    for provider, usd in by_label("credit", facts, "provider").items():
        lasts = f", for about {humanize.countdown(ends[provider] - view.now)}" if provider in ends else ""
        yield names.get(provider, provider), None, f"{money(usd)} of credit left{lasts}"


def speed(visit: Visit) -> Shown:
    period, edges = visit.period, edges_of(visit.buckets)
    turns = _by_name(period.series.sums("timed_turns", edges)).get("", Counter())
    parts, count = _by_name(period.series.sums("turn_seconds", edges)), turns.total()
    layers = [
        Layer(title, f"s{number}", {at: total / turns[at] for at, total in parts.get(part, {}).items() if turns[at]})
        for number, (part, title) in enumerate(_TURN_PARTS.items())
    ]
    words = {
        at: f"{seconds(sum(it.values.get(at, 0) for it in layers))}, the mean of {n:,.0f}" if n else "No answers"
        for at, n in turns.items()
    }
    whole, tiles = sum(each.total() for each in parts.values()), [speed_tile(period)]
    for part, title in _TURN_PARTS.items():
        total = parts.get(part, Counter()).total()
        is_known = count and whole
        tiles.append(
            Tile(title, seconds(total / count), f"{total / whole:.0%} of it") if is_known else Tile(title, None)
        )
    calls, failures, times = (
        {tool: each.total() for tool, each in _by_name(period.series.sums(measure, (period.start, period.end))).items()}
        for measure in ("tool_calls", "tool_failures", "tool_seconds")
    )
    tools = [(tool, count, failures.get(tool, 0), times.get(tool, 0)) for tool, count in calls.items() if count]
    return {
        "tiles": tiles,
        "chart": bar_chart(visit.buckets, layers, words, seconds, 0.1) if count else None,
        "tools": sorted(tools, key=lambda tool: -tool[3])[:_TOOLS_SHOWN],
        "more": len(tools[_TOOLS_SHOWN:]),
    }
