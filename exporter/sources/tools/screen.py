"""MCP servers, plugins and features that the gateway goes without."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import tools
from exporter.sources.tools import calls, delegations, mcp
from exporter.sources.tools.issues import DELEGATION_STUCK, FEATURE_FAILING, TOOL_FAILING
from exporter.sources.tools.patterns import features as each

_LOOK = "Tell the agent: “Find in logs/agent.log why {name} failed”"
_SERVICE = f"{_LOOK}. Often a key or its credit has run out; `hermes tools` sets it."
_FEATURE_HINTS = {
    **dict.fromkeys((each.SPEECH, each.VISION), _SERVICE),
    each.VOICE: f"{_LOOK}, and type meanwhile. Its settings are under `stt` in `config.yaml`.",
    each.TERMINAL: "Send `/restart`. If it stays, check its backend, such as Docker, with `hermes doctor`.",
    each.SETTINGS: "Tell the agent: “Mend the setting that logs/errors.log calls invalid”, then send `/restart`.",
    each.HOOKS: f"{_LOOK}, or run `hermes hooks doctor`. After the fix, send `/restart`.",
}


def _feature_hint(_: View, issue: OpenIssue) -> str | None:
    return next((hint for feature, hint in _FEATURE_HINTS.items() if feature.name == issue.subject), None)


def _in_a_row(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(calls.STREAK, tool=issue.subject)
    return f"{count:.0f} calls in a row" if count else None


def _stuck(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(delegations.STUCK)
    return f"{humanize.plural(count, 'task')}, last at work {view.ago(issue.since)}" if count and issue.since else None


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    up = facts.by(mcp.UP, "server")
    servers = max(facts.value(mcp.SERVERS) or 0, len(up))
    untold = f", no word of {servers - len(up):.0f} in the logs" if servers > len(up) else ""
    yield line(f"{sum(up.values()):.0f} of {servers:.0f} MCP servers connected{untold}" if servers else None)
    raised = {issue.subject for issue in view.profile.issues if issue.kind == FEATURE_FAILING.name}
    for feature, time in facts.by(tools.LAST_FAILURE, "feature").items():
        if feature not in raised:
            yield line("A failure in ", name(feature), f" {view.ago(time)}")


TOPIC = Topic(
    figures={TOOL_FAILING: _in_a_row, DELEGATION_STUCK: _stuck},
    details=_details,
    hints={FEATURE_FAILING: _feature_hint},
)
