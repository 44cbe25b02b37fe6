"""The clock that everything is handed, so that tests and demos can set it."""

import time

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
CLOCK_SLACK = 5 * MINUTE
"""How far ahead of our clock a time that someone else wrote may be."""
_JUMP = 30.0
_SETTLING = 5 * MINUTE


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


class JumpWatch:
    """After a suspend or a correction, ages cannot be trusted for a while."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._offset = clock.now() - clock.monotonic()
        self._settled_at = clock.monotonic()

    def is_settling(self) -> bool:
        monotonic = self._clock.monotonic()
        offset = self._clock.now() - monotonic
        if abs(offset - self._offset) > _JUMP:
            self._settled_at = monotonic + _SETTLING
        self._offset = offset
        return monotonic < self._settled_at
