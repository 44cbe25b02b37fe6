"""A dashboard: its variables, its links and the places of its panels."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from grafana_foundation_sdk.builders import dashboard as sdk
from grafana_foundation_sdk.models import dashboard as model

from exporter.model.verdicts import BUILD_INFO, HEALTH
from grafana.panels import DATASOURCE
from grafana.query import FLEET, INSTALLATION

_GRID_WIDTH = 24

Line = Sequence[model.Panel]
"""Panels side by side, in equal widths."""


@dataclass(frozen=True)
class Board:
    uid: str
    title: str
    about: str
    sections: Mapping[str, Sequence[Line]]
    since: str = "24h"
    is_fleet: bool = False

    def url(self, *variables: str) -> str:
        """Its address, with the present choice for these variables too."""
        return f"/d/{self.uid}?" + "&".join(f"${{{name}:queryparam}}" for name in ("datasource", "job", *variables))


def build(board: Board, boards: Sequence[Board]) -> model.Dashboard:
    dashboard = (
        sdk.Dashboard(f"Hermes: {board.title}")
        .uid(board.uid)
        .description(board.about)
        .tags(["hermes"])
        .time(f"now-{board.since}", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([*_variables(board)])
        .links([_link(board, other) for other in boards if other is not board])
        .build()
    )
    dashboard.panels = list(_laid_out(board))
    for number, panel in enumerate(dashboard.panels, 1):
        panel.id_val = number
    return dashboard


def _link(board: Board, other: Board) -> sdk.DashboardLink:
    chosen = () if board.is_fleet or other.is_fleet else ("instance", "profile")
    link = sdk.DashboardLink(other.title).type(model.DashboardLinkType.LINK).icon("dashboard")
    return link.url(other.url(*chosen)).tooltip(other.about).keep_time(True)


def _variables(board: Board) -> Iterator[sdk.DatasourceVariable | sdk.QueryVariable]:
    yield sdk.DatasourceVariable("datasource").label("Data source").type("prometheus")
    yield _choice("job", BUILD_INFO.name).current(model.VariableOption(text="hermes", value="hermes"))
    # From `up`, so that a dead installation can still be chosen.
    instance = _choice("instance", 'up{job="$job"}')
    yield _many(instance) if board.is_fleet else instance
    yield _many(_choice("profile", f"{HEALTH.name}{{{FLEET if board.is_fleet else INSTALLATION}}}"))


def _choice(label: str, selector: str) -> sdk.QueryVariable:
    return (
        sdk.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def _many(variable: sdk.QueryVariable) -> sdk.QueryVariable:
    everything = model.VariableOption(text="All", value="$__all")
    return variable.multi(True).include_all(True).all_value(".*").current(everything)


def _laid_out(board: Board) -> Iterator[model.Panel | model.RowPanel]:
    top = 0
    for title, lines in board.sections.items():
        yield sdk.Row(title).grid_pos(model.GridPos(1, _GRID_WIDTH, 0, top)).build()
        top += 1
        for line in lines:
            height = max(panel.grid_pos.h for panel in line if panel.grid_pos)
            edges = [_GRID_WIDTH * position // len(line) for position in range(len(line) + 1)]
            for panel, left, right in zip(map(copy.copy, line), edges, edges[1:], strict=False):
                panel.grid_pos = model.GridPos(height, right - left, left, top)
                yield panel
            top += height
