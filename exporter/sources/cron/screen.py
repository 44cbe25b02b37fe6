"""Cron jobs and their ticker."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from exporter.base.clock import DAY, MINUTE
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.metrics import Metric
from exporter.probes.cron.jobs import JobState
from exporter.screen import humanize
from exporter.screen.document import Fold, Line, Span, bold, bracketed, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Check, Topic, View
from exporter.sources import cron, gateway
from exporter.sources.cron import expected, issues, results, ticker
from exporter.sources.cron_history import RECOVERED
from exporter.sources.gateway.issues import DISPATCH_HALTED, GATEWAY_FROZEN

_RESTING = {"paused": (1, "Paused"), "completed": (2, "Done")}
_RECOVERY_SHOWN_FOR = 15 * MINUTE


def job_name(view: View, job_id: str) -> Span:
    return name(view.facts.word(cron.JOB_INFO, "name", job_id=job_id) or job_id)


def troubled_jobs(view: View) -> set[str]:
    return {each.subject for each in view.profile.issues if each.source.startswith("cron") and each.is_fault} - {""}


def _if_gone(view: View, issue: OpenIssue) -> Line:
    """A fleet's view has no facts, and a deadline may name a job that never was."""
    is_known = issue.subject and issue.kind != issues.CRON_MISSED.name and view.facts.rows(cron.JOBS)
    return line("Cron job is gone" if is_known and not view.facts.rows(cron.JOB_INFO, job_id=issue.subject) else None)


def _in_a_row(streak: Metric) -> Callable[[View, OpenIssue], str | None]:
    def figure(view: View, issue: OpenIssue) -> str | None:
        count = view.facts.value(streak, job_id=issue.subject) or 0
        return f"{count:.0f} in a row" if count > 1 else None

    return figure


def _checks(view: View) -> Iterator[Check]:
    profile = view.profile
    unlisted = [profile.unlisted_faults(kind) for kind, _ in profile.unlisted if kind.startswith("cron")]
    failing = len(troubled_jobs(view)) + max(unlisted, default=0)
    active = view.facts.value(cron.JOBS, state="active") or 0
    if profile.issues_of(issues.CRON_TICKER_SILENT, issues.CRON_TICKS_FAILING):
        yield Check("Cron", "🔴 starts no jobs")
    elif failing:
        wanted = active + len(profile.issues_of(issues.CRON_HALTED))
        yield Check("Cron", f"⚠️ {failing} of {max(wanted, failing):.0f} failing")
    elif active and _dispatches(view):
        yield Check("Cron")


def _dispatches(view: View) -> bool:
    """Without a working gateway the ticker looks well for some minutes more, and under an ESTOP for ever."""
    root = view.installation.profile(DEFAULT_PROFILE) or view.profile
    serving = root if view.facts.word(gateway.INFO, "evidence") == "root" else view.profile
    halted = root.issues_of(DISPATCH_HALTED) or view.profile.issues_of(DISPATCH_HALTED)
    return view.facts.value(gateway.UP) != 0 and not halted and not serving.issues_of(GATEWAY_FROZEN)


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    counts = facts.by(cron.JOBS, "state")
    if not counts:
        return
    beat = facts.value(ticker.HEARTBEAT)
    states = [line(humanize.plural(count, f"{state} job")) for state in JobState if (count := counts.get(state))]
    yield joined(" · ", (*(states or [line("no jobs")]), f"schedule checked {view.ago(beat)}" if beat else None))
    failing = {
        issue.subject
        for issue in view.profile.issues
        if issue.kind in (issues.CRON_FAILED.name, issues.CRON_BLOCKED.name)
    }
    recovered, last_runs = facts.by(RECOVERED, "job_id"), facts.by(cron.LAST_RUN, "job_id")
    for failure in facts.rows(cron.LAST_FAILURE):
        job_id = failure.label("job_id")
        erased = job_id not in failing and last_runs.get(job_id, 0) > failure.value
        if erased and view.now - recovered.get(job_id, failure.value) < max(_RECOVERY_SHOWN_FOR, 2 * view.period):
            job = job_name(view, job_id)
            yield line(
                job, f" failed {view.ago(failure.value)}", bracketed(name(failure.label("reason"))), ", fine since"
            )
    for job_id, skipped_at in facts.by(results.SKIPPED, "job_id").items():
        if view.now - skipped_at < DAY:
            yield line(job_name(view, job_id), f" skipped a scheduled run {view.ago(skipped_at)}")
    for job_id in sorted(facts.by(results.NO_DESTINATION, "job_id").keys() - troubled_jobs(view)):
        yield line(job_name(view, job_id), " has nowhere to send its result; send /sethome in your chat")


def _last_good_run(view: View, issue: OpenIssue) -> str | None:
    time = view.facts.value(expected.LAST_GOOD, job_id=issue.subject)
    return f"last good run {view.ago(time)}" if time else None


def _listing(views: Sequence[View]) -> Iterator[Line]:
    jobs = sorted((job for view in views for job in _jobs(view)), key=lambda job: job[0])
    yield from (line("⏰ ", bold("Cron jobs")), *(text for _, text in jobs)) if jobs else ()


def _jobs(view: View) -> Iterator[tuple[tuple[bool, float], Line]]:
    """Each after its place in the list: those in trouble, then by their next run."""
    last_runs, next_runs = view.facts.by(cron.LAST_RUN, "job_id"), view.facts.by(cron.NEXT_RUN, "job_id")
    streaks = view.facts.by(cron.STREAK, "job_id") | view.facts.by(results.REPORTED_STREAK, "job_id")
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


def _fold(views: Sequence[View]) -> Fold:
    """Every job, by how often it runs."""
    groups: defaultdict[tuple[int, float, str], list[tuple[float, Line]]] = defaultdict(list)
    for view in views:
        intervals, next_runs = view.facts.by(cron.INTERVAL, "job_id"), view.facts.by(cron.NEXT_RUN, "job_id")
        troubled = troubled_jobs(view)
        for job in view.facts.rows(cron.JOB_INFO):
            job_id = job.label("job_id")
            place, heading = _RESTING.get(job.label("state"), (0, job.label("frequency")))
            interval = math.inf if place else intervals.get(job_id, math.inf)
            next_run = next_runs.get(job_id)
            called = name(job.label("name") or job_id)
            text = line("⚠️ " if job_id in troubled else "- ", view.tag, called, _due(view, next_run))
            groups[place, interval, heading].append((next_run or math.inf, text))
    return tuple(
        (line(bold(heading)), *(text for _, text in sorted(jobs, key=lambda job: job[0])))
        for (_, _, heading), jobs in sorted(groups.items())
    )


def _due(view: View, next_run: float | None) -> str:
    if next_run is None:
        return ""
    wait = next_run - view.now
    return (
        f" · in {humanize.countdown(wait)}" if wait > 0 else " · due" if wait > -60 else f" · due {view.ago(next_run)}"
    )


TOPIC = Topic(
    fold=_fold,
    details=_details,
    checks=_checks,
    recovery=_if_gone,
    figures={
        issues.CRON_FAILED: _in_a_row(cron.STREAK),
        issues.CRON_UNDELIVERED: _in_a_row(cron.DELIVERY_STREAK),
        issues.CRON_REPORTS_FAILURE: _in_a_row(results.REPORTED_STREAK),
        issues.CRON_OVERDUE: lambda view, issue: f"due {view.ago(issue.since)}" if issue.since else None,
        issues.CRON_MISSED: _last_good_run,
    },
    listing=_listing,
)
