"""What history is made of."""

from enum import StrEnum
from typing import NamedTuple

from exporter.model.issues import Health
from exporter.screen.snapshot import IssueKey, OpenIssue


class Incident(NamedTuple):
    issue: OpenIssue
    """With the worst severity that it had."""
    began_at: float
    ended_at: float | None
    folded: bool = False
    """It was only the consequence of another, as an overdue job is of a dead gateway."""

    @property
    def key(self) -> IssueKey:
        return self.issue.key


class EventKind(StrEnum):
    """Those that history notices by itself. What the owner does is `mute`, `unmute`, `ack` or `action`."""

    GATEWAY_START = "gateway_start"
    VERSION = "version"
    MODEL = "model"
    CONFIG = "config"
    UNSEEN = "unseen"


CHANGES = (EventKind.VERSION, EventKind.MODEL, EventKind.CONFIG)


class Event(NamedTuple):
    at: float
    kind: str
    text: str
    instance: str = ""
    profile: str = ""


class Stretch(NamedTuple):
    """A stretch that was watched, and in which nothing changed. Time outside every span is unseen."""

    began_at: float
    ended_at: float
    health: Health
    up: float
    """The share of the installations whose gateway was up. What `down` leaves of the rest is unseen."""
    down: float

    @property
    def seconds(self) -> float:
        return self.ended_at - self.began_at


Points = dict[str, list[tuple[float, float]]]
"""Times and values by label, oldest first. A counter's value is its increase since the point before."""
