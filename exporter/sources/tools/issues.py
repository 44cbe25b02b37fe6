"""What can be wrong, what it costs, and what to try."""

import re

from exporter.model.issues import UPDATE, Case, Firing, is_about_the_same, warning
from exporter.probes.gateway import NO_GATEWAY
from exporter.sources.tools.patterns.features import FEATURES
from exporter.sources.tools.patterns.mcp import LOGIN, SUSPICIOUS

NO_PACKAGE, NOT_LOADED = "mcp package missing", "not loaded"


def _serves(server: Firing, issue: Firing) -> bool:
    """An MCP tool is named `mcp_SERVER_TOOL`, or with double underscores."""
    named = re.sub(r"\W", "_", server.subject)
    return is_about_the_same(server, issue) or issue.subject.startswith((f"mcp_{named}_", f"mcp__{named}__"))


def _is_used_through(feature: Firing, issue: Firing) -> bool:
    return is_about_the_same(feature, issue) or any(
        (each.name, each.tool) == (feature.subject, issue.subject) for each in FEATURES
    )


TOOL_FAILING = warning(
    "tool_failing",
    "Tool keeps failing",
    rule="A tool's last six calls, over at least three turns, all failed. A command that exits non-zero, a missing "
    "file, a page that does not load and a search with no hits are not the tool's failures. It ends with a call that "
    "works, or after three days with no call.",
    cost="The agent still answers, but without this tool, and it may not say so.",
    hint="Tell the agent: “Call {name} once, and show me its error”. Often a key or its credit has run out; "
    "`hermes tools` sets it.",
    recovery="Tool has no new failures",
    subject="tool",
    under=("mcp_down", "feature_failing", "memory_provider_errors"),
    follows=(UPDATE, "mcp_servers", "terminal", "web", "browser"),
)
DELEGATION_STUCK = warning(
    "delegation_stuck",
    "Delegated work is stuck",
    rule="A task that was handed to a subagent is still running, and its sessions have shown no work for 30 minutes.",
    cost="The agent waits for a result that does not come, and says nothing.",
    hint="Send `/stop` in that chat, or on Hermes 0.19 `/new`, and ask for the work again.",
    recovery="Delegated work is no longer stuck",
    by_age=True,
    remedies=("restart",),
    under=NO_GATEWAY,
)
MCP_DOWN = warning(
    "mcp_down",
    "MCP server is down",
    rule="This gateway gave up on an MCP server, or never loaded one that is enabled, and it has not come back.",
    cost="The agent has none of this server's tools, and does not say so.",
    hint="Send `/reload-mcp`. If it stays, `hermes mcp test {id}` says why.",
    recovery="MCP server is no longer down",
    by_reason={
        LOGIN: Case(hint="Send `/reload-mcp`. If it stays, renew its key or run `hermes mcp login {id}`."),
        SUSPICIOUS: Case(
            hint="Tell the agent: “Show me the MCP server {name} in config.yaml”. If it is not yours, remove it."
        ),
        NO_PACKAGE: Case(hint="Tell the agent: “Install Hermes with its mcp extra”, then send `/restart`."),
    },
    subject="server",
    explains=_serves,
    under=NO_GATEWAY,
    follows=(UPDATE, "mcp_servers"),
)
PLUGIN_FAILED = warning(
    "plugin_failed",
    "Plugin did not load",
    rule="An enabled plugin did not load in this gateway, or only in part.",
    cost="The agent runs without the plugin's tools, hooks and commands.",
    hint="Tell the agent: “Mend the plugin {name}, by its error in logs/errors.log”. "
    "Or run `hermes plugins disable {id}`. Then send `/restart`.",
    recovery="Plugin no longer fails to load",
    subject="plugin",
    under=NO_GATEWAY,
    follows=(UPDATE, "plugins"),
)
FEATURE_FAILING = warning(
    "feature_failing",
    "Feature is not working",
    rule="This gateway left a feature out, or it failed twice in a row within a day; where Hermes logs no success, 3 "
    "times "
    f"in an hour. Failures within a minute are one. The features: {', '.join(each.name for each in FEATURES)}.",
    cost="The agent still answers, but without this feature.",
    hint="Tell the agent: “Find in logs/agent.log why {name} failed, and mend it”. Then send `/restart`.",
    recovery="Feature has no new failures",
    subject="feature",
    explains=_is_used_through,
    under=NO_GATEWAY,
    follows=(UPDATE,),
)
