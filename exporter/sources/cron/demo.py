import os

from exporter.base.clock import HOUR, MINUTE
from exporter.sdk.stage import PID, START_TICKS, Stage
from exporter.sources.cron import issues
from exporter.sources.cron_history.issues import CRON_INTERRUPTED, CRON_STUCK

STOCK_SYNC, BRIEFING = "3f9a1c7be240", "a41d08c6e5f7"
_JOBS = (
    (STOCK_SYNC, "stock-sync", {"kind": "interval", "minutes": 15}, 6 * MINUTE, 9 * MINUTE),
    (BRIEFING, "morning-briefing", {"kind": "cron", "expr": "0 7 * * 1-5"}, 3 * HOUR, 21 * HOUR),
    ("c07e55b1d9a3", "inbox-triage", {"kind": "interval", "minutes": 60}, 25 * MINUTE, 35 * MINUTE),
    ("e8b2f6409c1d", "nightly-backup", {"kind": "cron", "expr": "30 2 * * *"}, 7 * HOUR, 17 * HOUR),
)


def populate(stage: Stage) -> None:
    jobs = [
        {"id": job_id, "name": name, "prompt": "…", "schedule": schedule, "enabled": True, "state": "scheduled"}
        | {"last_status": "ok", "last_run_at": stage.iso(last), "next_run_at": stage.iso(-due)}
        for job_id, name, schedule, last, due in _JOBS
    ]
    stage.write("cron/jobs.json", {"jobs": jobs})
    _tick(stage, 20, 20)
    with stage.database("cron/executions.db") as database:
        database.execute(
            "CREATE TABLE executions (job_id, status, claimed_at, started_at, finished_at, error,"
            " pid, process_started_at, delivery_outcome)"
        )
    for job_id, _, _, last, _ in _JOBS:
        add_run(stage, job_id, "completed", last + 8)
    add_run(stage, BRIEFING, "failed", 27 * HOUR)


def add_run(stage: Stage, job_id: str, status: str, seconds_ago: float) -> None:
    began, ended = stage.iso(seconds_ago), None if status == "running" else stage.iso(seconds_ago - 8)
    error = "Request timed out" if status == "failed" else None
    with stage.database("cron/executions.db") as database:
        row = (job_id, status, began, began, ended, error, PID, START_TICKS)
        database.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)


def change_job(stage: Stage, job_id: str = STOCK_SYNC, **fields: object) -> None:
    with stage.edit("cron/jobs.json") as stored:
        next(job for job in stored["jobs"] if job["id"] == job_id).update(fields)


def _tick(stage: Stage, beat_ago: float, success_ago: float) -> None:
    stage.write("cron/ticker_heartbeat", f"{stage.now - beat_ago} {PID}")
    stage.write("cron/ticker_last_success", f"{stage.now - success_ago}")


def _failed(stage: Stage) -> None:
    change_job(stage, last_status="error", last_error="Script timed out after 120s", failure_streak=3)


def _hollow(stage: Stage) -> None:
    output = "# Cron Job: stock-sync\n\n## Prompt\n\n## Script Error\n…\n\n## Response\n\nNo figures today.\n"
    stage.write(f"cron/output/{STOCK_SYNC}/2000-01-01_09-00-00.md", output)
    change_job(stage, last_run_at=stage.iso(5 * MINUTE))


def add_answers(stage: Stage, *answers: str, job_id: str = STOCK_SYNC) -> None:
    """Oldest first, a quarter of an hour apart, up to the job's last run."""
    for runs_ago, answer in enumerate(reversed(answers)):
        ago = (6 + 15 * runs_ago) * MINUTE
        name = stage.iso(ago)[:19].replace("T", "_").replace(":", "-")
        text = f"# Cron Job: …\n\n## Prompt\n\n…\n\n## Response\n\n{answer}\n"
        os.utime(stage.write(f"cron/output/{job_id}/{name}.md", text), (stage.now - ago,) * 2)


def _reports_failure(stage: Stage) -> None:
    add_answers(stage, *["Sync failed: the remote refused the push."] * 4)
    change_job(stage, last_run_at=stage.iso(6 * MINUTE - 1))


def _halted(stage: Stage) -> None:
    change_job(stage, enabled=False, state="paused", paused_at=stage.iso(HOUR), paused_reason="Canonical cron unknown")


def _missed(stage: Stage) -> None:
    stage.settings["cron"] = {"expect": {"nightly-backup": "26h"}}
    change_job(stage, _JOBS[-1][0], state="paused", last_run_at=stage.iso(55 * HOUR))


SCENES = {
    "unknown": lambda stage: stage.write("cron/jobs.json", '{"jobs": [{"id": "3f9a'),
    issues.CRON_TICKER_SILENT: lambda stage: _tick(stage, 40 * MINUTE, 40 * MINUTE),
    issues.CRON_TICKS_FAILING: lambda stage: _tick(stage, 20, 40 * MINUTE),
    issues.CRON_FAILED: _failed,
    issues.CRON_UNDELIVERED: lambda stage: change_job(stage, last_delivery_error="platform 'slack' not configured"),
    issues.CRON_BLOCKED: lambda stage: change_job(stage, last_status="blocked_config", last_error="[blocked_config]"),
    issues.CRON_OVERDUE: lambda stage: change_job(stage, next_run_at=stage.iso(70 * MINUTE)),
    issues.CRON_HOLLOW: _hollow,
    issues.CRON_REPORTS_FAILURE: _reports_failure,
    issues.CRON_HALTED: _halted,
    issues.CRON_UNSCHEDULED: lambda stage: change_job(stage, schedule={}, next_run_at=None),
    issues.CRON_MISSED: _missed,
    CRON_STUCK: lambda stage: add_run(stage, BRIEFING, "running", 2.5 * HOUR),
    CRON_INTERRUPTED: lambda stage: add_run(stage, BRIEFING, "unknown", 1 * HOUR),
}
