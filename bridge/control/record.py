"""What commands remember across a restart. It holds no token and no text that anyone sent."""

import msgspec

from exporter.base.store import Format
from exporter.screen.snapshot import IssueKey, OpenIssue


class Question(msgspec.Struct, frozen=True):
    user: int
    asked_at: float


class Choice(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a button stands for."""

    command: str
    words: str = ""
    issues: tuple[IssueKey, ...] = ()
    """It lasts while any of them fires."""
    question: Question | None = None
    """Its buttons are for one person, and one tap uses up all of them."""


class Run(msgspec.Struct):
    """An action, from its confirmation until the owner has been told all about it."""

    label: str
    by: str
    chat: str
    thread_id: int | None
    message_id: int
    issues: tuple[OpenIssue, ...]
    mark: str = ""
    result: str = ""
    ended_at: float | None = None
    result_told: bool = False


class ControlRecord(msgspec.Struct):
    bot_id: int = 0
    offset: int = 0
    """Every update before it has been taken."""
    choices: dict[str, Choice] = {}
    """By the button's data."""
    alerts: dict[int, str] = {}
    """The messages that have buttons to lose, each with the data of its first."""
    runs: list[Run] = []


CONTROL_FORMAT = Format("commands", 1, ControlRecord)
