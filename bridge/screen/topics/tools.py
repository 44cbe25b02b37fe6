"""MCP servers, plugins and features that the gateway goes without."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Case, Topic, View, Wording
from bridge.text.document import Line, joined, line, name
from exporter.hermes.patterns import features as each
from exporter.hermes.patterns.mcp import LOGIN, SUSPICIOUS
from exporter.sources.tools import features, mcp, plugins

_LOOK = "Ask the agent why {name} failed, from `logs/agent.log`"
_SERVICE = f"{_LOOK}. Often a key or its credit has run out; `hermes tools` sets it."
_FEATURE_HINTS = {
    **dict.fromkeys((each.WEB_SEARCH, each.X_SEARCH, each.IMAGES, each.VIDEOS, each.SPEECH, each.VISION), _SERVICE),
    each.VOICE: f"{_LOOK}, and type meanwhile. Its settings are under `stt` in `config.yaml`.",
    each.TERMINAL: "Send `/restart`. If it stays, check its backend, such as Docker, with `hermes doctor`.",
    each.SETTINGS: "Ask the agent which setting `logs/errors.log` calls invalid. Mend it, then send `/restart`.",
    each.HOOKS: f"{_LOOK}, or run `hermes hooks doctor`. After the fix, send `/restart`.",
}


def _feature_hint(_: View, issue: OpenIssue) -> str | None:
    return next((hint for feature, hint in _FEATURE_HINTS.items() if feature.name == issue.subject), None)


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    up = facts.by(mcp.UP, "server")
    servers = max(facts.value(mcp.SERVERS) or 0, len(up))
    untold = f", no word of {servers - len(up):.0f} in the logs" if servers > len(up) else ""
    yield joined(
        " · ",
        (
            f"{sum(up.values()):.0f} of {servers:.0f} MCP servers connected{untold}" if servers else None,
            "no plugin failed" if facts.value(plugins.FAILED_PLUGINS) == 0 else None,
        ),
    )
    raised = {issue.subject for issue in view.profile.issues if issue.kind == features.FAILING.name}
    for feature, time in facts.by(features.LAST_FAILURE, "feature").items():
        if feature not in raised:
            yield line("A failure in ", name(feature), f" {view.ago(time)}")


WORDING = {
    mcp.DOWN: Wording(
        "MCP server is down",
        "The agent has none of this server's tools, and does not say so.",
        "Send `/reload-mcp`. If it stays, `hermes mcp test {id}` says why.",
        recovery="MCP server is no longer down",
        by_reason={
            LOGIN: Case(hint="Send `/reload-mcp`. If it stays, renew its key or run `hermes mcp login {id}`."),
            SUSPICIOUS: Case(hint="Ask the agent to show its entry in `config.yaml`. If it is not yours, remove it."),
            mcp.NO_PACKAGE: Case(hint="Ask the agent to install Hermes with its `mcp` extra, then send `/restart`."),
        },
    ),
    plugins.FAILED: Wording(
        "Plugin did not load",
        "The agent runs without the plugin's tools, hooks and commands.",
        "Ask the agent what `logs/errors.log` says of {name}. Fix it or run `hermes plugins disable {id}`, then send "
        "`/restart`.",
        recovery="Plugin no longer fails to load",
    ),
    features.FAILING: Wording(
        "Feature is not working",
        "The agent still answers, but without this feature.",
        f"{_LOOK}, or run `hermes logs errors`. After the fix, send `/restart`.",
        recovery="Feature has no new failures",
        advice=_feature_hint,
    ),
}

TOPIC = Topic("tools", "Tools", WORDING, _details)
