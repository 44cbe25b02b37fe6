"""This process in the part of the home's gateway: alive, beating, and holding `state.db` open."""

import json
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.home import iso
from exporter.hermes.processes import SystemProcesses


class Agent:
    def __init__(self, home: Path, journal_mode: str = "WAL") -> None:
        self.home = home
        self.calls = 0
        self._database = sqlite3.connect(home / "state.db", timeout=30)
        self._database.execute(f"PRAGMA journal_mode = {journal_mode}")
        self._database.execute("PRAGMA synchronous = OFF")
        self._session = self._database.execute("SELECT id FROM sessions ORDER BY rowid DESC LIMIT 1").fetchone()[0]
        process = SystemProcesses().find(os.getpid())
        assert process is not None
        self._process = process
        for name in ("gateway.pid", "gateway_state.json"):
            record = json.loads((home / name).read_text(encoding="utf-8"))
            record |= {"pid": process.pid, "start_time": process.start_ticks, "hermes_home": str(home)}
            if platforms := record.get("platforms"):
                written = {"writer_pid": process.pid, "writer_start_time": process.start_ticks}
                connected = platforms["telegram"] | written | {"updated_at": iso(time.time())}
                record["platforms"] = dict.fromkeys(("telegram", "discord", "slack"), connected)
            (home / name).write_text(json.dumps(record), encoding="utf-8")
        self.beat()
        self.write()

    def beat(self) -> None:
        now = time.time()
        beat = {"pid": self._process.pid, "updated_at": iso(now), "start_time": self._process.started_at}
        (self.home / "state").mkdir(exist_ok=True)
        (self.home / "state" / "gateway.heartbeat").write_text(json.dumps(beat), encoding="utf-8")
        for name in ("ticker_heartbeat", "ticker_last_success"):
            (self.home / "cron" / name).write_text(str(now), encoding="utf-8")

    def write(self) -> None:
        """One commit with what a model call and its tool call leave behind."""
        now = time.time()
        self.calls += 1
        with self._database as database:
            database.execute(
                "INSERT INTO messages (session_id, role, content, tool_name, tool_call_id, timestamp)"
                " VALUES (?, 'tool', 'done', 'terminal', ?, ?)",
                (self._session, f"call_{now}", now),
            )
            database.execute(
                "UPDATE sessions SET message_count = message_count + 1, input_tokens = input_tokens + 800,"
                " api_call_count = api_call_count + 1 WHERE id = ?",
                (self._session,),
            )
            with suppress(sqlite3.OperationalError):  # 0.19 has no such column
                database.execute("UPDATE sessions SET last_activity_at = ? WHERE id = ?", (now, self._session))
            database.execute(
                "UPDATE session_model_usage SET api_call_count = api_call_count + 1, input_tokens = input_tokens + 800,"
                " estimated_cost_usd = estimated_cost_usd + 0.003, last_seen = ? WHERE session_id = ? AND task = ''",
                (now, self._session),
            )

    def close(self) -> None:
        self._database.close()
