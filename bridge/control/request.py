"""What a command is given, and what it can ask of the running bridge."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bridge.alerts.ledger import Entry
from bridge.alerts.targets import firing
from bridge.channels.telegram.own_bot import Sender
from bridge.control.buttons import Choice, Keyboards
from bridge.control.chat import Chat
from bridge.control.remedies import Remedies
from bridge.screen.notes import Notes
from bridge.settings import Settings
from exporter.base.clean import clean
from exporter.base.clock import Clock
from exporter.screen.document import Document, Line
from exporter.screen.snapshot import IssueKey, OpenIssue, Snapshot
from exporter.settings import values

if TYPE_CHECKING:
    from bridge.control.actions import Actions

_PATIENCE = 1.5


class Request(NamedTuple):
    settings: Settings
    clock: Clock
    folder: Path
    """The bridge's state folder."""
    monitoring: "Monitoring"
    keyboards: Keyboards
    chat: Chat
    actions: "Actions"
    sender: Sender
    message_id: int
    words: str = ""
    issues: Sequence[OpenIssue] = ()
    """Those of the tapped alert that still fire."""
    choice: Choice | None = None
    """What the tapped button stands for."""


Answer = Document | Line | None
"""A line says what was done, and goes under the tapped message if there is one."""


@dataclass
class Monitoring:
    """The running bridge, as commands see it."""

    read: Callable[[], Awaitable[Snapshot]]
    screen: Callable[[Snapshot, Notes], Document]
    tick_soon: Callable[[], None]
    announced: Callable[[], Sequence[Entry]]
    history_of: Callable[[OpenIssue], Sequence[Line]]
    record_action: Callable[[str, str, str], None]
    """Its text, installation and profile."""
    remedies: Remedies
    testing: set[tuple[str, str, str]]
    """The platforms whose test is under way."""
    latest: Snapshot | None = None
    drawing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """One chart at a time, for its memory."""
    _reading: asyncio.Future[Snapshot] | None = None

    async def fresh(self) -> Snapshot:
        """Commands that come together share one reading. If it is slow, the last one serves: it shows its time."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.ensure_future(self.read())
        reading = self._reading
        await asyncio.wait([reading], timeout=_PATIENCE if self.latest else None)
        if reading.done() or self.latest is None:
            self.latest = reading.result()
        return self.latest

    def firing(self) -> dict[IssueKey, OpenIssue]:
        """What stands now, worst first, and what was announced and is not resolved yet."""
        issues = {issue.key: issue for issue in firing(self.latest)} if self.latest else {}
        return issues | {entry.issue.key: entry.issue for entry in self.announced() if entry.issue.key not in issues}


def one_screen(lines: Iterable[Line], shown: int = 20) -> Document:
    """What a phone cannot show at once is folded."""
    every = tuple(lines)
    return Document(every[:shown], ((every[shown:],),) if every[shown:] else ())


def length_of(words: str) -> float | None:
    """Such as `2h` or `90 minutes`. A bare number is none: nobody means seconds on a phone."""
    with contextlib.suppress(ValueError):
        return values.duration(1)(words) if words[-1:].isalpha() else None
    return None


def who(sender: Sender) -> str:
    return clean(sender.name, 32) or "someone"
