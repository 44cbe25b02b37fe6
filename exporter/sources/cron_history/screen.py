"""Cron runs that are under way, stuck or cut short."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, line
from exporter.screen.topic import Topic, View
from exporter.sources import cron_history, gateway
from exporter.sources.cron.screen import job_name
from exporter.sources.cron_history.issues import CRON_STUCK


def _details(view: View) -> Iterator[Line]:
    stored = view.facts.by(cron_history.RUNS, "status")
    if stored.get("failed"):
        yield line(f"{stored['failed']:.0f} of the last {humanize.plural(sum(stored.values()), 'run')} failed")
    stuck = {issue.subject for issue in view.profile.issues_of(CRON_STUCK)}
    for job_id, since in view.facts.by(cron_history.RUNNING_SINCE, "job_id").items():
        if job_id not in stuck:
            yield line(job_name(view, job_id), f" is running ({humanize.duration(view.now - since)})")


def _under_way(view: View) -> Iterator[tuple[str, float]]:
    if (running := view.facts.rows(cron_history.RUNNING_SINCE)) and view.facts.value(gateway.UP) != 0:
        yield "cron job", len(running)


TOPIC = Topic(details=_details, under_way=_under_way)
