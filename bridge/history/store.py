"""The history's tables, read and written as records."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import pairwise

from bridge.history.measures import all_measures
from bridge.history.records import Event, Incident, Points, Stretch
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import Health, Severity
from exporter.model.metrics import Measure
from exporter.screen.snapshot import IssueKey, OpenIssue

_THINNING = ((DAY + 2 * HOUR, int(5 * MINUTE)), (8 * DAY, int(HOUR)))
"""Points older than so many seconds are merged into one for each step."""
_TIMES = {
    "points": ("at",),
    "events": ("at",),
    "spans": ("began_at", "ended_at"),
    "incidents": ("began_at", "ended_at"),
}
_OF_MEASURE = "FROM points CROSS JOIN series ON series = id WHERE series IN (SELECT id FROM series WHERE name = ?)"


class HistoryStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._run_each = connection.executemany

    def incidents(self, start: float, end: float) -> list[Incident]:
        """Those that stood at any time of the period, newest first."""
        rows = self._run(
            "SELECT instance, profile, source, kind, severity, subject, name, reason, began_at, ended_at, folded"
            " FROM incidents WHERE began_at <= ?2 AND coalesce(ended_at, ?2) > ?1 ORDER BY began_at DESC",
            (start, end),
        )
        return [
            Incident(OpenIssue(instance, profile, source, kind, Severity(severity), *words), began, ended, bool(folded))
            for instance, profile, source, kind, severity, *words, began, ended, folded in rows
        ]

    def last_end(self, key: IssueKey) -> float:
        of_issue = "instance = ? AND profile = ? AND kind = ? AND subject = ?"
        return self._run(f"SELECT max(ended_at) FROM incidents WHERE {of_issue}", key).fetchone()[0] or 0.0

    def events(self, start: float, end: float) -> list[Event]:
        """Newest first."""
        rows = self._run("SELECT * FROM events WHERE at > ? AND at <= ? ORDER BY at DESC", (start, end))
        return [Event(*row) for row in rows]

    def spans(self, start: float, end: float) -> list[Stretch]:
        """Cut to the period. A clock that was set back makes them overlap, and the worse one then counts."""
        query = "SELECT max(began_at, ?1), min(ended_at, ?2), health, up, down FROM spans"
        rows = self._run(f"{query} WHERE ended_at >= ?1 AND began_at <= ?2 ORDER BY began_at", (start, end))
        spans: list[Stretch] = []
        for began_at, ended_at, health, up, down in rows:
            new = Stretch(began_at, ended_at, Health(health), up, down)
            overlapped = []
            while spans and spans[-1].ended_at > began_at:
                overlapped.append(spans.pop())
            spans += _worst_of([*overlapped, new]) if overlapped else [new]
        return spans

    def points(self, name: str, start: float, end: float) -> Points:
        """A counter's begin with a zero at its last reading before the period, if there was one."""
        points: Points = {}
        select = f"SELECT at, label, value {_OF_MEASURE} AND at"
        if name in all_measures() and all_measures()[name].is_counter:
            for at, label, _ in self._run(f"{select} <= ? ORDER BY at DESC LIMIT 1", (name, start)):
                points[label] = [(at, 0)]
        for at, label, value in self._run(f"{select} > ? AND at <= ? ORDER BY at", (name, start, end)):
            points.setdefault(label, []).append((at, value))
        return points

    def progress(self) -> bytes:
        return next((row[0] for row in self._run("SELECT CAST(json AS BLOB) FROM progress")), b"{}")

    def put_progress(self, json: bytes) -> None:
        self._run("REPLACE INTO progress VALUES (1, ?)", (json,))

    def put_incidents(self, incidents: Iterable[Incident]) -> None:
        rows = (
            (*issue.key, began_at, ended_at, issue.source, issue.severity, issue.name, issue.reason, folded)
            for issue, began_at, ended_at, folded in incidents
        )
        self._run_each("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def put_events(self, events: Iterable[Event]) -> None:
        self._run_each("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)", events)

    def put_spans(self, spans: Iterable[Stretch]) -> None:
        self._run_each("REPLACE INTO spans VALUES (?, ?, ?, ?, ?)", spans)

    def put_points(self, at: int, points: Iterable[tuple[Measure, str, float]]) -> None:
        for measure, label, value in points:
            self._run("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?)", (measure.name, label, measure.is_counter))
            self._run(
                "INSERT INTO points SELECT ?, id, ? FROM series WHERE name = ? AND label = ?"
                " ON CONFLICT DO UPDATE SET value = excluded.value + value * ?",
                (at, value, measure.name, label, measure.is_counter),
            )

    def thin(self, last_time: float, now: float) -> None:
        """Merge the points that have grown old since the last time. Counters keep their sum, gauges their peak."""
        for age, step in _THINNING:
            window = [(time - age) // step * step for time in (last_time, now)]
            merged = self._run(
                "SELECT max(at), series, CASE WHEN is_counter THEN sum(value) ELSE max(value) END"
                " FROM points JOIN series ON series = id WHERE at > ? AND at <= ? GROUP BY (at - 1) / ?, series",
                (*window, step),
            ).fetchall()
            self._run("DELETE FROM points WHERE at > ? AND at <= ?", window)
            self._run_each("INSERT INTO points VALUES (?, ?, ?)", merged)

    def move(self, after: float, by: int) -> None:
        """Change every time that is later than `after`, but to no earlier than that."""
        for table, times in _TIMES.items():
            later = f"max({', '.join(f'coalesce({time}, ?1)' for time in times)}, ?1) > ?1"
            # Mutes have a record of their own, from which they would be entered again.
            later += " AND kind NOT IN ('mute', 'unmute', 'ack')" if table == "events" else ""
            # By way of a copy, since a row may land where another has not left yet.
            self._run(f"CREATE TEMP TABLE moved AS SELECT * FROM {table} WHERE {later}", (after,))
            self._run(f"DELETE FROM {table} WHERE {later}", (after,))
            for time in times:
                self._run(f"UPDATE moved SET {time} = max({time} + ?2, ?1) WHERE {time} > ?1", (after, by))
            self._run(f"REPLACE INTO {table} SELECT * FROM moved")
            self._run("DROP TABLE moved")

    def forget_event(self, at: float, kind: str) -> None:
        self._run("DELETE FROM events WHERE at = ? AND kind = ?", (at, kind))

    def forget(self, before: float) -> None:
        for table, times in _TIMES.items():
            self._run(f"DELETE FROM {table} WHERE {times[-1]} < ?", (before,))

    def shrink(self, now: float, bytes_each: float, installations: int) -> None:
        """Drop the oldest until it fits. An installation has its share while it has incidents, in sight or not."""
        if self._size() <= bytes_each * installations:
            return
        [(with_incidents,)] = self._run("SELECT count(DISTINCT instance) FROM incidents WHERE profile != ''")
        ends = " UNION ALL ".join(f"SELECT min({times[-1]}) AS at FROM {table}" for table, times in _TIMES.items())
        while self._size() > bytes_each * max(installations, with_incidents):
            [(oldest,)] = self._run(f"SELECT coalesce(min(at), ?) FROM ({ends})", (now,))
            if now - oldest < HOUR:
                return
            self.forget(oldest + min((now - oldest) / 20, 5 * DAY))

    def _size(self) -> float:
        used = "(page_count - freelist_count) * page_size"
        [(size,)] = self._run(f"SELECT {used} FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
        return float(size)

    def forget_unused_series(self) -> None:
        self._run("DELETE FROM series WHERE id NOT IN (SELECT DISTINCT series FROM points)")


def _worst_of(spans: list[Stretch]) -> Iterator[Stretch]:
    for since, until in pairwise(sorted({time for span in spans for time in span[:2]})):
        covering = (span for span in spans if span.began_at <= since and until <= span.ended_at)
        worst = min(covering, key=lambda span: (-span.down, list(Health).index(span.health)))
        yield worst._replace(began_at=since, ended_at=until)
