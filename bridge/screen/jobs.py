"""The optional second fold: every cron job, by how often it runs."""

import math
from collections import defaultdict
from collections.abc import Sequence

from exporter.screen import humanize
from exporter.screen.document import Fold, Line, bold, line, name
from exporter.screen.topic import View
from exporter.sources.cron import INTERVAL, JOB_INFO, NEXT_RUN
from exporter.sources.cron.screen import troubled_jobs

_RESTING = {"paused": (1, "Paused"), "completed": (2, "Done")}


def jobs_fold(views: Sequence[View]) -> Fold:
    groups: defaultdict[tuple[int, float, str], list[tuple[float, Line]]] = defaultdict(list)
    for view in views:
        intervals, next_runs = view.facts.by(INTERVAL, "job_id"), view.facts.by(NEXT_RUN, "job_id")
        troubled = troubled_jobs(view)
        for job in view.facts.rows(JOB_INFO):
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
