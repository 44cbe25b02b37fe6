"""The zone of a log's times. They carry none, and Hermes in a container writes UTC whatever the host's zone is."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from exporter.base.clock import HOUR, MINUTE
from exporter.hermes.logformat import HEADER, record_start

# Only offsets that some place has, so that fewer logs that were touched or copied fit one by chance.
_OFFSETS = (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)


class LogZone:
    """The zone that was set, else the one that a log last showed, else the machine's."""

    def __init__(self, setting: tzinfo | None) -> None:
        self._is_set = setting is not None
        self._zone = setting

    def learn(self, end_of_log: bytes, written_at: float) -> None:
        start = None if self._is_set else record_start(end_of_log, len(end_of_log))
        header = None if start is None else HEADER.match(end_of_log, start)
        if header is None or (readings := _times(header["stamp"], UTC)) is None:
            return
        for hours in _OFFSETS:
            if abs(readings[0] - hours * HOUR - written_at) <= MINUTE:
                offset = timedelta(hours=hours)
                # The machine's own zone also knows when summer time began.
                is_ours = datetime.fromtimestamp(written_at, UTC).astimezone().utcoffset() == offset
                self._zone = None if is_ours else timezone(offset)

    def time(self, stamp: bytes, now: float) -> float | None:
        if (readings := _times(stamp, self._zone)) is None:
            return None
        first, second = readings
        # When summer time ends an hour happens twice; the later one is right once it has come.
        return second if first < second <= now + 1 else first


def _times(stamp: bytes, zone: tzinfo | None) -> tuple[float, float] | None:
    try:
        first, second = _minutes(stamp[:16], zone)
    except (ValueError, OverflowError, OSError):
        return None
    seconds = int(stamp[17:19]) + int(stamp[20:]) / 1000
    return first + seconds, second + seconds


@lru_cache(maxsize=1)
def _minutes(minute: bytes, zone: tzinfo | None) -> tuple[float, float]:
    time = datetime.fromisoformat(minute.decode()).replace(tzinfo=zone)
    return time.timestamp(), time.replace(fold=1).timestamp()
