"""The demo home's `state.db`, as far as several sources share it."""

from bridge.demo.stage import Stage

_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT, model TEXT, system_prompt TEXT, started_at REAL, ended_at REAL, cwd TEXT,
    parent_session_id TEXT, billing_provider TEXT, message_count DEFAULT 0, tool_call_count DEFAULT 0,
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


def add_row(stage: Stage, table: str, **columns: object) -> None:
    """A row with the key of an earlier one replaces it."""
    with stage.database("state.db") as database:
        database.executescript(_SCHEMA)
        marks = ", ".join("?" * len(columns))
        database.execute(f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", [*columns.values()])
