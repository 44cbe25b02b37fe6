"""What `state.db` adds to the logs. Only times and session ids are kept."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database
from exporter.probes import state_db
from exporter.sdk.source import Context
from exporter.sources.turns.course import NOT_CHAT
from exporter.sources.turns.patterns import APPROVAL_RESULT, NO_APPROVAL

T = TypeVar("T")

# Each query holds a read lock, so none may grow with the database.
_NEWEST_MESSAGES = "messages.id > (SELECT max(id) FROM messages) - ?"
_ANSWERS_SEARCHED, _MESSAGES_SEARCHED, _SESSIONS_SEARCHED = 5000, 200, 20


class Transcripts(NamedTuple):
    answered_at: float = 0
    approval_timeouts: Sequence[float] = ()
    without_summaries: Mapping[str, float] = {}
    """Sessions whose last two compressions had to do without a summary, and when each was last used."""
    problem: str = ""


def read_transcripts(context: Context) -> Transcripts:
    """For `context.shared`. A database that cannot be read must not hide what the logs say."""
    try:
        return state_db.query(context, _read) or Transcripts()
    except Unknown as error:
        return Transcripts(problem=str(error))


def query(context: Context, reader: Callable[..., T], *arguments: Hashable) -> T | None:
    if context.shared(read_transcripts).problem:
        return None
    return _if_recorded(state_db.query, context, reader, *arguments)


def _if_recorded(read: Callable[..., T], *arguments: object) -> T | None:
    with suppress(SchemaMissing):
        return read(*arguments)
    return None


def _read(database: Database) -> Transcripts:
    return Transcripts(
        _if_recorded(_last_answer, database) or 0,
        _if_recorded(_approval_timeouts, database) or (),
        _if_recorded(_without_summaries, database) or {},
    )


def _last_answer(database: Database) -> float:
    # An apology is stored with no finish reason, if at all.
    rows = database.rows(
        f"SELECT timestamp FROM messages CROSS JOIN sessions ON sessions.id = session_id WHERE {_NEWEST_MESSAGES}"
        f" AND role = 'assistant' AND source NOT IN {NOT_CHAT} AND finish_reason = 'stop'"
        " ORDER BY messages.id DESC LIMIT 1",
        (_ANSWERS_SEARCHED,),
    )
    return (to_time(rows[0][0]) or 0) if rows else 0


def _approval_timeouts(database: Database) -> list[float]:
    # Compression writes old results again, each stamped a microsecond after the row before it.
    rows = database.rows(
        f"SELECT timestamp, substr(content, 1, 200) AS start FROM messages WHERE {_NEWEST_MESSAGES}"
        " AND role = 'tool' AND instr(start, ?) AND NOT EXISTS (SELECT 1 FROM messages AS earlier"
        " WHERE earlier.id = messages.id - 1 AND messages.timestamp - earlier.timestamp BETWEEN 1e-7 AND 1e-5)",
        (_MESSAGES_SEARCHED, NO_APPROVAL.text),
    )
    return [to_time(time) or 0 for time, start in rows if APPROVAL_RESULT.match(str(start))]


def _without_summaries(database: Database) -> Mapping[str, float]:
    rows = database.rows(
        "SELECT id, coalesce((SELECT max(timestamp) FROM messages WHERE session_id = sessions.id), started_at)"
        f" FROM sessions WHERE id IN (SELECT session_id FROM messages WHERE {_NEWEST_MESSAGES}"
        " UNION SELECT * FROM (SELECT id FROM sessions ORDER BY rowid DESC LIMIT ?))"
        " AND compression_fallback_streak >= 2",
        (_MESSAGES_SEARCHED, _SESSIONS_SEARCHED),
    )
    return {str(session): to_time(time) or 0 for session, time in rows}
