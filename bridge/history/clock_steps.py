"""Keeping the history true to a clock that is set.

Nothing tells which of two clocks was right, so the present one is believed: when it steps back, what was recorded
moves back with it. A step that then proves wrong is undone by the leap that corrects it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from exporter.base.clock import CLOCK_SLACK, DAY

_DOUBTED_FOR = 7 * DAY
_MOST_LEAPS = 50
_EVERYTHING = -1e15


class Leap(NamedTuple):
    """Two looks far apart: nobody watched between them, or the clock was set ahead."""

    since: float
    until: float

    @property
    def length(self) -> float:
        return self.until - self.since


class Move(NamedTuple):
    """Times later than `after` change by so many seconds."""

    after: float
    by: int
    leap: Leap | None = None
    """The one that this takes back."""

    def __call__(self, time: float) -> float:
        return max(time + self.by, self.after) if time > self.after else time


class ClockSteps(msgspec.Struct, omit_defaults=True):
    leaps: list[Leap] = []
    """Oldest first, and each shorter than the one before."""
    undo: Move | None = None
    undo_until: float = 0

    def follow(self, last: float, now: float, interval: float) -> Iterator[Move]:
        """`last` is the time of the look before, and `interval` the usual time between two."""
        while now < last - CLOCK_SLACK:
            yield (move := self._step_back(math.ceil(last - now), now, interval))
            last = move(last)
        if now > last + interval + CLOCK_SLACK:
            if (undo := self.undo) and last < self.undo_until and now - last >= undo.by - 1:
                yield undo
                self.undo, self.leaps, last = None, self._leaps_before(undo), undo(last)
            longer = [each for each in self.leaps if each.length > now - last]
            self.leaps = [*longer, Leap(last, now)][-_MOST_LEAPS:]

    def doubted(self, now: float) -> float:
        """How much of the time up to now may yet be taken back."""
        return sum(each.length for each in self.leaps if now - each.until < _DOUBTED_FOR)

    def _step_back(self, seconds: int, now: float, interval: float) -> Move:
        """The clock was ahead since the last leap that explains most of the step, or else all along."""
        leap = next((each for each in reversed(self.leaps) if each.length > seconds / 2), None)
        room = math.floor(leap.length) - 1 if leap else math.inf
        move = Move(leap.since if leap else _EVERYTHING, -int(min(seconds, room)), leap)
        is_certain = room - seconds <= 2 * interval + CLOCK_SLACK
        self.undo = None if is_certain else Move(move.after, -move.by)
        self.leaps, self.undo_until = self._leaps_before(move), now + max(seconds, _DOUBTED_FOR)
        return move

    def _leaps_before(self, move: Move) -> list[Leap]:
        return [each for each in self.leaps if each.until <= move.after]
