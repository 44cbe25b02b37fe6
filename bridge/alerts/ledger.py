"""What fires, and what one channel has been told of it. What is still to be said is the difference."""

from typing import Self

import msgspec

from bridge.screen.describe import case_of
from exporter.base.store import Format
from exporter.model.issues import Severity
from exporter.screen.snapshot import OpenIssue

LEAST_TICKS = 2


class Streak(msgspec.Struct, frozen=True):
    """Ticks in a row that saw the same thing."""

    since: float
    ticks: int = 1
    """Stops at `LEAST_TICKS`, so that a ledger in which nothing happens is not written again."""

    @classmethod
    def extended(cls, streak: Self | None, now: float) -> Self:
        # The `min` is for a clock that was set back.
        return cls(min(streak.since, now), LEAST_TICKS) if streak else cls(now)

    def has_lasted(self, seconds: float, now: float) -> bool:
        return self.ticks >= LEAST_TICKS and now - self.since >= seconds


class Receipt(msgspec.Struct, frozen=True, omit_defaults=True):
    """An alert that the channel confirmed, and whose recovery it has not."""

    message_id: str
    at: float
    """Of the alert, or of its last reminder."""
    critical: bool = False
    rang: bool = False
    reminders: int = 0
    outdated: bool = False
    """The issue ended and began again before its recovery could be sent."""
    reasons: tuple[str, ...] = ()
    """Each cause is announced once."""
    unlisted: int = 0


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    issue: OpenIssue
    """As last seen, with the severity of the worst thing that it causes."""
    consequences: dict[str, int] = {}
    """How many issues of each kind are folded under it."""
    folded: bool = False
    """A cause has appeared above it since it began."""
    seen: Streak | None = None
    critical: Streak | None = None
    cause: Streak | None = None
    """Of its present reason and count."""
    gone: Streak | None = None
    """Neither `seen` nor `gone` is set while nothing is known."""
    unwatched_since: float | None = None
    """Since when its installation, profile or source is no longer among those watched."""
    began_at: float | None = None
    """Set once it has stood long enough to be announced, and until its end has been told."""
    ended_at: float | None = None
    onsets: tuple[float, ...] = ()
    """The recent times at which it began."""
    flapping: bool = False
    receipt: Receipt | None = msgspec.field(default=None, name="told")
    unlisted: int = 0
    """Set if it stands for this many issues of its kind that the exporter does not list."""
    changed_at: float = 0
    """When it was first seen, grew worse or had a new cause. An earlier acknowledgement is of something else."""
    acknowledged: bool = False
    held: bool = False
    """It was always muted or meant for other channels, so this one cannot have heard of it."""
    due_since: float | None = None
    """Since when a notification of it has waited."""

    @property
    def is_firing(self) -> bool:
        return self.began_at is not None and self.ended_at is None

    @property
    def is_critical(self) -> bool:
        return self.issue.severity is Severity.CRITICAL

    @property
    def is_question(self) -> bool:
        """It is asked once, and its end is no news."""
        return self.issue.is_announced and not self.issue.is_fault

    @property
    def is_planned(self) -> bool:
        return case_of(self.issue).planned


class Outage(msgspec.Struct, frozen=True):
    """A channel has refused every edit since then."""

    since: float
    cause: str
    advice: str
    has_lasted: bool


class AlertLedger(msgspec.Struct, frozen=True):
    entries: tuple[Entry, ...] = ()
    waiting_since: float | None = None
    """Since when a notification has waited for the channel to confirm it."""
    outage: Outage | None = None
    told_of_outage: bool = False
    """Of the primary's, on a fallback."""


LEDGER_FORMAT = Format("alerts", 1, AlertLedger)
