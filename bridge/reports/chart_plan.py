"""A chart as the bridge hands it to the process that draws it."""

import msgspec


class Panel(msgspec.Struct):
    title: str
    tick: str
    """The format of a value `x` on its axis."""
    lines: dict[str, list[tuple[float, float]]]
    unit: float = 1
    top: float | None = None
    """By default the axis ends just above the highest value."""


class Chart(msgspec.Struct):
    start: float
    end: float
    zone: str | None
    health: list[tuple[float, float, str]]
    """In order of time. What they leave out is unseen."""
    marks: dict[str, list[float]]
    """The times of events, by the name of their row."""
    panels: list[Panel]
