"""The history's tables, read and written as records."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from bridge.history.records import HistoryEvent, Incident, JobRun, Label, Points, Sums, WatchedSpan
from bridge.model.measures import all_measures
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import Health, Severity
from exporter.model.metrics import Measure
from exporter.screen.snapshot import IssueKey, OpenIssue

RUNS_KEPT = 50
_THINNING = ((DAY + 2 * HOUR, int(5 * MINUTE), "points"), (8 * DAY, int(HOUR), "hours"))
"""Points older than so many seconds are merged into one for each step, in that table."""
_TIMES = {
    **dict.fromkeys(("points", "hours", "events"), ("at",)),
    **dict.fromkeys(("spans", "incidents"), ("began_at", "ended_at")),
}
"""The columns that were read from our clock."""


class HistoryStore:
    def __init__(self, connection: sqlite3.Connection, instance: str = "") -> None:
        """With an `instance`, it reads only of that one of a fleet; the spans stay those of all."""
        self.instance = instance
        self._run = connection.execute
        self._run_each = connection.executemany

    def incidents(self, start: float, end: float, kind: str = "", most: int = -1) -> list[Incident]:
        """Those that stood at any time of the period, newest first."""
        rows = self._run(
            "SELECT began_at, ended_at, folded, cause, provider, evidence, instance, profile, source, kind, severity,"
            f" subject, name, reason FROM incidents WHERE {self._stood} AND ?4 IN ('', kind)"
            " ORDER BY began_at DESC LIMIT ?5",
            (start, end, self.instance, kind, most),
        )
        found = []
        for began_at, ended_at, folded, cause, provider, evidence, instance, profile, source, kind_, *rest in rows:
            why = {"cause": cause, "provider": provider, "evidence": evidence}
            issue = OpenIssue(instance, profile, source, kind_, Severity(rest[0]), *rest[1:], **why)
            found.append(Incident(issue, began_at, ended_at, bool(folded)))
        return found

    def kinds(self, start: float, end: float) -> dict[str, int]:
        """How many incidents of each there were, without consequences."""
        query = f"SELECT kind, sum(NOT folded) FROM incidents WHERE {self._stood} GROUP BY 1 ORDER BY 2 DESC"
        return dict(self._run(query, (start, end, self.instance)))

    @property
    def _stood(self) -> str:
        return "began_at <= ?2 AND coalesce(ended_at, ?2) > ?1 AND " + ("instance = ?3" if self.instance else "?3 = ''")

    def runs(self, instance: str, profile: str, job: str) -> list[JobRun]:
        """Oldest first."""
        query = "SELECT at, outcome, seconds FROM runs WHERE instance = ? AND profile = ? AND job = ? ORDER BY at"
        return [JobRun(*row) for row in self._run(query, (instance, profile, job))]

    def last_end(self, key: IssueKey) -> float:
        of_issue = "instance = ? AND profile = ? AND kind = ? AND subject = ?"
        return self._run(f"SELECT max(ended_at) FROM incidents WHERE {of_issue}", key).fetchone()[0] or 0.0

    def events(self, start: float, end: float) -> list[HistoryEvent]:
        """Newest first."""
        rows = self._run("SELECT * FROM events WHERE at > ? AND at <= ? ORDER BY at DESC", (start, end))
        return [
            event
            for event in map(HistoryEvent._make, rows)
            if not self.instance or event.instance in ("", self.instance)
        ]

    def spans(self, start: float, end: float) -> list[WatchedSpan]:
        """Cut to the period. A clock that was set back makes them overlap, and the worse one then counts."""
        query = "SELECT max(began_at, ?1), min(ended_at, ?2), health, up, down FROM spans"
        rows = self._run(f"{query} WHERE ended_at >= ?1 AND began_at <= ?2 ORDER BY began_at", (start, end))
        spans: list[WatchedSpan] = []
        for began_at, ended_at, health, up, down in rows:
            new = WatchedSpan(began_at, ended_at, Health(health), up, down)
            overlapped = []
            while spans and spans[-1].ended_at > began_at:
                overlapped.append(spans.pop())
            spans += _worst_of([*overlapped, new]) if overlapped else [new]
        return spans

    def points(self, name: str, start: float, end: float) -> Points:
        """A counter's begin with a zero at its last reading before the period, if there was one."""
        labels, points = {id_: str(label) for id_, label in self._labels(name).items()}, Points()
        of_measure = f"series IN ({','.join(map(str, labels))})"
        if labels and name in all_measures() and all_measures()[name].is_counter:
            last = (
                f"SELECT max(at), series FROM {table} WHERE {of_measure} AND at <= ?1" for table in ("points", "hours")
            )
            for at, id_ in self._run(f"{' UNION ALL '.join(last)} ORDER BY 1 DESC LIMIT 1", (start,)):
                points |= {labels[id_]: [(at, 0)]} if id_ else {}
        for table in ("hours", "points") if labels else ():
            query = f"SELECT series, at, value FROM {table} WHERE {of_measure} AND at > ? AND at <= ?"
            for id_, at, value in self._run(query, (start, end)):
                points.setdefault(labels[id_], []).append((at, value))
        return {label: sorted(each) for label, each in points.items()}

    def sums(self, name: str, edges: Sequence[float]) -> Sums:
        labels, sums = self._labels(name), Sums()
        where = f"series IN ({','.join(map(str, labels))}) AND at > ? AND at <= ?"
        for table in ("hours", "points") if labels else ():
            for number, between in enumerate(pairwise(edges)):
                for id_, value in self._run(
                    f"SELECT series, sum(value) FROM {table} WHERE {where} GROUP BY 1", between
                ):
                    each = sums.setdefault(labels[id_], {})
                    each[number] = each.get(number, 0) + value
        return sums

    def _labels(self, name: str) -> dict[int, Label]:
        return {
            id_: Label(place, label.removeprefix(place).removeprefix(" "))
            for id_, place, label in self._run("SELECT id, place, label FROM series WHERE name = ?", (name,))
            if not self.instance or f"{place}/".startswith(f"{self.instance}/")
        }

    def progress(self) -> bytes:
        return next((row[0] for row in self._run("SELECT CAST(json AS BLOB) FROM progress")), b"{}")

    def put_progress(self, json: bytes) -> None:
        self._run("REPLACE INTO progress VALUES (1, ?)", (json,))

    def put_incidents(self, incidents: Iterable[Incident]) -> None:
        for issue, began_at, ended_at, folded in incidents:
            what = (issue.source, issue.severity, issue.name, issue.reason, folded)
            row = (*issue.key, began_at, ended_at, *what, issue.cause, issue.provider, issue.evidence)
            self._run(f"REPLACE INTO incidents VALUES ({', '.join('?' * len(row))})", row)

    def put_runs(self, instance: str, profile: str, runs: Mapping[str, JobRun], now: float) -> None:
        """A run's length and verdict may come a little after it, but later ones belong to the next run."""
        of_job = "instance = ?1 AND profile = ?2 AND job = ?3"
        last_kept = f"SELECT at FROM runs WHERE {of_job} ORDER BY at DESC LIMIT 1 OFFSET {RUNS_KEPT - 1}"
        for job, run in runs.items():
            verb = "REPLACE" if now - run.at < 5 * MINUTE else "INSERT OR IGNORE"
            self._run(f"{verb} INTO runs VALUES (?, ?, ?, ?, ?, ?)", (instance, profile, job, *run))
            self._run(f"DELETE FROM runs WHERE {of_job} AND at < ({last_kept})", (instance, profile, job))

    def put_events(self, events: Iterable[HistoryEvent]) -> None:
        self._run_each("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)", events)

    def put_spans(self, spans: Iterable[WatchedSpan]) -> None:
        self._run_each("REPLACE INTO spans VALUES (?, ?, ?, ?, ?)", spans)

    def put_points(self, at: int, points: Iterable[tuple[Measure, Label, float]]) -> None:
        for measure, label, value in points:
            series = (measure.name, str(label), measure.is_counter, label.place)
            self._run("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?)", series)
            self._run(
                "INSERT INTO points SELECT ?, id, ? FROM series WHERE name = ? AND label = ?"
                " ON CONFLICT DO UPDATE SET value = excluded.value + value * ?",
                (at, value, *series[:3]),
            )

    def thin(self, last_time: float, now: float) -> None:
        """Merge the points that have grown old since the last time. Counters keep their sum, gauges their peak."""
        for age, step, table in _THINNING:
            window = [(time - age) // step * step for time in (last_time, now)]
            merged = self._run(
                "SELECT max(at), series, CASE WHEN is_counter THEN sum(value) ELSE max(value) END"
                " FROM points JOIN series ON series = id WHERE at > ? AND at <= ? GROUP BY (at - 1) / ?, series",
                (*window, step),
            ).fetchall()
            self._run("DELETE FROM points WHERE at > ? AND at <= ?", window)
            met = "CASE WHEN (SELECT is_counter FROM series WHERE id = ?2) THEN value + ?3 ELSE max(value, ?3) END"
            self._run_each(f"INSERT INTO {table} VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = {met}", merged)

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
        for table, times in (*_TIMES.items(), ("runs", ("at",))):
            by_its_key = "series IN (SELECT id FROM series) AND" if table == "hours" else ""
            self._run(f"DELETE FROM {table} WHERE {by_its_key} {times[-1]} < ?", (before,))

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
        in_hours = "SELECT 1 FROM hours WHERE series = id"
        self._run(f"DELETE FROM series WHERE id NOT IN (SELECT series FROM points) AND NOT EXISTS ({in_hours})")


def _worst_of(spans: list[WatchedSpan]) -> Iterator[WatchedSpan]:
    for since, until in pairwise(sorted({time for span in spans for time in span[:2]})):
        covering = (span for span in spans if span.began_at <= since and until <= span.ended_at)
        worst = min(covering, key=lambda span: (-span.down, list(Health).index(span.health)))
        yield worst._replace(began_at=since, ended_at=until)
