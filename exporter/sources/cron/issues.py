"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, Case, Cause, critical, warning
from exporter.probes.cron.jobs import UNRUNNABLE, UNVERIFIED
from exporter.probes.gateway import NO_GATEWAY

SCRIPT, SKILL = "script", "skill"
NOT_FIRED, NOWHERE = "did not fire", "nowhere to send"

CRON_TICKER_SILENT = critical(
    "cron_ticker_silent",
    "Cron starts no jobs",
    rule="Jobs are active, and the ticker has not run for 200 s.",
    cost="No scheduled job of this profile runs.",
    hint="Send `/restart`, or run `hermes gateway restart`.",
    recovery="Cron is no longer stalled",
    by_age=True,
    under=(*NO_GATEWAY, "file_unreadable"),
    follows=(UPDATE,),
    remedies=("restart",),
)
CRON_TICKS_FAILING = critical(
    "cron_ticks_failing",
    "Cron fails before it starts a job",
    rule="The ticker runs, but no tick has succeeded for 200 s.",
    cost="No scheduled job of this profile runs.",
    hint="Send /restart. If it goes on, run `hermes cron status`, and check disk space and `cron/jobs.json`.",
    recovery="Cron starts jobs again",
    by_age=True,
    under=(*NO_GATEWAY, "file_unreadable"),
    follows=(UPDATE,),
    remedies=("restart",),
)
CRON_FAILED = warning(
    "cron_failed",
    "Cron run failed",
    rule="An active job's last run failed, or a fire did not reach its runner; or a finished job's did, within 24 "
    "hours.",
    cost="The job's work was not done. The issue ends with its next good run, or when you pause it.",
    hint="Tell the agent: “Why did job {id} fail?” To try again, run `hermes cron run {id}`.",
    recovery="Cron job no longer fails",
    subject="job id",
    by_reason={
        NOT_FIRED: Case("Cron job was not started", "Send /restart, then run `hermes cron run {id}`."),
        Cause.CONTEXT_TOO_LONG: Case(hint="Tell the agent: “Make job {id} read less in one run”, or send `/model`."),
        Cause.MODEL_GONE: Case(hint="Tell the agent: “Give job {id} another model”."),
        Cause.SCRIPT: Case(hint="Tell the agent: “Mend the script of job {id}”. Its output is in `cron/output/{id}`."),
    },
    under=("config_invalid", "provider_failing", "turns_failing", "cron_unscheduled"),
    follows=(UPDATE, "model", "cron"),
    remedies=("restore-config", "restart", "run"),
)
CRON_UNDELIVERED = warning(
    "cron_undelivered",
    "Cron result not delivered",
    rule="An active job ran, but its result was not sent, or has no chat to go to.",
    cost="The job ran, but nobody got its result. It is kept in `cron/output`.",
    hint="Tell the agent: “Deliver job {id} to this chat”. Or run `hermes cron edit {id} --deliver telegram`.",
    recovery="Cron delivery no longer fails",
    by_reason={
        NOWHERE: Case(hint="Send /sethome in your chat. To only keep it, run `hermes cron edit {id} --deliver local`.")
    },
    subject="job id",
    remedies=("run",),
)
CRON_BLOCKED = warning(
    "cron_blocked",
    "Cron job is blocked",
    rule="Hermes refuses to run the job with its present config.",
    cost="Hermes checked the job's set-up and will not start it, for example for want of a login.",
    hint="Tell the agent: “Set up what job {id} lacks”. `hermes cron list` shows it too.",
    recovery="Cron job is no longer blocked",
    subject="job id",
    under=("config_invalid",),
    follows=(UPDATE, "model", "cron"),
    remedies=("restore-config",),
)
CRON_OVERDUE = warning(
    "cron_overdue",
    "Cron job is overdue",
    rule="An active job is later than `cron.overdue_after`.",
    cost="Its time has passed, and it has not started.",
    hint="Send `/restart`. To run it now, use `hermes cron run {id}`.",
    recovery="Cron job is no longer overdue",
    subject="job id",
    by_age=True,
    under=(*NO_GATEWAY, "file_unreadable", "cron_ticker_silent", "cron_ticks_failing"),
    remedies=("restart",),
)
CRON_HOLLOW = warning(
    "cron_hollow",
    "Cron job ran incomplete",
    rule="The last run says `ok`, but its script failed or a skill was missing. The reason is `script` or `skill`.",
    cost="Hermes calls the run good, but the model had to answer without the job's data or instructions.",
    hint="Tell the agent: “Check the script and skills of job {id}”. To try again, run `hermes cron run {id}`.",
    recovery="Cron job no longer runs incomplete",
    by_reason={
        SCRIPT: Case(hint="Tell the agent: “Mend the script of job {id}”. Its output is in `cron/output/{id}`."),
        SKILL: Case(hint="Tell the agent: “Install the skill that job {id} lacks, or take it off the job”."),
    },
    subject="job id",
)
CRON_REPORTS_FAILURE = warning(
    "cron_reports_failure",
    "Cron job reports a failure",
    rule="Three answers in a row have a word of failure in their first 160 characters and 4 lines, or one is Hermes' "
    "own notice of failure. `0 failed` and `no errors` do not count.",
    cost="Hermes calls the runs good, but the job itself says that its work was not done.",
    hint="Read its last answer, in your chat or in `cron/output/{id}`, and mend what it names. If the job is there to "
    "report failures, set `cron_reports_failure:{id}` to `ignore` in `exporter.severity`.",
    recovery="Cron job no longer reports a failure",
    remedies=("run",),
    normal="Normal for this job",
    subject="job id",
    under=("cron_failed", "cron_blocked", "cron_hollow"),
)
CRON_HALTED = warning(
    "cron_halted",
    "Hermes paused a cron job",
    rule="Hermes itself paused the job. A pause by you or by the agent raises nothing.",
    cost="The job will not run again until it is resumed.",
    hint="Tell the agent: “Resume job {id}”. To leave it paused, run `hermes cron pause {id}`.",
    recovery="Cron job is no longer paused by Hermes",
    remedies=("resume",),
    by_reason={
        UNVERIFIED: Case(hint="Check whether its last run did its work, then tell the agent: “Resume job {id}”."),
        UNRUNNABLE: Case(hint="Tell the agent: “Give job {id} a prompt or a script, and resume it”."),
    },
    subject="job id",
)
CRON_UNSCHEDULED = warning(
    "cron_unscheduled",
    "Cron job will never run",
    rule="An enabled job has no next run, and Hermes cannot work one out.",
    cost="It is enabled, but its schedule is missing, wrong or past, so Hermes passes over it without a word.",
    hint="Tell the agent: “Give job {id} a new schedule”. Or run `hermes cron edit {id} --schedule 'every 1h'`.",
    recovery="Cron job no longer lacks a schedule",
    subject="job id",
)
CRON_MISSED = warning(
    "cron_missed",
    "Cron job missed your deadline",
    rule="A job in `cron.expect` has had no good run for that long, even if it was paused or deleted.",
    cost="It has gone longer without a good run than `exporter.cron.expect` allows.",
    hint="Tell the agent: “Resume job {id} if it is paused, and run it”. "
    "If you retired it, take it out of `cron.expect`.",
    recovery="Cron job is no longer past your deadline",
    subject="job id",
    by_age=True,
    under=(
        *NO_GATEWAY,
        "file_unreadable",
        "cron_ticker_silent",
        "cron_ticks_failing",
        "dispatch_halted",
        "cron_unscheduled",
        "cron_failed",
        "cron_blocked",
        "cron_undelivered",
        "cron_hollow",
        "cron_reports_failure",
        "cron_halted",
        "cron_overdue",
        "cron_stuck",
        "cron_interrupted",
    ),
    remedies=("run",),
)
