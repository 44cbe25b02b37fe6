"""The clock that everything is handed, so that tests and demos can set it."""

import time

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
CLOCK_SLACK = 5 * MINUTE
"""How far ahead of our clock a time that someone else wrote may be."""


class Clock:
    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        """Seconds that never jump, and stand still during a suspend."""
        return time.monotonic()


class SetClock(Clock):
    """A clock that moves only when told to."""

    def __init__(self, now: float) -> None:
        self._now = now
        self._monotonic = 0.0

    def now(self) -> float:
        return self._now

    def monotonic(self) -> float:
        return self._monotonic

    def advance(self, seconds: float) -> None:
        self._now += seconds
        self._monotonic += seconds

    def jump(self, seconds: float) -> None:
        """Move the wall clock alone, as a suspend or a correction does."""
        self._now += seconds
