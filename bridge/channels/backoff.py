"""How long to leave a destination alone after a failure."""

from collections.abc import Collection
from typing import Generic, TypeVar

from exporter.base.clock import MINUTE, Clock

C = TypeVar("C")

_SLOW_RETRY_TICKS = 5
_MOST_TICKS = 16
_LONGEST = 15 * MINUTE


class Backoff(Generic[C]):
    """It lives in memory, so that a restart after a fix tries at once."""

    def __init__(self, clock: Clock, period: float, needs_a_person: Collection[C]) -> None:
        self._clock = clock
        self._period = period
        self._needs_a_person = needs_a_person
        self._until = 0.0
        self._unanswered_sends = 0
        self.cause: C | None = None
        """Of the last failure, until a call succeeds."""

    @property
    def waiting_for(self) -> C | None:
        return self.cause if self._clock.monotonic() < self._until else None

    def clear(self) -> None:
        self._until, self._unanswered_sends, self.cause = 0.0, 0, None

    def note(self, cause: C, *, maybe_sent: bool) -> None:
        self.cause = cause
        if cause in self._needs_a_person:
            self._retry_in(_SLOW_RETRY_TICKS)
        elif maybe_sent:  # each repeat may be one more duplicate in the chat
            self._retry_in(min(2**self._unanswered_sends, _MOST_TICKS))
            self._unanswered_sends += 1

    def _retry_in(self, ticks: int) -> None:
        self._until = self._clock.monotonic() + min((ticks - 1) * self._period, _LONGEST)
