"""A made-up Hermes home, with the machine around it."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from exporter.base.clock import DAY, SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.hermes.process_table import Process, ProcessTable, Trace, Usage
from exporter.sdk.background import Answer, Slow
from exporter.sdk.source import Source

T = TypeVar("T")

PID, START_TICKS, UPTIME = 4242, 9000, 3 * DAY
"""Those of the gateway."""
SESSION = "greenhouse-chat"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT, model TEXT, system_prompt TEXT, started_at REAL, ended_at REAL, cwd TEXT,
    parent_session_id TEXT, end_reason TEXT, billing_provider TEXT, message_count DEFAULT 0, tool_call_count DEFAULT 0,
    api_call_count DEFAULT 0, input_tokens DEFAULT 0, output_tokens DEFAULT 0, cache_read_tokens DEFAULT 0,
    cache_write_tokens DEFAULT 0, estimated_cost_usd REAL, actual_cost_usd REAL, cost_status TEXT
);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, tool_name TEXT, tool_call_id TEXT, timestamp REAL
);
CREATE TABLE IF NOT EXISTS session_model_usage (
    session_id TEXT, model TEXT, billing_provider TEXT DEFAULT '', billing_mode TEXT DEFAULT '', task TEXT DEFAULT '',
    api_call_count DEFAULT 0, input_tokens DEFAULT 0, output_tokens DEFAULT 0, cache_read_tokens DEFAULT 0,
    cache_write_tokens DEFAULT 0, estimated_cost_usd REAL DEFAULT 0, cost_status TEXT, first_seen REAL, last_seen REAL,
    PRIMARY KEY (session_id, model, billing_provider, billing_mode, task)
);
"""


@dataclass
class StagedProcess:
    process: Process
    usage: Usage = field(default_factory=Usage)
    arguments: list[str] | None = None
    environment: Mapping[str, str] | None = None
    directory: Path | None = None
    open_files: list[str] | None = None


class StagedProcesses(ProcessTable):
    """A table that shows every process of its machine: those in `by_pid`."""

    def __init__(self, hostname: str = "demo-host") -> None:
        self.by_pid: dict[int, StagedProcess] = {}
        self._hostname = hostname

    def add(self, pid: int, start_ticks: int, started_at: float) -> StagedProcess:
        self.by_pid[pid] = StagedProcess(Process(pid, start_ticks, started_at))
        return self.by_pid[pid]

    def find(self, pid: int) -> Process | None:
        return self.by_pid[pid].process if pid in self.by_pid else None

    def would_show(self, trace: Trace) -> bool:
        return True

    def usage(self, pid: int) -> Usage:
        return self.by_pid[pid].usage if pid in self.by_pid else Usage()

    def arguments(self, pid: int) -> list[str] | None:
        return self.by_pid[pid].arguments if pid in self.by_pid else None

    def environment(self, pid: int) -> Mapping[str, str] | None:
        return self.by_pid[pid].environment if pid in self.by_pid else None

    def directory(self, pid: int) -> Path | None:
        return self.by_pid[pid].directory if pid in self.by_pid else None

    def open_files(self, pid: int) -> list[str] | None:
        return self.by_pid[pid].open_files if pid in self.by_pid else None

    def hostname(self) -> str | None:
        return self._hostname


class Stage:
    """Paths are relative to the home. `folder` also has room for what lies outside the home."""

    def __init__(self, folder: Path, now: float) -> None:
        self.folder = folder
        self.home = folder / ".hermes"
        self.now = now
        self.clock = SetClock(now)
        self.processes = StagedProcesses()
        self.disk_size, self.disk_free = 80 * 10**9, 51 * 10**9
        self.config: dict[str, Any] = {}
        """Becomes Hermes' `config.yaml`."""
        self.settings: dict[str, Any] = {"log_timezone": "UTC"}
        """Our `exporter:` settings."""
        self.environment = {"HOME": str(folder)}
        self.extra_sources: list[Source] = []
        """One takes the place of the real source of its name."""
        self.state = StateFolder(None, "exporter", Role.ONE_SHOT)
        self.state.held = False  # so that a demo never asks a provider or runs a command
        self.home.mkdir(parents=True, exist_ok=True)

    def iso(self, seconds_ago: float) -> str:
        return datetime.fromtimestamp(self.now - seconds_ago, UTC).isoformat()

    def write(self, path: str | Path, content: object) -> Path:
        """Bytes and text are written as they are, and anything else as JSON."""
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    @contextmanager
    def edit(self, path: str) -> Iterator[Any]:
        """A JSON file's content, written back afterwards."""
        content = json.loads((self.home / path).read_text(encoding="utf-8"))
        yield content
        self.write(path, content)

    @contextmanager
    def database(self, path: str) -> Iterator[sqlite3.Connection]:
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            yield connection

    def log(
        self, seconds_ago: float, text: str, logger: str = "gateway.run", level: str = "WARNING", session: str = ""
    ) -> None:
        """As Hermes logs: every record in `agent.log`, and warnings and worse in `errors.log` too."""
        stamp = self.iso(seconds_ago)[:19].replace("T", " ")
        (self.home / "logs").mkdir(exist_ok=True)
        for name in ("agent.log",) if level in ("DEBUG", "INFO") else ("agent.log", "errors.log"):
            with (self.home / "logs" / name).open("a", encoding="utf-8") as stream:
                stream.write(f"{stamp},000 {level}{session and f' [{session}]'} {logger}: {text}\n")

    def answer(self, task: Slow[T], value: T, *, key: str = "", seconds_ago: float = 60) -> None:
        """What a slow source was last told."""
        then = self.now - seconds_ago
        name = ".".join(filter(None, (DEFAULT_PROFILE, key)))
        self.state.stored(task.format, name).value = Answer(value, then, None, then)


def add_row(stage: Stage, table: str, **columns: object) -> None:
    """To `state.db`, which several sources share. A row with the key of an earlier one replaces it."""
    with stage.database("state.db") as database:
        database.executescript(_SCHEMA)
        marks = ", ".join("?" * len(columns))
        database.execute(f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", [*columns.values()])
