"""A large home on a bad day, in the schema of Hermes 0.19: failing jobs, stuck cards and a log full of errors."""

import json
import random
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.home import HISTORY, Size, iso, without_triggers
from exporter.base.clock import HOUR, MINUTE

_LOG_BYTES = 2 * 1024 * 1024
_PLATFORMS = ("telegram", "discord", "slack")
_MODELS = (
    ("anthropic/claude-sonnet-4", "openrouter"),
    ("claude-opus-4-6", "anthropic"),
    ("gpt-5", "openai"),
    ("deepseek-chat", "deepseek"),
)
_TOOLS = ("terminal", "read_file", "web_search", "patch")
_TURN = ("user", "assistant", "tool", "assistant", "tool", "assistant")
_WORDS = ("check", "the", "backup", "report", "disk", "deploy", "build", "today", "server", "file", "notes", "plan")
_CARD_STATES = ("done",) * 12 + ("todo",) * 3 + ("ready",) * 2 + ("blocked", "running", "triage")
_RECORDS = (
    "WARNING gateway.run: synthetic reconnect attempt {}",
    "WARNING agent.conversation_loop: API call failed (attempt 1/3) HTTP 429: synthetic {}",
    "ERROR cron.scheduler: Job 'job-0003' failed: RuntimeError: synthetic {}\n"
    'Traceback (most recent call last):\n  File "scheduler.py", line 1, in run_job\nRuntimeError: synthetic',
)


def _replace_rows(database: sqlite3.Connection, table: str, columns: str, rows: Iterable[tuple[object, ...]]) -> None:
    database.execute(f"DELETE FROM {table}")
    database.executemany(f"INSERT INTO {table} ({columns}) VALUES ({','.join('?' for _ in columns.split(','))})", rows)


