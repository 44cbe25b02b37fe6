"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import Case, warning
from exporter.probes.gateway import NO_GATEWAY
from exporter.sources.tools.patterns.features import FEATURES
from exporter.sources.tools.patterns.mcp import LOGIN, SUSPICIOUS

NO_PACKAGE, NOT_LOADED = "mcp package missing", "not loaded"

MCP_DOWN = warning(
    "mcp_down",
    "MCP server is down",
    rule="This gateway gave up on an MCP server, or never loaded one that is enabled, and it has not come back.",
    cost="The agent has none of this server's tools, and does not say so.",
    hint="Send `/reload-mcp`. If it stays, `hermes mcp test {id}` says why.",
    recovery="MCP server is no longer down",
    by_reason={
        LOGIN: Case(hint="Send `/reload-mcp`. If it stays, renew its key or run `hermes mcp login {id}`."),
        SUSPICIOUS: Case(hint="Ask the agent to show its entry in `config.yaml`. If it is not yours, remove it."),
        NO_PACKAGE: Case(hint="Ask the agent to install Hermes with its `mcp` extra, then send `/restart`."),
    },
    subject="server",
    under=NO_GATEWAY,
)
PLUGIN_FAILED = warning(
    "plugin_failed",
    "Plugin did not load",
    rule="An enabled plugin did not load in this gateway, or only in part.",
    cost="The agent runs without the plugin's tools, hooks and commands.",
    hint="Ask the agent what `logs/errors.log` says of {name}. Fix it or run `hermes plugins disable {id}`, then send "
    "`/restart`.",
    recovery="Plugin no longer fails to load",
    subject="plugin",
    under=NO_GATEWAY,
)
FEATURE_FAILING = warning(
    "feature_failing",
    "Feature is not working",
    rule="This gateway left a feature out, or it failed twice in a row within a day; where Hermes logs no success, 3 "
    "times "
    f"in an hour. Failures within a minute are one. The features: {', '.join(each.name for each in FEATURES)}.",
    cost="The agent still answers, but without this feature.",
    hint="Ask the agent why {name} failed, from `logs/agent.log`, or run `hermes logs errors`. "
    "After the fix, send `/restart`.",
    recovery="Feature has no new failures",
    subject="feature",
    under=NO_GATEWAY,
)
