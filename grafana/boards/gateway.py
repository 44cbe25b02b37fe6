from exporter.sources import checks, database, disk, errors, gateway, hearing, host, memory, replies, rules, telegram
from exporter.sources.config import access, validity
from exporter.sources.gateway import platforms
from exporter.sources.telegram import log
from exporter.sources.tools import calls, delegations, mcp
from grafana import looks
from grafana.board import Board
from grafana.panels import bars, figure, graph, timeline, words
from grafana.query import age, answering, instant, of, of_root, per_hour, total
from grafana.tables import Column, table

_NEEDS_PROCESS = " No data where the exporter cannot see the gateway's process, as from a container."

GATEWAY_UP = figure("Gateway", "Whether the gateway is up.", {"{{profile}}": answering(of(gateway.UP))}, looks.UP)

_NOW = [
    GATEWAY_UP,
    words("Phase", "Its phase, and what shows that it lives.", {"{{phase}}, by {{evidence}}": of(gateway.INFO)}),
    figure("Uptime", "Time since the gateway started.", {"{{profile}}": age(of(gateway.START_TIME))}, looks.SECONDS),
    figure("Turns", "Chat turns under way.", {"turns": total(of(gateway.ACTIVE_AGENTS))}, looks.COUNT),
]
_PROCESS = [
    graph("Resident memory", "Of the gateway." + _NEEDS_PROCESS, {"{{profile}}": of(gateway.MEMORY)}, looks.BYTES),
    graph(
        "CPU",
        "As a share of one core." + _NEEDS_PROCESS,
        {"{{profile}}": f"rate({of(gateway.CPU)}[$__rate_interval])"},
        looks.RATIO,
    ),
    graph(
        "File descriptors",
        "As a share of the limit." + _NEEDS_PROCESS,
        {"{{profile}}": f"{of(gateway.OPEN_FDS)} / {of(gateway.MAX_FDS)}"},
        looks.SHARE_USED,
    ),
]
_LIFE = [
    graph(
        "Heartbeat age",
        "Time since the gateway's event loop showed life. It climbs while the gateway is frozen.",
        {"{{profile}}": age(of(gateway.HEARTBEAT))},
        looks.SECONDS,
    ),
    graph("Starts", "In the ten minutes before each point.", {"{{profile}}": of(gateway.RECENT_STARTS)}, looks.COUNT),
]
_MACHINE = [
    graph(
        "Memory of the machine",
        "Of the gateway's cgroup, where that has a limit.",
        {"available": f"min({of_root(host.MEMORY_AVAILABLE)})", "total": f"min({of_root(host.MEMORY_TOTAL)})"},
        looks.BYTES,
    ),
    graph(
        "Child processes",
        "The gateway's descendants, and those older than ten minutes." + _NEEDS_PROCESS,
        {"all ({{profile}})": of(host.CHILDREN), "old ({{profile}})": of(host.OLD_CHILDREN)},
        looks.COUNT,
    ),
    graph(
        "Memory of child processes",
        "Resident, and not counted in the gateway's own." + _NEEDS_PROCESS,
        {"{{profile}}": of(host.CHILDREN_MEMORY)},
        looks.BYTES,
    ),
]
_CONFIG = [
    figure("Config", "Whether Hermes can use its config.yaml.", {"{{profile}}": of(validity.VALID)}, looks.USABLE),
    figure(
        "Closed files", "Files that Hermes needs and may not read.", {"{{profile}}": of(access.CLOSED)}, looks.FAULTS
    ),
    figure(
        "Slowest check",
        "Of your own checks, at their last run.",
        {"slowest": f"max({of_root(checks.DURATION)})"},
        looks.SECONDS,
    ),
]
_TOOL_CALLS = [
    graph(
        "Failed tool calls per hour",
        "Those that are the tool's own fault, not a command's or a page's.",
        {"{{tool}}": per_hour(of(calls.RESULTS, outcome="failed"), "tool")},
        stacked=True,
    ),
    graph("Time in tools per hour", "From the log.", {"{{tool}}": per_hour(of(calls.SECONDS), "tool")}, looks.SECONDS),
    graph(
        "Delegated tasks",
        "Stuck is half an hour with no sign of work.",
        {"running": total(of(delegations.RUNNING)), "stuck": total(of(delegations.STUCK))},
        looks.COUNT,
    ),
]
_CAPABILITIES = [
    timeline("MCP servers", "Whether each is connected.", {"{{server}} ({{profile}})": of(mcp.UP)}, looks.UP),
    graph(
        "Errors in the log",
        "In the 15 minutes before each point, by the ten loggers with the most.",
        {"{{logger}} {{exception}}": total(of(errors.RECENT_BY_LOGGER), "logger", "exception")},
        looks.COUNT,
    ),
]
_CONNECTIONS = timeline(
    "Connections",
    "The gateway and each of its platforms.",
    {"gateway ({{profile}})": of(gateway.UP), "{{platform}} ({{profile}})": of(platforms.PLATFORM_UP)},
    looks.UP,
    height=6,
)
_TRAFFIC = [
    graph(
        "Telegram errors per hour",
        "From Hermes' log. A conflict means that another program polls with the same token.",
        {"{{type}}": per_hour(of(log.ERRORS), "type")},
        stacked=True,
    ),
    graph(
        "Telegram silence",
        "Time since a message reached the agent, and the silence from which that is an issue.",
        {"{{profile}}": age(of(telegram.LAST_INBOUND)), "allowed ({{profile}})": of(telegram.QUIET_AFTER)},
        looks.SECONDS,
    ),
    graph(
        "Silence by platform",
        "Time since a message reached the agent, and the longest gap of the week before it.",
        {
            "{{platform}} ({{profile}})": age(of(hearing.LAST_INBOUND)),
            "usual: {{platform}} ({{profile}})": of(hearing.USUAL_SILENCE),
        },
        looks.SECONDS,
    ),
    graph(
        "Replies",
        "Chat replies of the 24 hours before each point, by what became of them.",
        {"{{platform}}: {{state}}": total(of(replies.REPLIES), "platform", "state")},
        looks.COUNT,
    ),
]
_STORAGE = [
    graph(
        "Database size", "state.db and its write-ahead log.", {"{{file}} ({{profile}})": of(database.SIZE)}, looks.BYTES
    ),
    graph(
        "Database lock errors",
        "Logged in the ten minutes before each point.",
        {"{{profile}}": of(database.LOCK_ERRORS)},
        looks.COUNT,
    ),
    graph(
        "Disk",
        "The partition of the Hermes home.",
        {"free": of_root(disk.FREE), "size": of_root(disk.SIZE)},
        looks.BYTES,
    ),
]
_FILL = {"{{file}} ({{profile}})": f"{of(memory.USED)} / ({of(memory.LIMIT)} > 0)"}
_NOTEBOOKS = [
    bars("Notebooks", "Characters used, as a share of the limit. Nearly full is normal.", _FILL, looks.FILL),
    graph("Notebooks over time", "A fall is the agent condensing its notes.", _FILL, looks.RATIO),
    graph(
        "Writes waiting for approval",
        "Changes to memory and skills that wait for you.",
        {"{{queue}} ({{profile}})": of(memory.PENDING)},
        looks.COUNT,
    ),
]
_RULES = table(
    "Rules in the prompt",
    "Whether your rules file reached the newest session of each platform.",
    of(rules.INFO),
    {"profile": "Profile", "platform": "Platform", "state": "State", "file": "File"},
    [
        Column("Characters", of(rules.LENGTH), looks.COUNT),
        Column("Session began", instant(of(rules.SESSION_START)), looks.WHEN),
    ],
    key=("profile", "platform"),
)

BOARD = Board(
    "hermes-gateway",
    "Gateway",
    "The gateway's process, its platforms, the database, the agent's memory and the disk.",
    {
        "Process": [_NOW, _PROCESS, _LIFE],
        "Machine and config": [_MACHINE, _CONFIG],
        "Platforms": [[_CONNECTIONS], _TRAFFIC],
        "Tools and errors": [_TOOL_CALLS, _CAPABILITIES],
        "Database and disk": [_STORAGE],
        "Memory and rules": [_NOTEBOOKS, [_RULES]],
    },
)
