"""What a service must be able to do for the bridge: take an alert, and perhaps keep the screen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bridge.screen.notes import Notes
from exporter.screen.document import Document

FLOOD = "flood"
"""The cause of a receiver that waits out the service's limit by itself, and makes no call meanwhile."""


@dataclass(frozen=True)
class Confirmed:
    message_id: str = ""


@dataclass(frozen=True)
class Failed:
    cause: str
    """One of a few fixed words, such as `flood` or `network`: it becomes a metric's label."""
    advice: str = ""
    """The cause and the fix in one line, with no secret in it."""
    maybe_sent: bool = False
    """The service may have taken the message without answering."""
    needs_a_person: bool = False
    """Trying again soon is of no use."""


Delivery = Confirmed | Failed
Composer = Callable[[Notes], Document]
"""Builds the screen around the display's own notes: its last confirmation, banner and remarks."""


class Receiver(Protocol):
    """It tries once, and answers `Failed` rather than raise."""

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        """Send one new message. `reply_to` is the `message_id` of an earlier alert."""


class Display(Protocol):
    @property
    def last_confirmed_at(self) -> float | None: ...

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        """Keep the one status message up to date. A `final` screen makes no new message and is no confirmation."""

    async def close(self) -> None: ...
