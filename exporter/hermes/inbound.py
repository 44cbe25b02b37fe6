"""When people wrote to the agent on a platform. Only times are fetched, and after the first read only new ones."""

import threading
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from exporter.base.clock import DAY
from exporter.hermes.files import Files, database_stamp
from exporter.hermes.sqlite import Database

WEEK = 7 * DAY
# Each query holds a read lock, so none may grow with the database.
_SESSIONS_AT_ONCE = 250
_TRANSCRIPTS_AT_ONCE = 50
_NEW_MESSAGES_AT_ONCE = 5000

_NEWEST_ROW = "SELECT id, timestamp FROM messages WHERE id <= ? ORDER BY id DESC LIMIT 1"
_NO_BOUND = 2**63 - 1


class _Platform:
    def __init__(self, name: str) -> None:
        self.name = name
        self.times: tuple[float, ...] = ()
        self.stamp: object = None
        self._read_up_to: list[tuple[int, object]] = []

    def catch_up(self, database: Database, horizon: float) -> tuple[list[float], list[tuple[int, object]]]:
        """It changes nothing, because a torn read is thrown away and tried again."""
        newest, before = database.rows(_NEWEST_ROW, (_NO_BOUND,)), self._read_up_to
        grew = before and newest and newest[0][0] - before[0][0] <= _NEW_MESSAGES_AT_ONCE
        if not grew or database.rows(_NEWEST_ROW, (before[0][0],)) != before:
            return _last_week(database, self.name, horizon), newest
        rows = database.rows(
            "SELECT timestamp FROM messages AS m CROSS JOIN sessions AS s ON s.id = m.session_id"
            " WHERE m.id > ? AND m.id <= ? AND role = 'user' AND source = ? AND timestamp BETWEEN 0 AND ?",
            (before[0][0], newest[0][0], self.name, horizon),
        )
        return [*self.times, *(float(time) for (time,) in rows)], newest

    def keep(self, times: list[float], read_up_to: list[tuple[int, object]]) -> None:
        times.sort()
        start = bisect_left(times, times[-1] - WEEK) if times else 0
        self.times, self._read_up_to = tuple(times[max(0, start - 1) :]), read_up_to


class Inbound:
    """One for each profile, in `context.memory`."""

    def __init__(self) -> None:
        self._platforms: dict[str, _Platform] = {}
        self._lock = threading.Lock()

    def times(self, files: Files, path: Path, name: str, now: float) -> tuple[float, ...]:
        """In order: the week up to the newest message, after one earlier time if there is any."""
        with self._lock:
            platform = self._platforms.setdefault(name, _Platform(name))
            stamp = database_stamp(path)
            if stamp != platform.stamp:
                # The times are the platform's own, which are ahead of a machine whose clock is slow.
                platform.keep(*files.read(path, lambda db: platform.catch_up(db, now + DAY)) or ([], []))
                platform.stamp = stamp
            return platform.times


def _last_week(database: Database, platform: str, horizon: float) -> list[float]:
    # A chat's session can be months old and still in use, so its start says nothing.
    sessions = sorted(_last_messages(database, platform, horizon), key=lambda session: session[0], reverse=True)
    times: list[float] = []
    floor = 0.0
    for start in range(0, len(sessions), _TRANSCRIPTS_AT_ONCE):
        batch = [session for last, session in sessions[start : start + _TRANSCRIPTS_AT_ONCE] if last >= floor]
        if not batch:
            break
        rows = database.rows(
            f"SELECT timestamp FROM messages WHERE session_id IN ({', '.join('?' * len(batch))})"
            " AND timestamp BETWEEN ? AND ? AND role = 'user'",
            (*batch, max(floor, 0), horizon),
        )
        found = [float(time) for (time,) in rows]
        times += found
        floor = max(floor, max(found, default=0) - WEEK)
    earlier = database.rows(
        "SELECT timestamp FROM sessions AS s CROSS JOIN messages AS m ON m.session_id = s.id"
        " WHERE source = ? AND timestamp BETWEEN 0 AND ? AND role = 'user' LIMIT 1",
        (platform, floor),
    )
    return [*times, *(float(time) for (time,) in earlier)]


def _last_messages(database: Database, platform: str, horizon: float) -> Iterator[tuple[float, object]]:
    """Each session's newest message time, from the indexes alone."""
    after: object = ""
    while True:
        rows = database.rows(
            "SELECT (SELECT max(timestamp) FROM messages WHERE session_id = s.id AND timestamp <= ?), id"
            " FROM sessions AS s WHERE source = ? AND id > ? ORDER BY id LIMIT ?",
            (horizon, platform, after, _SESSIONS_AT_ONCE),
        )
        yield from (row for row in rows if row[0] is not None)
        if len(rows) < _SESSIONS_AT_ONCE or rows[-1][1] == after:
            return
        after = rows[-1][1]
