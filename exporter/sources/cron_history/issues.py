"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning
from exporter.probes.gateway import NO_GATEWAY

CRON_STUCK = warning(
    "cron_stuck",
    "Cron run is stuck",
    rule="A run's process is gone, or it has made no progress for `cron.stuck_after`.",
    cost="The run neither ends nor fails, and the job's later runs wait behind it.",
    hint="Send /restart, or run `hermes gateway restart`. Hermes then writes the run off and frees the job.",
    recovery="Cron run is no longer stuck",
    subject="job id",
    by_age=True,
    under=NO_GATEWAY,
    remedies=("restart",),
)
CRON_INTERRUPTED = warning(
    "cron_interrupted",
    "Cron run was cut short",
    rule="The job's newest run was cut short by a restart.",
    cost="The gateway went away in mid-run. Hermes does not retry, and the work may be half done.",
    hint="Tell the agent: “Check what the last run of job {id} left behind, then run it again”.",
    recovery="Cron job no longer needs a rerun",
    subject="job id",
    under=NO_GATEWAY,
    remedies=("run",),
)
