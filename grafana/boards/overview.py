from bridge.daemon import metrics as bridge
from exporter.model import verdicts
from exporter.sources import agent, backup, checks, cron, disk, drift, release, usage, version
from exporter.sources.gateway import platforms
from exporter.sources.turns import outcomes, pace, unanswered
from grafana import looks
from grafana.board import Board
from grafana.boards.gateway import GATEWAY_UP
from grafana.boards.issues import issue_table, severities
from grafana.boards.kanban import OPEN_CARDS
from grafana.boards.spend import LIMITS_USED
from grafana.looks import Look
from grafana.panels import figure, graph, timeline, words
from grafana.query import age, answering, in_range, numbered, of, of_bridges, of_root, per_hour, quantile, status, total
from grafana.tables import Column, table

_NOW = [
    figure(
        "Status",
        "The worst of the chosen profiles, as on the pinned message. Unreachable: the exporter does not answer.",
        {"Status": status(looks.STATUS.words)},
        looks.STATUS,
    ),
    GATEWAY_UP,
    figure(
        "Platforms",
        "A platform is down while its gateway is.",
        {"{{platform}} ({{profile}})": answering(of(platforms.PLATFORM_UP))},
        looks.UP,
    ),
    figure(
        "Agent",
        "What the agent is doing. Attention needs the plugin.",
        {"{{profile}}": numbered(agent.STATE, looks.AGENT.words)},
        looks.AGENT,
    ),
]
_CHECKS = [
    figure(
        "Cron jobs",
        "Active jobs, and how many jobs failed their last run.",
        {"active": total(of(cron.JOBS, state="active")), "failing": total(f"{of(cron.STREAK)} > bool 0")},
        looks.COUNT,
    ),
    OPEN_CARDS,
    figure(
        "Backup age",
        "Time since the last good backup, and the age from which it counts as stale.",
        {"{{profile}}": age(of(backup.LAST_SUCCESS)), "allowed": f"min({of(backup.MAX_AGE)})"},
        looks.SECONDS,
    ),
    figure("Drift", "Config keys that differ from the baseline.", {"{{profile}}": of(drift.CHANGED)}, looks.FAULTS),
]
_TURNS = [
    graph(
        "Chat turns per hour",
        "By how they ended. An apology for a failed model call is provider, and one for a bug is crash.",
        {"{{outcome}}": per_hour(of(outcomes.TURNS), "outcome")},
        Look(series={"answered": looks.GREEN, "provider": looks.YELLOW, "crash": looks.RED, "stopped": looks.GREY}),
        stacked=True,
    ),
    graph(
        "Time to answer",
        "From a message to its reply, over the hour before each point.",
        {
            "median": quantile(0.5, outcomes.DURATION),
            "slowest 5%": quantile(0.95, outcomes.DURATION),
            "usual": of(pace.USUAL),
        },
        looks.SECONDS,
    ),
    graph(
        "Where the time goes",
        "Seconds of an answered turn, on average.",
        {
            "{{part}}": f"{per_hour(of(pace.SECONDS), 'part')} / ignoring (part) group_left () "
            f"({per_hour(of(pace.TIMED))} > 0)"
        },
        looks.SECONDS,
        stacked=True,
    ),
    graph(
        "Unanswered messages",
        "Messages of the last day whose answer is overdue.",
        {"{{platform}}": total(of(unanswered.UNANSWERED), "platform")},
        looks.COUNT,
    ),
    timeline("Your own checks", "Those in exporter.checks.", {"{{check}}": of_root(checks.UP)}, looks.UP),
]
_SPEND = [
    figure(
        "Spend",
        "Hermes' own estimate. Calls with no known price are not in it.",
        {"{{period}}": total(of(usage.PERIOD_COST, period="today|month"), "period")},
        looks.DOLLARS,
    ),
    words(
        "Versions",
        "This Hermes, its latest release, and the exporter.",
        {
            "Hermes {{version}}": of_root(version.INFO),
            "latest {{version}}": of_root(release.INFO),
            "exporter {{version}}": of_root(verdicts.BUILD_INFO),
        },
    ),
    figure("Disk free", "On the partition of the Hermes home.", {"free": of_root(disk.FREE)}, looks.BYTES),
    figure("Releases behind", "Releases of Hermes since this one.", {"behind": of_root(release.BEHIND)}, looks.COUNT),
]
_NOT_CHECKED = table(
    "Not checked",
    "Each source that is not ok, and why. Unknown and stale ones hide faults; unsupported and off ones are not set up.",
    of(verdicts.SOURCE_REASON),
    {"profile": "Profile", "source": "Source", "reason": "Reason"},
    [Column("State", numbered(verdicts.SOURCE_STATE, looks.SOURCE.words), looks.SOURCE)],
    key=("profile", "source"),
    sort="State",
    empty="None reported",
)
_STATUS_HISTORY = timeline(
    "Status over time",
    "A gap is a time when Prometheus itself was not watching.",
    {"Status": status(looks.STATUS.words)},
    looks.STATUS,
    height=4,
)
_ISSUE_HISTORY = timeline(
    "Issues over time",
    "Since when, and how often: one line for each issue that stood in this range.",
    {"{{kind}} {{subject}} ({{profile}})": f"max by (profile, kind, subject) ({severities(of)})"},
    looks.SEVERITY,
)
_BRIDGE = [
    figure(
        "Pinned message confirmed",
        "How long ago Telegram last confirmed an edit. The bridge is looked for in the job JOB-bridge.",
        {"{{instance}}": age(of_bridges(bridge.LAST_CONFIRMED))},
        Look("s", decimals=0),
    ),
    figure(
        "Alerts waiting",
        "Alerts that are due and that their destination has not confirmed.",
        {"{{destination}}": total(of_bridges(bridge.ALERTS_WAITING), "destination")},
        looks.FAULTS,
    ),
    figure(
        "Deaf platforms",
        "Those that heard nothing in the owner's test, and nothing since.",
        {"{{platform}}": total(of_bridges(bridge.PLATFORM_DEAF), "platform")},
        looks.FAULTS,
    ),
    figure(
        "Commands",
        "Whether commands and taps reach the bridge. No data while they are off.",
        {"{{instance}}": of_bridges(bridge.LISTENING)},
        looks.UP,
    ),
    figure(
        "Strangers' messages",
        "Messages and taps in this range that the bot ignored.",
        {"ignored": in_range(of_bridges(bridge.IGNORED))},
        looks.COUNT,
    ),
    figure(
        "Bridge uptime",
        "Time since the bridge started.",
        {"{{instance}}": age(of_bridges(bridge.START_TIME))},
        looks.SECONDS,
    ),
]
_MONITOR = [
    graph(
        "Delivery failures per hour",
        "Screens, alerts and heartbeats that were not confirmed.",
        {"{{destination}}: {{cause}}": per_hour(of_bridges(bridge.FAILURES), "destination", "cause")},
    ),
    graph(
        "Time to read each source",
        "What a scrape costs, by source.",
        {"{{source}}": total(of(verdicts.SOURCE_DURATION), "source")},
        looks.SECONDS,
        stacked=True,
    ),
]

BOARD = Board(
    "hermes-overview",
    "Overview",
    "What the pinned message says, with its history.",
    {
        "Now": [_NOW, [issue_table(of, {"profile": "Profile"})], _CHECKS, _SPEND, [LIMITS_USED, _NOT_CHECKED]],
        "History": [_TURNS, [_STATUS_HISTORY], [_ISSUE_HISTORY]],
        "The monitor itself": [_BRIDGE, _MONITOR],
    },
)
