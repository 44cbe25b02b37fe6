"""Counting logged events so that neither a rotated log nor a restart of ours moves the count."""

from collections.abc import Iterable

import msgspec

from exporter.base.clock import CLOCK_SLACK

LOG_IS_AHEAD = "log times are in the future; set log_timezone"
_MOST_KEYS = 200


class Tally(msgspec.Struct):
    counts: dict[str, int] = {}
    until: float = 0.0
    """The time of the newest event counted."""
    at_until: int = 0
    """How many events of that very time were counted."""

    def add(self, events: Iterable[tuple[float, str]], now: float) -> list[tuple[float, str]]:
        """Count each (time, key) that is new, and return those. Events counted before may come again."""
        horizon = now + CLOCK_SLACK
        if self.until > horizon:  # the clock was set back
            self.until, self.at_until = now, 0
        fresh = sorted((event for event in events if self.until <= event[0] <= horizon), key=lambda event: event[0])
        known = min(self.at_until, sum(time == self.until for time, _ in fresh))
        for time, key in fresh[known:]:
            if key in self.counts or len(self.counts) < _MOST_KEYS:
                self.counts[key] = self.counts.get(key, 0) + 1
            self.until, self.at_until = time, self.at_until + 1 if time == self.until else 1
        return fresh[known:]
