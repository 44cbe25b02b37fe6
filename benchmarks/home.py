"""A large, healthy Hermes home, made from the sample homes that real engines wrote, so that the schemas are theirs."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from exporter.base.clock import DAY, HOUR, MINUTE

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "homes"
GATEWAY_SAMPLE = SAMPLES / "gateway-0.22.2"
HISTORY = 90 * DAY  # what Hermes 0.22 keeps by default
_TEXT = "The greenhouse vents open above 24 degrees, and the seed order is due in March. " * 2


@dataclass(frozen=True)
class Size:
    sessions: int = 2_000
    messages: int = 60_000
    jobs: int = 30
    runs: int = 1_000
    cards: int = 300
    log_bytes: int = 2_000_000

    @classmethod
    def times(cls, scale: int) -> "Size":
        return cls(*(scale * value for value in vars(cls()).values()))


def fill_the_rest(home: Path, size: Size, now: float) -> None:
    _fill_cron(home / "cron", size, now)
    _fill_board(home / "kanban.db", size, now)
    _fill_logs(home / "logs", size, now)
    for archive in list((home / "backups").glob("*.zip")):
        archive.rename(archive.with_name(f"pre-update-{datetime.fromtimestamp(now, UTC):%Y-%m-%d-%H%M%S}.zip"))


@contextmanager
def without_triggers(path: Path) -> Iterator[sqlite3.Connection]:
    """The search index stays empty: filling it takes minutes, and no monitor searches."""
    with closing(sqlite3.connect(path)) as database:
        triggers = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -100000;")
        database.executescript("".join(f"DROP TRIGGER {name};" for name, _ in triggers))
        yield database
        database.executescript("".join(f"{sql};" for _, sql in triggers))


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _multiply(database: sqlite3.Connection, table: str, count: int, changes: Mapping[str, str]) -> None:
    """Replace the table's rows by `count` copies of its first. `changes` are SQL in the copy's number, `i`."""
    columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))]
    values = ", ".join(changes.get(column, f"model_row.{column}") for column in columns)
    database.executescript(f"""
        PRAGMA synchronous = OFF;
        PRAGMA cache_size = -100000;
        CREATE TEMP TABLE model_row AS SELECT * FROM {table} LIMIT 1;
        DELETE FROM {table};
        WITH numbers(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < {count})
        INSERT INTO {table} SELECT {values} FROM numbers, model_row;
        DROP TABLE model_row;
    """)


def _choice(number: str, *words: str) -> str:
    return f"json_extract('{json.dumps(words)}', '$[' || (({number}) % {len(words)}) || ']')"


def _job_id(number: str, size: Size) -> str:
    return f"printf('b%011x', ({number}) % {size.jobs})"


def fill_sessions(path: Path, size: Size, now: float) -> None:
    def started(n: str) -> str:
        return f"({now - HISTORY - MINUTE} + ({n}) * {HISTORY / size.sessions})"

    def session(n: str) -> str:
        stamp = f"strftime('%Y%m%d_%H%M%S', {started(n)}, 'unixepoch')"
        cron = f"'cron_' || {_job_id(f'({n}) / 4', size)} || '_' || {stamp}"
        return f"iif(({n}) % 4 = 0, {cron}, printf('%s_%08x', {stamp}, {n}))"

    models = ("claude-sonnet-4-5", "gpt-5", "gemini-2.5-flash")
    each = size.messages // size.sessions
    sessions = {
        "id": session("i"),
        "source": _choice("i", "cron", "telegram", "cli", "discord"),
        "title": "'Session ' || i",
        "model": _choice("i", *models),
        "started_at": started("i"),
        "last_activity_at": f"{started('i')} + 50",
        "ended_at": f"iif(i < {size.sessions - 4}, {started('i')} + 50, NULL)",
        "message_count": str(each),
        "estimated_cost_usd": "0.031",
    }
    usage = {  # two rows a session: the main loop and a side call
        "session_id": session("i / 2"),
        "model": _choice("i / 2", *models),
        "billing_provider": _choice("i / 2", "anthropic", "openai", "custom"),
        "task": _choice("i", "", "title_generation"),
        "input_tokens": "1000 + abs(random() % 90000)",
        "output_tokens": "100 + abs(random() % 9000)",
        "cache_read_tokens": "abs(random() % 400000)",
        "estimated_cost_usd": "abs(random() % 100000) / 3e6",
        "cost_status": "'estimated'",
        "first_seen": f"{started('i / 2')} + abs(random() % 1000000) / 1e6",
        "last_seen": f"{started('i / 2')} + 49 + abs(random() % 1000000) / 1e6",
    }
    messages = {
        "id": "i + 1",
        "session_id": session(f"i / {each}"),
        "role": _choice("i", "user", "assistant", "tool", "assistant"),
        "content": f"'{_TEXT}' || i",
        "tool_name": f"iif(i % 4 = 2, {_choice('i / 4', 'terminal', 'web_search', 'read_file')}, NULL)",
        "tool_call_id": "iif(i % 4 = 2, 'call_' || i, NULL)",
        "timestamp": f"{started(f'i / {each}')} + i % {each} * {50 / each}",
        "display_order": "i + 1",
        "display_identity": "CAST(printf('%08x', i) AS BLOB)",
        "message_uid": "printf('%08x', i)",
    } | dict.fromkeys(("api_content", "display_metadata", "platform_message_id"), "NULL")
    with without_triggers(path) as database:
        _multiply(database, "sessions", size.sessions, sessions)
        _multiply(database, "session_model_usage", 2 * size.sessions, usage)
        _multiply(database, "messages", size.messages, messages)


def add_rules(home: Path) -> None:
    """The rules file that the sample's prompt holds, in a folder that exists."""
    work = home / "work"
    work.mkdir()
    (work / "AGENTS.md").write_text("# Rules\nAnswer briefly.\n\nFiller text.\n", encoding="utf-8")
    with closing(sqlite3.connect(home / "state.db")) as database, database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'system_prompts'").fetchone():
            database.execute("UPDATE system_prompts SET prompt = replace(prompt, '/home/hermes', ?)", (str(work),))


