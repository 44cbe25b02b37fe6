from exporter.model import verdicts
from exporter.sources import disk, gateway, usage, version
from exporter.sources.limits import account
from grafana import looks
from grafana.board import Board
from grafana.boards import overview
from grafana.boards.issues import issue_table
from grafana.looks import Look
from grafana.panels import bars, figure, graph
from grafana.query import FLEET, answering, of_fleet, of_fleet_roots, status, total
from grafana.tables import Column, table

_STATUS = status(looks.STATUS.words, fleet=True)
_TO_OVERVIEW = overview.BOARD.url() + "&var-instance=${__value.raw:percentencode}&${__url_time_range}"
_BY_STATUS = {word: f"sum({_STATUS} == bool {number})" for number, word in enumerate(looks.STATUS.words)}

_COUNTS = [
    figure(
        word.capitalize(),
        "Installations whose exporter does not answer."
        if word == "unreachable"
        else f"Installations whose worst profile is {word}.",
        {word: _BY_STATUS[word]},
        Look(steps={1: colour}, decimals=0),
    )
    for word, colour in reversed(list(looks.STATUS.words.items()))
]
_INSTALLATIONS = table(
    "Installations",
    "Worst first. An unreachable one shows no values. A name leads to its overview.",
    f"up{{{FLEET}}}",
    {"instance": "Installation"},
    [
        Column("Status", _STATUS, looks.STATUS),
        Column("Gateway", f"min by (instance) {answering(of_fleet(gateway.UP))}", looks.UP),
        Column("Issues", total(answering(of_fleet(verdicts.OPEN_ISSUES)), "instance"), looks.COUNT, blank="-"),
        Column("Today", total(answering(of_fleet(usage.PERIOD_COST, period="today")), "instance"), looks.DOLLARS),
        Column("Fullest limit", answering(of_fleet(account.USED)), looks.SHARE_USED),
        Column("Disk free", answering(of_fleet_roots(disk.FREE)), looks.BYTES),
    ],
    key=("instance",),
    sort="-Status",
    link=_TO_OVERVIEW,
)
_HISTORY = [
    graph(
        "Installations by status",
        "How many were in each status.",
        _BY_STATUS,
        Look(decimals=0, series=looks.STATUS.words),
        stacked=True,
    ),
    graph(
        "Issues by kind",
        "Across the fleet. One kind that rises everywhere at once has a common cause.",
        {"{{kind}}": total(of_fleet(verdicts.OPEN_ISSUES), "kind")},
        Look(decimals=0, empty="None reported"),
        stacked=True,
    ),
]
_SPEND = [
    graph(
        "Cost of the last hour",
        "Hermes' estimate, summed over the installations that answer.",
        {"fleet": total(of_fleet(usage.PERIOD_COST, period="hour"))},
        looks.DOLLARS,
    ),
    bars(
        "Dearest this month",
        "The ten installations that cost most.",
        {"{{instance}}": f"sort_desc(topk(10, {total(of_fleet(usage.PERIOD_COST, period='month'), 'instance')}))"},
        looks.DOLLARS,
    ),
    bars(
        "Versions",
        "Installations by their version of Hermes.",
        {"{{version}}": f"count by (version) ({of_fleet_roots(version.INFO)})"},
        looks.COUNT,
    ),
]

BOARD = Board(
    "hermes-fleet",
    "Fleet",
    "Every installation on one page, worst first.",
    {
        "Now": [
            _COUNTS,
            [_INSTALLATIONS],
            [issue_table(of_fleet, {"instance": "Installation", "profile": "Profile"}, _TO_OVERVIEW)],
        ],
        "History": [_HISTORY],
        "Spend and versions": [_SPEND],
    },
    is_fleet=True,
)
