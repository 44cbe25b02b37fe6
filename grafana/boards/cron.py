from exporter.sources import cron, cron_history, usage
from exporter.sources.cron import expected, results, ticker, totals
from grafana import looks
from grafana.board import Board
from grafana.boards import kanban
from grafana.panels import bars, figure, graph
from grafana.query import age, in_range, instant, of, per_hour, total
from grafana.tables import Column, table


def _named(values: str) -> str:
    """Gives each job's value its name. In a step that spans a rename, one job has two."""
    names = f"topk by (profile, job_id) (1, {of(cron.JOB_INFO)})"
    return f"max by (profile, job_id) ({values}) * on (profile, job_id) group_left (name) {names}"


_CRON_NOW = [
    figure("Jobs", "By state.", {"{{state}}": total(of(cron.JOBS), "state")}, looks.COUNT),
    figure(
        "Ticker",
        "Time since the scheduler last ran, and since it last ran without an error. It ticks every minute.",
        {"ran ({{profile}})": age(of(ticker.HEARTBEAT)), "succeeded ({{profile}})": age(of(ticker.LAST_SUCCESS))},
        looks.SECONDS,
    ),
    figure(
        "Stored runs",
        "Runs in Hermes' history, which it prunes.",
        {"{{status}}": total(of(cron_history.RUNS), "status")},
        looks.COUNT,
    ),
]
_JOBS = table(
    "Jobs by frequency",
    "Every job, the most frequent first. The streaks count failures in a row.",
    of(cron.JOB_INFO),
    {"name": "Job", "frequency": "Frequency", "state": "State", "profile": "Profile", "job_id": "Id"},
    [
        Column("Every", of(cron.INTERVAL), looks.SECONDS, blank="-"),
        Column("Last run", instant(of(cron.LAST_RUN)), looks.WHEN),
        Column("Took", of(cron_history.LAST_DURATION), looks.SECONDS),
        Column("Next run", instant(of(cron.NEXT_RUN)), looks.WHEN, blank="-"),
        Column("Running for", age(of(cron_history.RUNNING_SINCE)), looks.SECONDS, blank="-"),
        Column("Failed runs", of(cron.STREAK), looks.FAULTS),
        Column("Reported failures", of(results.REPORTED_STREAK), looks.FAULTS, blank="-"),
        Column("Failed deliveries", of(cron.DELIVERY_STREAK), looks.FAULTS),
    ],
    key=("profile", "job_id"),
    sort="Every",
)
_FAILURES = [
    table(
        "Last failure of each job",
        "When a job last failed, why, and when it next succeeded.",
        f"{of(cron.LAST_FAILURE)} * on (profile, job_id) group_left (name) {of(cron.JOB_INFO)}",
        {"name": "Job", "reason": "Reason", "profile": "Profile", "job_id": "Id"},
        [
            Column("Failed", instant(of(cron.LAST_FAILURE)), looks.WHEN),
            Column("Recovered", instant(of(cron_history.RECOVERED)), looks.WHEN, blank="-"),
        ],
        key=("profile", "job_id"),
        sort="-Failed",
        empty="None reported",
    ),
    graph(
        "Failures in a row",
        "A line rises with each failed run and falls at the first success.",
        {"{{name}} ({{profile}})": _named(of(cron.STREAK))},
        looks.COUNT,
    ),
]
_RUNS = [
    graph(
        "Runs per hour", "By how they ended.", {"{{status}}": per_hour(of(totals.RUNS_TOTAL), "status")}, stacked=True
    ),
    graph(
        "Deadline used",
        "Time since a job's last good run, as a share of what exporter.cron.expect allows it.",
        {"{{job_id}} ({{profile}})": f"({age(of(expected.LAST_GOOD))}) / {of(expected.EXPECTED)}"},
        looks.SHARE_USED,
    ),
]
_COSTS = [
    graph(
        "Duration of the last run",
        "How long each job's newest finished run took.",
        {"{{name}} ({{profile}})": _named(of(cron_history.LAST_DURATION))},
        looks.SECONDS,
    ),
    bars(
        "Cost in this range",
        "Hermes' estimate for the ten dearest jobs.",
        {"{{name}} ({{profile}})": f"sort_desc(topk(10, {_named(in_range(of(usage.JOB_COST), 'profile', 'job_id'))}))"},
        looks.DOLLARS,
    ),
]

BOARD = Board(
    "hermes-cron",
    "Cron and Kanban",
    "Scheduled jobs and their failures, and the flow of cards.",
    {"Cron": [_CRON_NOW, [_JOBS], _FAILURES, _RUNS, _COSTS], "Kanban": kanban.LINES},
)
