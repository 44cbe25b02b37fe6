"""How many chat turns are under way.

The gateway writes its count when a chat turn begins or ends, and includes the cron runs of that moment. It does not
write again when they end, so they would pass for a turn that goes on until somebody next writes to the agent.
"""

from contextlib import suppress

from exporter.base.errors import Unknown, Unsupported
from exporter.hermes.sqlite import Database
from exporter.probes.gateway.liveness import Gateway
from exporter.sdk.source import Context


def chat_turns(context: Context, gateway: Gateway) -> int | None:
    state = gateway.own_state
    if state is None or state.phase == "starting":  # a new process inherits the count of one that was killed
        return None
    if state.active_agents and state.updated_at:
        with suppress(Unknown, Unsupported):
            path, started_at = context.path / "cron" / "executions.db", gateway.started_at or 0
            return max(0, state.active_agents - (context.files.query(path, _runs, started_at, state.updated_at) or 0))
    return state.active_agents


def _runs(database: Database, started_at: float, at: float) -> int:
    count: int = database.rows(
        "SELECT count(*) FROM executions"
        " WHERE julianday(claimed_at) BETWEEN julianday(?1, 'unixepoch') AND julianday(?2, 'unixepoch')"
        " AND (finished_at IS NULL OR julianday(finished_at) >= julianday(?2, 'unixepoch'))",
        (started_at, at),
    )[0][0]
    return count
