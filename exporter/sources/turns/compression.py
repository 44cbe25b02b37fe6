"""Summaries of long chats that fail, so that the agent forgets the middle of the chat or runs out of room."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from exporter.base.clock import CLOCK_SLACK, DAY, HOUR
from exporter.hermes.logpattern import first_match
from exporter.hermes.logtail import LogRecord
from exporter.hermes.sqlite import Database
from exporter.model.metrics import gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.turns.issues import COMPRESSION_FAILING
from exporter.sources.turns.logs import BothLogs
from exporter.sources.turns.patterns import COMPRESSIONS, Compression
from exporter.sources.turns.transcripts import query, read_transcripts

_SAME_ATTEMPT_WITHIN = 5.0

FAILING_SESSIONS = gauge("compression_failing_sessions", "Open sessions whose summaries keep failing.", detail=True)


class _Event(NamedTuple):
    time: float
    what: Compression
    session: str


def _parse(record: LogRecord) -> _Event | None:
    found = first_match(COMPRESSIONS, record.first_line)
    return _Event(record.time, found[0], found[1].get("session", record.session)) if found else None


def _failing(events: Sequence[_Event]) -> Mapping[str, float]:
    """The last failure of each session that keeps failing."""
    failures: dict[str, list[float]] = {}
    attempts: dict[str, bool] = {}  # those under way, and whether each has failed
    for time, what, named in events:
        # Worker threads log under no session or an earlier one, and a session can get a new id as it is compressed.
        session = named if what is Compression.STARTED or named in attempts else next(reversed(attempts), named)
        times = failures.setdefault(session, [])
        if what is Compression.STARTED:
            attempts = {session: False}
        elif what is Compression.FAILED:
            if not attempts.get(session):
                times.append(time)
            if session in attempts:
                attempts[session] = True
        else:
            has_failed = attempts.pop(session, bool(times) and time - times[-1] < _SAME_ATTEMPT_WITHIN)
            del failures[session]
            failures.pop("", None)
            failures[named] = times if has_failed else []
    return {
        session: times[-1]
        for session, times in failures.items()
        if any(later - earlier <= HOUR for earlier, later in pairwise(times))
    }


ATTEMPTS = BothLogs(COMPRESSIONS, _parse, _failing)


def read_compression(context: Context) -> Iterator[Finding]:
    failed_at = {**context.shared(read_transcripts).without_summaries, **ATTEMPTS.read(context)}
    recent = tuple(session for session, time in failed_at.items() if -CLOCK_SLACK <= context.now - time < DAY)
    if failing := recent and set(recent) - (query(context, _ended, recent) or set()):
        yield FAILING_SESSIONS(len(failing))
        yield COMPRESSION_FAILING()


def _ended(database: Database, sessions: Sequence[str]) -> set[str]:
    marks = ", ".join("?" * len(sessions))
    rows = database.rows(f"SELECT id FROM sessions WHERE id IN ({marks}) AND ended_at IS NOT NULL", sessions)
    return {session for (session,) in rows}
