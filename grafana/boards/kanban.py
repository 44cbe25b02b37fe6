"""The Kanban half of the cron board."""

from exporter.model import verdicts
from exporter.sources import kanban
from grafana import looks
from grafana.looks import Look
from grafana.panels import figure, graph
from grafana.query import age, of_root, per_hour, total

_OPEN = f"{of_root(kanban.TASKS)} unless {of_root(kanban.TASKS, status='done|archived')}"

OPEN_CARDS = figure(
    "Open cards",
    "Kanban cards that are neither done nor archived, by board.",
    {"{{board}}": total(_OPEN, "board")},
    looks.COUNT,
)

_NOW = [
    OPEN_CARDS,
    figure(
        "Stuck",
        "Kanban issues by kind; the overview names the cards.",
        {"{{kind}}": total(of_root(verdicts.OPEN_ISSUES, source="kanban"), "kind")},
        Look(steps=looks.FAULTS.steps, decimals=0, empty="None reported"),
    ),
    figure(
        "Ready with no worker",
        "Ready cards that are unassigned, or given to a name that is no profile.",
        {"{{reason}}": total(of_root(kanban.UNDISPATCHABLE), "reason")},
        looks.COUNT,
    ),
    figure(
        "Dispatch",
        "Whether the gateway is set to start workers for ready cards.",
        {"dispatch": of_root(kanban.DISPATCH_ENABLED)},
        Look(words={"off": looks.GREY, "on": looks.GREEN}),
    ),
]
_FLOW = [
    graph(
        "Card flow",
        "Cards by status. A band that widens is where the work piles up.",
        {"{{status}}": total(f"{of_root(kanban.TASKS)} unless {of_root(kanban.TASKS, status='archived')}", "status")},
        looks.COUNT,
        stacked=True,
    ),
    graph(
        "Ended runs",
        "Workers' runs that the boards hold, by outcome. Deleting a card deletes its runs.",
        {"{{outcome}}": total(of_root(kanban.RUNS), "outcome")},
        looks.COUNT,
    ),
    graph("Cards completed", "Per hour.", {"cards": per_hour(of_root(kanban.COMPLETED))}),
    graph(
        "Wait of the oldest ready card",
        "A gap is a time with no ready card.",
        {"{{board}}": age(of_root(kanban.OLDEST_READY))},
        looks.SECONDS,
    ),
]

LINES = (_NOW, _FLOW)
