"""Cron jobs and their ticker."""

from collections.abc import Callable, Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Case, Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, Span, bracketed, joined, line, name
from exporter.base.clock import DAY, MINUTE
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.metrics import Metric
from exporter.probes.cron.jobs import JobState
from exporter.sources import cron, gateway
from exporter.sources.cron import expected, hollow, remarks, ticker, unscheduled
from exporter.sources.cron_history import RECOVERED

_RECOVERY_SHOWN_FOR = 15 * MINUTE


def job_name(view: View, job_id: str) -> Span:
    return name(view.facts.word(cron.JOB_INFO, "name", job_id=job_id) or job_id)


def troubled_jobs(view: View) -> set[str]:
    return {each.subject for each in view.profile.issues if each.source.startswith("cron") and each.is_fault} - {""}


def _if_gone(view: View, issue: OpenIssue) -> Line:
    """A fleet's view has no facts, and a deadline may name a job that never was."""
    is_known = issue.subject and issue.kind != expected.MISSED.name and view.facts.rows(cron.JOBS)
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
    if profile.issues_of(ticker.SILENT, ticker.FAILING):
        yield Check("Cron", "🔴 not ticking")
    elif failing:
        yield Check("Cron", f"⚠️ {failing} of {max(active, failing):.0f} failing")
    elif active and _dispatches(view):
        yield Check("Cron")


def _dispatches(view: View) -> bool:
    """Without a working gateway the ticker looks well for some minutes more, and under an ESTOP for ever."""
    root = view.installation.profile(DEFAULT_PROFILE) or view.profile
    serving = root if view.facts.word(gateway.INFO, "evidence") == "root" else view.profile
    halted = root.issues_of(gateway.HALTED) or view.profile.issues_of(gateway.HALTED)
    return view.facts.value(gateway.UP) != 0 and not halted and not serving.issues_of(gateway.FROZEN)


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    counts = facts.by(cron.JOBS, "state")
    if not counts:
        return
    beat = facts.value(ticker.HEARTBEAT)
    states = [line(humanize.plural(count, f"{state} job")) for state in JobState if (count := counts.get(state))]
    yield joined(" · ", (*(states or [line("no jobs")]), f"schedule checked {view.ago(beat)}" if beat else None))
    failing = {issue.subject for issue in view.profile.issues if issue.kind in (cron.FAILED.name, cron.BLOCKED.name)}
    recovered, last_runs = facts.by(RECOVERED, "job_id"), facts.by(cron.LAST_RUN, "job_id")
    for failure in facts.rows(cron.LAST_FAILURE):
        job_id = failure.label("job_id")
        erased = job_id not in failing and last_runs.get(job_id, 0) > failure.value
        if erased and view.now - recovered.get(job_id, failure.value) < max(_RECOVERY_SHOWN_FOR, 2 * view.period):
            job = job_name(view, job_id)
            yield line(
                job, f" failed {view.ago(failure.value)}", bracketed(name(failure.label("reason"))), ", fine since"
            )
    for job_id, skipped_at in facts.by(remarks.SKIPPED, "job_id").items():
        if view.now - skipped_at < DAY:
            yield line(job_name(view, job_id), f" skipped a scheduled run {view.ago(skipped_at)}")
    for job_id in facts.by(remarks.NO_DESTINATION, "job_id"):
        yield line(job_name(view, job_id), " has nowhere to send its result; send /sethome in your chat")


def _last_good_run(view: View, issue: OpenIssue) -> str | None:
    time = view.facts.value(expected.LAST_GOOD, job_id=issue.subject)
    return f"last good run {view.ago(time)}" if time else None


# `/cron` works only in Hermes' terminal, but in a chat the agent has a tool for its jobs.
WORDING = {
    ticker.SILENT: Wording(
        "Cron is not ticking",
        "No scheduled job of this profile runs.",
        "The ticker lives in the gateway: send /restart, or run `hermes gateway restart`.",
        recovery="Cron is no longer stalled",
    ),
    ticker.FAILING: Wording(
        "Every cron tick fails",
        "The ticker wakes each minute and fails before it starts a job.",
        "Send /restart. If it goes on, run `hermes cron status`, and check disk space and `cron/jobs.json`.",
        recovery="Cron ticks no longer fail",
    ),
    cron.FAILED: Wording(
        "Cron run failed",
        "The job's work was not done. The issue ends with its next good run, or when you pause it.",
        "Ask the agent why job {id} failed, or read `hermes cron list`. To try again, run `hermes cron run {id}`.",
        _in_a_row(cron.STREAK),
        recovery="Cron job no longer fails",
    ),
    cron.UNDELIVERED: Wording(
        "Cron result not delivered",
        "The job ran, but nobody got its result. It is kept in `cron/output`.",
        "Ask the agent to deliver job {id} to this chat, or run `hermes cron edit {id} --deliver telegram`.",
        _in_a_row(cron.DELIVERY_STREAK),
        recovery="Cron delivery no longer fails",
    ),
    cron.BLOCKED: Wording(
        "Cron job is blocked",
        "Hermes checked the job's set-up and will not start it, for example for want of a login.",
        "Ask the agent what job {id} lacks, or read `hermes cron list`, and set that up.",
        recovery="Cron job is no longer blocked",
    ),
    cron.OVERDUE: Wording(
        "Cron job is overdue",
        "Its time has passed, and it has not started.",
        "Ask the agent to run job {id} now, or run `hermes cron run {id}`. If nothing starts, send /restart.",
        lambda view, issue: f"due {view.ago(issue.since)}" if issue.since else None,
        recovery="Cron job is no longer overdue",
    ),
    hollow.HOLLOW: Wording(
        "Cron job ran incomplete",
        "Hermes calls the run good, but the model had to answer without the job's data or instructions.",
        "Ask the agent to check the script and skills of job {id}. To try again, run `hermes cron run {id}`.",
        recovery="Cron job no longer runs incomplete",
        by_reason={
            hollow.SCRIPT: Case(hint="Ask the agent to mend the script of job {id}, or read `cron/output/{id}`."),
            hollow.SKILL: Case(
                hint="Ask the agent which skill job {id} lacks, or read `hermes cron list` and `hermes skills list`."
            ),
        },
    ),
    unscheduled.UNSCHEDULED: Wording(
        "Cron job will never run",
        "It is enabled, but its schedule is missing, wrong or past, so Hermes passes over it without a word.",
        "Ask the agent to give job {id} a new schedule, or run `hermes cron edit {id} --schedule 'every 1h'`.",
        recovery="Cron job no longer lacks a schedule",
    ),
    expected.MISSED: Wording(
        "Cron job missed your deadline",
        "It has gone longer without a good run than `exporter.cron.expect` allows.",
        "Ask the agent about job {id}, or read `hermes cron list --all`. "
        "If you retired it, take it out of `cron.expect`.",
        _last_good_run,
        recovery="Cron job is no longer past your deadline",
    ),
}

TOPIC = Topic("cron", "Cron", WORDING, _details, _checks, recovery=_if_gone)
