from exporter.base.clock import MINUTE
from exporter.sdk.stage import UPTIME, Stage
from exporter.sources.tools.issues import FEATURE_FAILING, MCP_DOWN, PLUGIN_FAILED


def _server_down(stage: Stage) -> None:
    stage.config["mcp_servers"] = {"notes": {"command": "notes-server"}}
    stage.log(40 * MINUTE, "MCP server 'notes' failed after 5 reconnection attempts, parking", "tools.mcp_tool")


def _plugin_failed(stage: Stage) -> None:
    stage.config.setdefault("plugins", {}).setdefault("enabled", []).append("weather")
    stage.log(UPTIME - 2, "Failed to load plugin 'weather': No module named 'forecast'", "hermes_cli.plugins")


def _search_failing(stage: Stage) -> None:
    for minutes in (50, 5):
        stage.log(minutes * MINUTE, "Tool web_search returned error (0.41s): out of credit", "agent.tool_executor")


SCENES = {MCP_DOWN: _server_down, PLUGIN_FAILED: _plugin_failed, FEATURE_FAILING: _search_failing}
