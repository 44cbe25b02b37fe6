"""A `state.db` with a real engine's schema, written the way the engine writes it.

books = Books(tmp_path)
books.spend("chat", at=NOW, tokens=800, usd=0.25)
books.message("chat", at=NOW, tool="terminal", call_id="call_1")
"""

import sqlite3
from contextlib import closing

from tests.support.homes import copy_home

_SPEND = """
INSERT INTO session_model_usage (session_id, model, billing_provider, task, api_call_count, input_tokens,
    cache_read_tokens, estimated_cost_usd, cost_status, first_seen, last_seen)
VALUES (?, ?, 'acme', ?, 1, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET api_call_count = api_call_count + 1, input_tokens = input_tokens + excluded.input_tokens,
    cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens, last_seen = excluded.last_seen,
    estimated_cost_usd = estimated_cost_usd + excluded.estimated_cost_usd, cost_status = excluded.cost_status
"""


class Books:
    def __init__(self, folder, version="0.22.2"):
        self.home = copy_home(f"gateway-{version}", folder)
        self.path = self.home / "state.db"
        (self.home / "logs" / "errors.log").write_text("")
        for table in ("messages", "sessions"):
            self.sql(f"DELETE FROM {table}")

    def sql(self, statement, *rows):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("PRAGMA foreign_keys = ON")
            return database.executemany(statement, rows) if rows else database.execute(statement).fetchall()

    def start(self, *sessions, at, platform="telegram", parent=None):
        statement = "INSERT OR IGNORE INTO sessions (id, source, started_at, parent_session_id) VALUES (?, ?, ?, ?)"
        self.sql(statement, *((session, platform, at, parent) for session in sessions))

    def spend(self, *sessions, at, tokens=100, cached=0, usd=0.0, status=None, model="m", task="", **start):
        """One call in each session."""
        self.start(*sessions, at=at, **start)
        status = status or ("estimated" if usd else "unknown")
        self.sql(_SPEND, *((session, model, task, tokens, cached, usd, status, at, at) for session in sessions))

    def message(self, session, *, at, tool=None, call_id=None):
        statement = "INSERT INTO messages (session_id, role, tool_name, tool_call_id, timestamp) VALUES (?, ?, ?, ?, ?)"
        self.sql(statement, (session, "tool" if tool else "assistant", tool, call_id, at))

    def delete(self, *sessions):
        self.sql("DELETE FROM messages WHERE session_id = ?", *zip(sessions))
        self.sql("DELETE FROM sessions WHERE id = ?", *zip(sessions))

    def zero_pages(self, *pages):
        [(size,)] = self.sql("PRAGMA page_size")
        with self.path.open("r+b") as file:
            for page in pages:
                file.seek((page - 1) * size)
                file.write(bytes(size))
