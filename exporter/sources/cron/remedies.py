"""Running, pausing and resuming one job."""

from functools import partial

from exporter.base.clean import clean_id
from exporter.base.clock import MINUTE
from exporter.model.issues import Cause
from exporter.probes import engine
from exporter.probes.cron.jobs import Job, JobState, read_jobs
from exporter.probes.cron.runs import JobRuns, read_history
from exporter.probes.gateway.liveness import is_halted, known_gateway
from exporter.screen.document import line
from exporter.screen.topic import View
from exporter.sdk.context import Context
from exporter.sdk.remedy import Aim, Effect, Launch, NoUse, Plan, Program, Remedy, Site
from exporter.sources.cron import JOB_INFO, ticker
from exporter.sources.cron.screen import troubled_jobs

_TO_ANSWER, _WATCHED, _LONGEST_RUN = 2 * MINUTE, 10 * MINUTE, 30 * MINUTE
_FAILS_AGAIN = (Cause.OUT_OF_CREDIT, Cause.KEY_REFUSED, Cause.MODEL_GONE, Cause.CONTEXT_TOO_LONG, Cause.CONFIG)
# What Hermes' own API does for "run". Its command would run the job outside the gateway, without its connections.
_MAKE_DUE = "import sys; from cron.jobs import trigger_job; sys.exit(not trigger_job(sys.argv[1]))"


def _aims(state: JobState, view: View) -> list[Aim]:
    rows, troubled = view.facts.rows(JOB_INFO, state=state), troubled_jobs(view)
    aims = (Aim(view.profile.name, row.label("job_id"), row.label("name")) for row in rows)
    return sorted(aims, key=lambda aim: (aim.subject not in troubled, aim.name.casefold()))


def _find(context: Context, subject: str) -> Job | None:
    return next((job for job in read_jobs(context) or () if clean_id(job.id) == subject), None)


def _job(context: Context, subject: str, state: JobState) -> Job:
    job = _find(context, subject)
    if job is None or job.state is not state:
        raise NoUse(f"that job is {job.state if job else 'gone'}")
    return job


def _runs(context: Context, job: Job) -> JobRuns:
    history = read_history(context)
    return (history.by_job.get(job.id) if history else None) or JobRuns()


def _is_ticking(context: Context) -> bool:
    gateway = known_gateway(context)
    return bool(gateway and gateway.up and context.now - (gateway.beat_at or context.now) < ticker.STALE_AFTER)


def _plan_run(site: Site) -> Plan:
    context = site.look()
    job = _job(context, site.subject, JobState.ACTIVE)
    if is_halted(context):
        raise NoUse("Hermes is paused by its emergency stop")
    if by_gateway := _is_ticking(context):
        if _runs(context, job).open:
            raise NoUse("that job is running now")
        program = engine.python(site, context, "-P", "-c", _MAKE_DUE, job.id)
    else:
        program = engine.hermes(site, context, "cron", "run", "--", job.id)
    note = "The gateway runs it within a minute." if by_gateway else "The gateway is not at work, so it runs by itself."
    carry_out = partial(_run, site, job, _runs(context, job), program, by_gateway)
    return Plan(carry_out, (job.id, job.last_run_at, by_gateway), [line(note)])


async def _run(site: Site, before: Job, earlier: JobRuns, program: Program, by_gateway: bool, launch: Launch) -> Effect:
    def ended(context: Context) -> Effect | None:
        job, runs = _find(context, site.subject), _runs(context, before)
        if set(runs.open) - set(earlier.open):
            return None
        if job is None:  # 0.19 deletes a job after its last run
            if runs.newest is None or runs.newest == earlier.newest:
                return Effect("the job was deleted meanwhile", False)
            return Effect(f"it ran for the last time{', and failed' * runs.newest.failed}", not runs.newest.failed)
        if job.last_run_at == before.last_run_at:
            return None
        if job.error:
            return Effect(f"it ran, and failed ({job.diagnosis.cause if job.diagnosis else job.error})", False)
        if job.delivery_error:
            return Effect(f"it ran, but its result was not delivered ({job.delivery_error})", False)
        return Effect("it ran well, and Hermes reports no failed delivery", True)

    def ended_or_lost(context: Context) -> Effect | None:
        return ended(context) or (
            None if _is_ticking(context) else Effect("the gateway stopped before it ended", False)
        )

    if not by_gateway:  # the command of 0.22 does not exit after a model call
        command = await launch(program, _LONGEST_RUN, until=partial(site.until, ended, _LONGEST_RUN + MINUTE))
        return await site.until(ended, 0) or Effect(
            f"Hermes did not finish a run (its command: {command.words})", False
        )
    if not (command := await launch(program, _TO_ANSWER)).worked:
        return Effect(f"Hermes did not take it (its command: {command.words})", False)
    return await site.until(ended_or_lost, _WATCHED) or Effect("it has not ended in 10 minutes; /jobs will tell", None)


def _plan_switch(verb: str, before: JobState, after: JobState, note: str, site: Site) -> Plan:
    context = site.look()
    job = _job(context, site.subject, before)
    program = engine.hermes(site, context, "cron", verb, "--", job.id)

    async def switch(launch: Launch) -> Effect:
        command = await launch(program, _TO_ANSWER)
        now = await site.until(partial(_find, subject=site.subject), 2)
        if now and now.state is after:
            return Effect(f"the job is {after}", True)
        return Effect(
            f"the job is {now.state if now else 'not found'}, not {after} (its command: {command.words})", False
        )

    return Plan(switch, job.id, [line(note)])


REMEDIES = (
    Remedy(
        "run",
        "Run now",
        _plan_run,
        by_hand="cron run {id}",
        fits=lambda issue: issue.cause not in _FAILS_AGAIN,
        aims=partial(_aims, JobState.ACTIVE),
        noun="job",
    ),
    Remedy(
        "pause",
        "Pause job",
        partial(_plan_switch, "pause", JobState.ACTIVE, JobState.PAUSED, "It will not run until you resume it."),
        by_hand="cron pause {id}",
        aims=partial(_aims, JobState.ACTIVE),
        noun="job",
    ),
    Remedy(
        "resume",
        "Resume job",
        partial(_plan_switch, "resume", JobState.PAUSED, JobState.ACTIVE, "It will run by its schedule again."),
        by_hand="cron resume {id}",
        aims=partial(_aims, JobState.PAUSED),
        noun="job",
    ),
)