def fill_sessions(path: Path, size: Size, now: float) -> None:
    chance, each = random.Random(0), size.messages // size.sessions
    sessions, usage = [], []
    for number in range(size.sessions):
        start = now - 10 * MINUTE - (HISTORY - HOUR) * (1 - (number + 1) / size.sessions)
        name, end = f"{time.strftime('%Y%m%d_%H%M%S', time.gmtime(start))}_{number:06x}", start + 10 * each
        tokens = chance.randint(2000, 90000), chance.randint(200, 6000), chance.randint(0, 200000)
        billed = *_MODELS[number % 4], 15, *tokens, (3 * tokens[0] + 15 * tokens[1]) / 1e6, "estimated"
        ended = (None, None) if number >= size.sessions - 3 else (end, "session_reset")
        sessions.append((name, _PLATFORMS[number % 3], start, *ended, each, 10, *billed))
        usage.append((name, start, end, *billed))
    texts = [" ".join(chance.choices(_WORDS, k=chance.randint(8, 60))) for _ in range(997)]
    calls = {tool: json.dumps([{"id": "c1", "function": {"name": tool, "arguments": "{}"}}]) for tool in _TOOLS}

    def messages() -> Iterator[tuple[object, ...]]:
        for name, start, *_ in usage:
            for step in range(each):
                role, tool = _TURN[step % 6], _TOOLS[step // 6 % 4]
                call, used = calls[tool] if step % 6 in (1, 3) else None, tool if role == "tool" else None
                yield name, role, chance.choice(texts), call, used, start + 10 * step

    bill = "model,billing_provider,api_call_count,input_tokens,output_tokens,cache_read_tokens,estimated_cost_usd"
    own = "id,source,started_at,ended_at,end_reason,message_count,tool_call_count"
    with without_triggers(path) as database:
        _replace_rows(database, "sessions", f"{own},{bill},cost_status", sessions)
        _replace_rows(database, "session_model_usage", f"session_id,first_seen,last_seen,{bill},cost_status", usage)
        _replace_rows(database, "messages", "session_id,role,content,tool_calls,tool_name,timestamp", messages())


def fill_the_rest(home: Path, size: Size, now: float) -> None:
    _fill_cron(home / "cron", size, now)
    _fill_board(home / "kanban.db", size, int(now))
    records: list[str] = []
    written = 0
    while written < _LOG_BYTES:  # one a minute, up to now
        stamp = iso(now - MINUTE * len(records))[:19].replace("T", " ")
        records.append(f"{stamp},000 {_RECORDS[len(records) % 3].format(len(records))}\n")
        written += len(records[-1])
    (home / "logs").mkdir()
    (home / "logs" / "errors.log").write_text("".join(reversed(records)), encoding="utf-8")
    (home / "logs" / "agent.log").write_text("".join(reversed(records[:100])), encoding="utf-8")


def _fill_cron(folder: Path, size: Size, now: float) -> None:
    sample = json.loads((folder / "jobs.json").read_text(encoding="utf-8"))["jobs"][0]
    sample |= {
        "schedule": {"kind": "interval", "minutes": 60, "display": "every 60m"},
        "created_at": iso(now - HISTORY),
    }
    jobs, runs = [], []
    for number in range(size.jobs):
        last = now - 120 - number * 37 % 1500
        job = sample | {"id": f"{number + 1:012x}", "name": f"job-{number:04}", "last_status": "ok"}
        job |= {"last_run_at": iso(last), "next_run_at": iso(last + HOUR)}
        if number % 30 == 3:
            job |= {"last_status": "error", "last_error": "RuntimeError: synthetic failure"}
        elif number % 30 == 7:
            job |= {"last_delivery_error": "synthetic delivery failure"}
        elif number % 10 == 9:
            job |= {"enabled": False, "state": "paused", "paused_at": iso(last + MINUTE)}
        jobs.append(job)
    (folder / "jobs.json").write_text(json.dumps({"jobs": jobs}, indent=2), encoding="utf-8")
    for number in range(size.runs):
        age, job = number // size.jobs, jobs[number % size.jobs]
        end = datetime.fromisoformat(job["last_run_at"]).timestamp() - age * HOUR
        outcome = ("failed", job["last_error"]) if job["last_status"] == "error" and age < 3 else ("completed", None)
        runs.append(
            (f"{number:032x}", job["id"], "builtin", "0" * 32, 0, iso(end - 41), iso(end - 40), iso(end), *outcome)
        )
    columns = "id,job_id,source,process_id,pid,claimed_at,started_at,finished_at,status,error"
    with closing(sqlite3.connect(folder / "executions.db")) as database, database:
        _replace_rows(database, "executions", columns, runs)


def _fill_board(path: Path, size: Size, now: int) -> None:
    cards, events, runs = [], [], []
    for number in range(size.cards):
        card, state = f"t_{number:08x}", _CARD_STATES[number % len(_CARD_STATES)]
        created = now - 1800 - int(HISTORY * (1 - (number + 1) / size.cards))
        outcome = {"done": "completed", "blocked": "blocked"}.get(state)
        started = now - 300 if state == "running" else created + 60 if outcome else None
        ended = created + 660 if outcome else None
        claim = ("synthetic:0", now + 900, now) if state == "running" else (None, None, None)
        cards.append(
            (card, f"Card {number}", "default", state, created, started, ended if state == "done" else None, *claim)
        )
        events += [
            (card, kind, at) for kind, at in (("created", created), ("claimed", started), (outcome, ended)) if at
        ]
        runs += [(card, "default", state, started, ended, outcome)] if started else []
    columns = "id,title,assignee,status,created_at,started_at,completed_at,claim_lock,claim_expires,last_heartbeat_at"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("DELETE FROM task_links; DELETE FROM task_comments;")
        _replace_rows(database, "tasks", columns, cards)
        _replace_rows(database, "task_events", "task_id,kind,created_at", events)
        _replace_rows(database, "task_runs", "task_id,profile,status,started_at,ended_at,outcome", runs)
