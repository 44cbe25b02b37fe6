"""What the bridge needs of a place that shows the screen and takes alerts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bridge.screen.notes import Notes
from bridge.text.document import Document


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


Delivery = Confirmed | Failed
Composer = Callable[[Notes], Document]
"""Builds the screen around the destination's own notes: its last confirmation, banner and remarks."""


class Destination(Protocol):
    """It never raises for a failure of its service. It keeps its own back-off, during which calls fail at once."""

    @property
    def name(self) -> str: ...

    @property
    def last_confirmed_at(self) -> float | None: ...

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        """Keep the one status message up to date. A `final` screen makes no new message and is no confirmation."""

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        """Send one new message. `reply_to` is the `message_id` of an earlier alert."""

    async def close(self) -> None: ...
