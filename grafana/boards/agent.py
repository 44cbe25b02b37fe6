from grafana_foundation_sdk.models.dashboard import Panel

from exporter.model.metrics import Metric
from exporter.sources import agent
from exporter.sources.telegram import adapter
from grafana import looks
from grafana.board import Board
from grafana.panels import figure, graph, timeline
from grafana.query import age, answering, instant, mean, numbered, of, per_hour, quantile, total

_STATE = {"{{profile}}": numbered(agent.STATE, looks.AGENT.words)}


def _work(title: str, calls: Metric, durations: Metric, label: str, note: str) -> list[Panel]:
    name = f"{{{{{label}}}}}"
    return [
        graph(
            f"{title}s per hour",
            f"By {label} and outcome.",
            {f"{name}: {{{{outcome}}}}": per_hour(of(calls), label, "outcome")},
            stacked=True,
        ),
        graph(
            f"{title} duration",
            f"Over the hour before each point. {note}",
            {"median": quantile(0.5, durations), "95th percentile": quantile(0.95, durations)},
            looks.SECONDS,
        ),
        graph(
            f"{title} duration by {label}",
            f"The mean over the hour before each point. {note}",
            {name: mean(durations, label)},
            looks.SECONDS,
        ),
    ]


_NOW = [
    figure("State", "What the agent is doing. Attention needs the plugin.", _STATE, looks.AGENT),
    figure("For", "Time in that state.", {"{{profile}}": age(of(agent.STATE_START))}, looks.SECONDS),
    figure(
        "Plugin",
        "Whether the plugin reports from the gateway. No data: run hermes-exporter plugin install.",
        {"{{profile}}": answering(of(agent.PLUGIN_UP))},
        looks.UP,
    ),
    figure(
        "Last error",
        "When a turn last failed or was lost, and why.",
        {"{{kind}} ({{profile}})": instant(of(agent.LAST_ERROR))},
        looks.WHEN,
    ),
]
_HISTORY = [
    timeline("State over time", "As seen at each scrape, so a short turn can be missed.", _STATE, looks.AGENT),
    graph(
        "Turns under way",
        "In every Hermes process: the gateway, the command line and Kanban workers.",
        {"{{platform}}": total(of(agent.RUNNING_TURNS), "platform")},
        looks.COUNT,
        stacked=True,
    ),
]
_POLLING = [
    timeline(
        "Sending",
        "Down while the Telegram adapter refuses to send.",
        {"{{profile}}": of(adapter.SEND_GATE_OPEN)},
        looks.UP,
    ),
    graph(
        "Time since Telegram answered",
        "It climbs while polling is stalled. Needs Hermes 0.22.",
        {"{{profile}}": age(of(adapter.POLL_PROGRESS))},
        looks.SECONDS,
    ),
    graph(
        "Polling errors",
        "Since the last good poll.",
        {"conflicts ({{profile}})": of(adapter.CONFLICTS), "network ({{profile}})": of(adapter.NETWORK_ERRORS)},
        looks.COUNT,
    ),
]

BOARD = Board(
    "hermes-agent",
    "Agent",
    "Turns, model calls and tool calls. All but the state needs the plugin.",
    {
        "State": [_NOW, _HISTORY],
        "Turns": [_work("Turn", agent.TURNS, agent.TURN_DURATION, "platform", "From start to end.")],
        "Models": [_work("Model call", agent.MODEL_CALLS, agent.MODEL_CALL_DURATION, "model", "Per attempt.")],
        "Tools": [_work("Tool call", agent.TOOL_CALLS, agent.TOOL_CALL_DURATION, "tool", "Includes approval.")],
        "Telegram adapter": [_POLLING],
    },
)
