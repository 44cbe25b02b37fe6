"""The lines of /why, /jobs, /spend and /limits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bridge.screen.compose import views_of
from bridge.screen.describe import advice, describe, kind_named
from bridge.screen.topics import all_topics
from bridge.settings import Settings
from exporter.model.issues import Severity
from exporter.model.verdicts import SourceState
from exporter.screen import humanize
from exporter.screen.document import BLANK, Line, Span, bold, bracketed, joined, line, name, tagged
from exporter.screen.snapshot import OpenIssue, Snapshot
from exporter.screen.topic import View
from exporter.sources import cron, usage
from exporter.sources.cron.screen import job_name, troubled_jobs
from exporter.sources.usage.screen import estimate


def why_lines(issue: OpenIssue, snapshot: Snapshot, settings: Settings, history: Iterable[Line]) -> Iterator[Line]:
    installations = (each for each in snapshot.installations if each.name == issue.instance)
    views = (view for each in installations for view in views_of(each, settings))
    view = next((view for view in views if view.profile.name == issue.profile), None)
    where = tagged(name(issue.instance)) if snapshot.is_fleet and issue.profile else None
    mark = "🔴 " if issue.severity is Severity.CRITICAL else "🟡 "
    yield line(mark, where, view.tag if view else None, describe(issue, view))
    if issue.since:
        lasted = humanize.duration(snapshot.taken_at - issue.since)
        yield line(f"Since {humanize.moment(issue.since, settings.timezone)} ({lasted})")
    if kind := kind_named(issue.kind):
        yield line(kind.cost)
    yield from history
    yield line("→ ", advice(issue, view))


def job_lines(views: Sequence[View]) -> Iterator[Line]:
    jobs = [job for view in views for job in _jobs(view)]
    yield line("⏰ ", bold("Cron jobs"))
    yield from _gaps(views, "cron", None if jobs else "There are none.")
    yield from (text for _, text in sorted(jobs, key=lambda job: job[0]))


def spend_lines(views: Sequence[View]) -> Iterator[Line]:
    summary = list(all_topics()["usage"].summary(views))
    yield from summary
    yield from _gaps(views, "usage", None if summary else "No spend is recorded.")
    for view in views:
        yield from (line(view.tag, each) for each in all_topics()["usage"].details(view) if each)
        if (began := view.facts.value(usage.BEGAN)) is None:
            continue
        costs: defaultdict[str, float] = defaultdict(float)
        unpriced = {row.label("model") for row in view.facts.rows(usage.UNPRICED) if row.value}
        for row in view.facts.rows(usage.COST):
            costs[row.label("model")] += row.value
        models = [(name(each), costs[each], each in unpriced) for each in {*filter(costs.get, costs), *unpriced}]
        jobs = [(job_name(view, job), cost, False) for job, cost in view.facts.by(usage.JOB_COST, "job_id").items()]
        yield from _ranked(line(view.tag, bold("By model"), f" since {view.at(began)}"), models)
        yield from _ranked(line(view.tag, bold("By job"), f" since {view.at(began)}"), [job for job in jobs if job[1]])


def limit_lines(views: Sequence[View]) -> Iterator[Line]:
    topic = all_topics()["limits"]
    summary = list(topic.summary(views))
    yield from summary
    yield from _gaps(views, "limits", None if summary else "No provider's limits are known.")
    yield from (line(view.tag, each) for view in views for each in topic.details(view) if each)


def _gaps(views: Sequence[View], source: str, if_all_was_read: str | None) -> list[Line]:
    """What could not be read must not pass for nothing."""
    gaps = [
        line("❔ ", view.tag, "Not checked", bracketed(name(status.reason or status.state)))
        for view in views
        if (status := view.profile.sources.get(source)) and (status.is_unread or status.state is SourceState.OFF)
    ]
    return gaps or ([line(if_all_was_read)] if if_all_was_read else [])


def _jobs(view: View) -> Iterator[tuple[tuple[bool, float], Line]]:
    """Each after its place in the list: those in trouble, then by their next run."""
    last_runs, next_runs = view.facts.by(cron.LAST_RUN, "job_id"), view.facts.by(cron.NEXT_RUN, "job_id")
    streaks = view.facts.by(cron.STREAK, "job_id")
    troubled = troubled_jobs(view)
    for job in view.facts.rows(cron.JOB_INFO):
        job_id = job.label("job_id")
        last_run, next_run = last_runs.get(job_id), next_runs.get(job_id)
        last = f"{'failed' if streaks.get(job_id) else 'ran'} {view.ago(last_run)}" if last_run else "never ran"
        coming: str | Span = name(job.label("state"))
        if next_run is not None:
            wait = next_run - view.now
            coming = f"next in {humanize.countdown(wait)}" if wait > 0 else f"due {view.ago(next_run)}"
        about = joined(" · ", (name(job.label("name") or job_id), last, coming))
        text = line("⚠️ " if job_id in troubled else "- ", view.tag, about)
        yield (job_id not in troubled, next_run or math.inf), text


def _ranked(heading: Line, costs: Sequence[tuple[Span, float, bool]]) -> Iterator[Line]:
    if costs:
        yield from (BLANK, heading)
    for what, cost, has_unpriced in sorted(costs, key=lambda each: (-each[1], each[0].text)):
        yield line("- ", what, f" {estimate(cost)}{'+' if has_unpriced else ''}" if cost else " (no price)")
