from exporter.base.clock import MINUTE
from exporter.sdk.stage import SESSION, UPTIME, Stage, add_row
from exporter.sources.tools.issues import DELEGATION_STUCK, FEATURE_FAILING, MCP_DOWN, PLUGIN_FAILED, TOOL_FAILING


def _server_down(stage: Stage) -> None:
    stage.config["mcp_servers"] = {"notes": {"command": "notes-server"}}
    stage.log(40 * MINUTE, "MCP server 'notes' failed after 5 reconnection attempts, parking", "tools.mcp_tool")


def _plugin_failed(stage: Stage) -> None:
    stage.config.setdefault("plugins", {}).setdefault("enabled", []).append("weather")
    stage.log(UPTIME - 2, "Failed to load plugin 'weather': No module named 'forecast'", "hermes_cli.plugins")


def _voice_failing(stage: Stage) -> None:
    for minutes in (50, 5):
        stage.log(minutes * MINUTE, "Transcription error: out of credit")


def _search_failing(stage: Stage) -> None:
    error = 'Tool web_search returned error (0.41s): {"success": false, "error": "out of credit"}'
    for minutes in (50, 50, 20, 20, 5, 5):
        stage.log(minutes * MINUTE, error, "agent.tool_executor")


def delegate(stage: Stage, ago: float, worked_ago: float, state: str = "running") -> None:
    child, began = f"child-{ago:.0f}", stage.now - ago
    add_row(stage, "sessions", id=child, source="subagent", parent_session_id=SESSION, started_at=began)
    add_row(stage, "messages", session_id=child, role="assistant", timestamp=stage.now - worked_ago)
    with stage.database("state.db") as database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS async_delegations (parent_session_id, state, dispatched_at, updated_at)"
        )
        database.execute("INSERT INTO async_delegations VALUES (?, ?, ?, ?)", (SESSION, state, began, began))


SCENES = {
    TOOL_FAILING: _search_failing,
    DELEGATION_STUCK: lambda stage: delegate(stage, 55 * MINUTE, 48 * MINUTE),
    MCP_DOWN: _server_down,
    PLUGIN_FAILED: _plugin_failed,
    FEATURE_FAILING: _voice_failing,
}