def _fill_cron(folder: Path, size: Size, now: float) -> None:
    sample = json.loads((folder / "jobs.json").read_text(encoding="utf-8"))["jobs"][0]
    times = {"last_run_at": iso(now - HOUR), "next_run_at": iso(now + 3 * HOUR)}
    jobs = [sample | times | {"id": f"b{number:011x}", "name": f"job-{number}"} for number in range(size.jobs)]
    (folder / "jobs.json").write_text(json.dumps({"jobs": jobs}, indent=2), encoding="utf-8")
    ran = f"strftime('%Y-%m-%dT%H:%M:%S+00:00', {now - HOUR} - ({size.runs} - i) * {4 * HOUR / size.jobs}, 'unixepoch')"
    runs = {
        "id": "printf('%032x', i)",
        "job_id": _job_id("i", size),
        "status": f"iif(i % 37 = 0 AND i < {size.runs - size.jobs}, 'failed', 'completed')",
    } | dict.fromkeys(("claimed_at", "started_at", "finished_at", "scheduled_instant"), ran)
    with closing(sqlite3.connect(folder / "executions.db")) as database:
        _multiply(database, "executions", size.runs, runs)


def _fill_board(path: Path, size: Size, now: float) -> None:
    card = "printf('t_%08x', i)"
    then = f"CAST({now - MINUTE} - ({size.cards} - i) * {HISTORY / size.cards} AS INTEGER)"
    is_open = f"i >= {size.cards * 0.9}"
    cards = {"id": card, "title": "'Card ' || i", "status": f"iif({is_open}, 'triage', 'done')"}
    cards |= {"created_at": then} | dict.fromkeys(("started_at", "completed_at"), f"iif({is_open}, NULL, {then})")
    runs = {"id": "i + 1", "task_id": card, "started_at": then, "ended_at": then}
    events = {"id": "i + 1", "task_id": "printf('t_%08x', i / 4)", "created_at": then.replace("- i)", "- i / 4)")}
    events |= {"kind": _choice("i", "created", "promoted", "claimed", "completed")}
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DELETE FROM task_links; DELETE FROM task_comments;")
        _multiply(database, "tasks", size.cards, cards)
        _multiply(database, "task_runs", int(size.cards * 0.9), runs)
        _multiply(database, "task_events", 4 * size.cards, events)


def _fill_logs(folder: Path, size: Size, now: float) -> None:
    """A real gateway's records of an eventful run, again and again until two days ago."""
    folder.mkdir()
    for name in ("errors.log", "agent.log"):
        lines = (GATEWAY_SAMPLE / "logs" / name).read_bytes().splitlines(keepends=True)
        rounds = size.log_bytes // sum(map(len, lines)) + 1
        with (folder / name).open("wb") as log:
            for left in range(rounds, 0, -1):
                hour = iso(now - 2 * DAY - left * HOUR)[:13].replace("T", " ").encode()
                log.writelines(hour + line[13:] if line.startswith(b"2026-") else line for line in lines)
