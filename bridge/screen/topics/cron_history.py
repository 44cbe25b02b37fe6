"""Cron runs that are under way, stuck or cut short."""

from collections.abc import Iterator

from bridge.screen.topic import Topic, View, Wording
from bridge.screen.topics.cron import job_name
from bridge.text import humanize
from bridge.text.document import Line, line
from exporter.sources import cron_history


def _details(view: View) -> Iterator[Line]:
    stored = view.facts.by(cron_history.RUNS, "status")
    if stored:
        yield line(f"{stored.get('failed', 0):.0f} of the last {humanize.plural(sum(stored.values()), 'run')} failed")
    stuck = {issue.subject for issue in view.profile.issues_of(cron_history.STUCK)}
    for job_id, since in view.facts.by(cron_history.RUNNING_SINCE, "job_id").items():
        if job_id not in stuck:
            yield line(job_name(view, job_id), f" is running ({humanize.duration(view.now - since)})")


WORDING = {
    cron_history.STUCK: Wording(
        "Cron run is stuck",
        "The run neither ends nor fails, and the job's later runs wait behind it.",
        "Send /restart, or run `hermes gateway restart`. Hermes then writes the run off and frees the job.",
        recovery="Cron run is no longer stuck",
    ),
    cron_history.INTERRUPTED: Wording(
        "Cron run was cut short",
        "The gateway went away in mid-run. Hermes does not retry, and the work may be half done.",
        "Check what it left behind. Then ask Hermes to run job {id} again, or run `hermes cron run {id}`.",
        recovery="Cron job no longer needs a rerun",
    ),
}

TOPIC = Topic("cron_history", "Cron history", WORDING, _details)
