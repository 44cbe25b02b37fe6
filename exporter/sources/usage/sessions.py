"""Whose a session is, and which sessions are new."""

import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from exporter.base.clock import HOUR
from exporter.hermes.admissions import job_of_session
from exporter.hermes.fields import to_number
from exporter.hermes.sqlite import Database
from exporter.sources.usage.ledger import JOB, PLATFORM, SessionCursor

UNKNOWN = "unknown"

_MOST_ANCESTORS = 50
_STORED_LATE_BY = HOUR
_AT_ONCE = 500


class Session(NamedTuple):
    checksum: int
    platform: str
    origin: str
    """The first of its line: compression, branching and delegation all start a child."""
    origin_started_at: float
    job_id: str | None
    place: str
    """The job, or else the platform of the origin."""

    @property
    def has_turns(self) -> bool:
        """Delegated work is part of the turn that asked for it."""
        return self.platform != "subagent"


def checksum(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


class Sessions:
    """Looks each session up once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, Session] = {}
        self._rows: dict[str, tuple[Any, ...]] = {}

    def load(self, session_ids: Iterable[str]) -> None:
        """Ahead of `find`, for many at once."""
        names = [name for name in session_ids if name not in self._rows]
        for batch in (names[start : start + _AT_ONCE] for start in range(0, len(names), _AT_ONCE)):
            rows = self._database.rows(
                "SELECT CAST(id AS TEXT), CAST(source AS TEXT), CAST(parent_session_id AS TEXT), started_at"
                f" FROM sessions WHERE id IN ({', '.join('?' * len(batch))})",
                batch,
            )
            self._rows |= {row[0]: row[1:] for row in rows}

    def find(self, session_id: str | None, depth: int = 0) -> Session:
        name = session_id or ""
        if name not in self._known:
            if name not in self._rows:
                self.load((name,))
            source, parent, started_at = self._rows.get(name, (None, None, None))
            platform = source or UNKNOWN
            if parent and depth < _MOST_ANCESTORS:
                session = self.find(parent, depth + 1)._replace(checksum=checksum(name), platform=platform)
            else:
                job_id = job_of_session(self._database, name)
                place = JOB + job_id if job_id else PLATFORM + platform
                session = Session(checksum(name), platform, name, to_number(started_at) or 0, job_id, place)
            self._known[name] = session
        return self._known[name]


def turn_test(database: Database) -> str:
    """SQL that holds for a message which begins a turn. What the agent only overhears in a group begins none."""
    return "role = 'user'" + (" AND NOT coalesce(observed, 0)" if "observed" in database.columns("messages") else "")


def new_sessions(database: Database, cursor: SessionCursor, now: float) -> tuple[Counter[str], SessionCursor]:
    """By platform. They go by their start, since rowids are reused and imported sessions are not new."""
    since = min(cursor.since, now - _STORED_LATE_BY)
    next_since = now - _STORED_LATE_BY
    started: Counter[str] = Counter()
    counted, missing = set(), set(cursor.counted)
    position: tuple[float, str] = (since, "")
    while rows := database.rows(
        "SELECT started_at, CAST(id AS TEXT), CAST(source AS TEXT) FROM sessions"
        " WHERE started_at BETWEEN ?1 AND 1e11 AND (started_at > ?1 OR CAST(id AS TEXT) > ?2) ORDER BY 1, 2 LIMIT ?3",
        (*position, _AT_ONCE),
    ):
        for started_at, session_id, source in rows:
            key = checksum(session_id)
            started[source or UNKNOWN] += started_at >= cursor.since and key not in cursor.counted
            missing.discard(key)
            if started_at >= next_since:
                counted.add(key)
        if len(rows) < _AT_ONCE:
            break
        position = rows[-1][:2]
    # Those that a restore took away are not new if they come back.
    return started, SessionCursor(next_since, frozenset((*counted, *islice(missing, _AT_ONCE))))
