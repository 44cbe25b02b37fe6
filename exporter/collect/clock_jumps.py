"""Noticing a suspend or a clock jump, after which every age looks wrong for a while."""

from exporter.base.clock import MINUTE, Clock

_JUMP = 30.0
_SETTLING = 5 * MINUTE


class JumpWatch:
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
