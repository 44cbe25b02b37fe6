from typing import Any

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.stage import PID, START_TICKS, Stage
from exporter.sources.kanban import issues

ORCHARD = "kanban/boards/orchard/kanban.db"
RUNNING, DONE, CARD = "t_5be1c07a", "t_90d3f6a2", "t_c41e7b09"
WORKER = PID + 311

_SCHEMA = """
CREATE TABLE tasks (id PRIMARY KEY, title, status, assignee, block_kind, created_at, completed_at, claim_lock,
    claim_expires, worker_pid, max_runtime_seconds, current_run_id);
CREATE TABLE task_runs (id INTEGER PRIMARY KEY, task_id, outcome, started_at, ended_at, claim_lock, worker_pid,
    last_heartbeat_at, max_runtime_seconds);
CREATE TABLE task_events (id INTEGER PRIMARY KEY, task_id, run_id, kind, payload, created_at);
CREATE TABLE task_links (parent_id, child_id);
"""


def populate(stage: Stage) -> None:
    with stage.database(ORCHARD) as database:
        database.executescript(_SCHEMA)
    add_card(stage, DONE, "done", 5 * HOUR, completed_at=stage.now - 3 * HOUR)
    insert(stage, "task_runs", task_id=DONE, outcome="completed", ended_at=stage.now - 3 * HOUR)
    held: dict[str, Any] = {"claim_lock": f"{stage.processes.hostname()}:{PID}", "worker_pid": WORKER}
    began = stage.now - 2 * HOUR
    insert(stage, "task_runs", id=7, task_id=RUNNING, started_at=began, last_heartbeat_at=stage.now - 25, **held)
    add_card(stage, RUNNING, "running", 2 * HOUR, current_run_id=7, claim_expires=stage.now + 14 * MINUTE, **held)
    add_card(stage, "t_2fa8d514", "todo", 2 * HOUR, parent=RUNNING)
    worker = stage.processes.add(WORKER, START_TICKS + 1, began)
    worker.arguments = ["hermes", "chat", "-q", f"work kanban task {RUNNING}"]


def insert(stage: Stage, table: str, **row: object) -> None:
    with stage.database(ORCHARD) as database:
        database.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )


def add_card(
    stage: Stage,
    card: str,
    status: str,
    seconds_ago: float,
    event: str = "created",
    parent: object = None,
    **row: object,
) -> None:
    then = stage.now - seconds_ago
    insert(stage, "tasks", id=card, status=status, created_at=then, **{"title": "Prune", "assignee": "default", **row})
    insert(stage, "task_events", task_id=card, kind=event, created_at=then)
    if parent:
        insert(stage, "task_links", parent_id=parent, child_id=card)


def change(stage: Stage, table: str, column: str, value: object) -> None:
    """Of the running card, or of its run."""
    with stage.database(ORCHARD) as database:
        database.execute(f"UPDATE {table} SET {column} = ? WHERE worker_pid = ?", (value, WORKER))


def _cycle(stage: Stage) -> None:
    add_card(stage, CARD, "todo", 3 * HOUR, parent="t_77ab30de")
    add_card(stage, "t_77ab30de", "todo", 3 * HOUR, parent=CARD)


def _recovery_chain(stage: Stage) -> None:
    for number in range(3):
        add_card(stage, f"t_e0a1b2c{number}", "blocked", HOUR, "blocked", DONE, title="Recover: prune")


def _quiescent(stage: Stage) -> None:
    change(stage, "tasks", "status", "blocked")
    del stage.processes.by_pid[WORKER]


SCENES = {
    issues.KANBAN_NOT_DISPATCHED: lambda stage: add_card(stage, CARD, "ready", 95 * MINUTE),
    issues.KANBAN_NOT_PROMOTED: lambda stage: add_card(stage, CARD, "todo", 4 * HOUR, parent=DONE),
    issues.KANBAN_RUN_MISMATCH: lambda stage: change(stage, "tasks", "current_run_id", None),
    issues.KANBAN_WORKER_DEAD: lambda stage: stage.processes.by_pid.pop(WORKER),
    issues.KANBAN_HEARTBEAT_STALE: lambda stage: change(
        stage, "task_runs", "last_heartbeat_at", stage.now - 80 * MINUTE
    ),
    issues.KANBAN_CLAIM_EXPIRED: lambda stage: change(stage, "tasks", "claim_expires", stage.now - 20 * MINUTE),
    issues.KANBAN_OVERRUN: lambda stage: change(stage, "tasks", "max_runtime_seconds", 90 * MINUTE),
    issues.KANBAN_GAVE_UP: lambda stage: add_card(stage, CARD, "blocked", 7 * HOUR, "gave_up"),
    issues.KANBAN_BLOCK_LOOP: lambda stage: add_card(stage, CARD, "triage", 8 * HOUR, "block_loop_detected"),
    issues.KANBAN_CYCLE: _cycle,
    issues.KANBAN_GATE_STALE: lambda stage: add_card(
        stage, CARD, "blocked", 3 * DAY, "blocked", block_kind="needs_input"
    ),
    issues.KANBAN_RECOVERY_CHAIN: _recovery_chain,
    issues.KANBAN_QUIESCENT: _quiescent,
    issues.KANBAN_UNREADABLE: lambda stage: stage.write(ORCHARD, "not a database, not any more"),
}
