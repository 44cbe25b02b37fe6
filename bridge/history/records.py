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
    """What else the owner does is `mute`, `unmute`, `ack` or `action`."""

    GATEWAY_START = "gateway_start"
    VERSION = "version"
    MODEL = "model"
    CONFIG = "config"
    REMEDY = "remedy"
    UNSEEN = "unseen"


CHANGES = (EventKind.VERSION, EventKind.MODEL, EventKind.CONFIG, EventKind.REMEDY)


class HistoryEvent(NamedTuple):
    at: float
    kind: str
    text: str
    instance: str = ""
    profile: str = ""


class WatchedSpan(NamedTuple):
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


class JobRun(NamedTuple):
    at: float
    outcome: str
    """`ok`, `failed`, `reported` (its answer reports a failure) or `undelivered`."""
    seconds: float | None


class Label(NamedTuple):
    """Which of a measure's series."""

    place: str
    """The installation in a fleet, and the profile unless it is the default one."""
    name: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


Points = dict[str, list[tuple[float, float]]]
"""Times and values by label, oldest first. A counter's value is its increase since the point before."""
Sums = dict[Label, dict[int, float]]
"""Of the points between each edge and the next, by the number of the first. One that has no point is left out."""
