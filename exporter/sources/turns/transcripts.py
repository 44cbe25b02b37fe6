"""What `state.db` adds to the logs. Only times and session ids are kept."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes.admissions import NOT_CHAT
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database
from exporter.probes import state_db
from exporter.sdk.source import Context
from exporter.sources.turns.patterns import APPROVAL_RESULT, NO_APPROVAL, QUESTION

T = TypeVar("T")

# Each query holds a read lock, so none may grow with the database.
_NEWEST_MESSAGES = "messages.id > (SELECT max(id) FROM messages) - ?"
_ANSWERS_SEARCHED, _MESSAGES_SEARCHED, _SESSIONS_SEARCHED = 5000, 200, 20


MOST_LOOKED_UP = 50


class SessionWork(NamedTuple):
    time: float
    """Of the newest message of the session or of its helpers."""
    asked_at: float
    in_tool: bool
    asks_the_owner: bool


class Unfinished(NamedTuple):
    time: float
    session: str
    platform: str


class Transcripts(NamedTuple):
    answered_at: float = 0
    approval_timeouts: Sequence[float] = ()
    without_summaries: Mapping[str, float] = {}
    """Sessions whose last two compressions had to do without a summary, and when each was last used."""
    unfinished: Unfinished | None = None
    """The newest message of any chat, unless that is an answer."""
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
        _if_recorded(_unfinished, database),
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


def _unfinished(database: Database) -> Unfinished | None:
    rows = database.rows(
        "SELECT timestamp, session_id, source, role = 'assistant' AND finish_reason IS NOT 'tool_calls'"
        f" FROM messages CROSS JOIN sessions ON sessions.id = session_id WHERE {_NEWEST_MESSAGES}"
        f" AND role IN ('user', 'assistant', 'tool') AND source NOT IN {NOT_CHAT} AND NOT observed"
        " ORDER BY messages.id DESC LIMIT 1",
        (_MESSAGES_SEARCHED,),
    )
    return next(
        (Unfinished(to_time(at) or 0, str(id_), str(source)) for at, id_, source, done in rows if not done), None
    )


def work_of(database: Database, sessions: Sequence[str]) -> Mapping[str, SessionWork]:
    """A call of tools is stored before they run, and each result after."""
    work = {}
    for session in sessions:
        ((newest,),) = database.rows(
            "SELECT max((SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)) FROM sessions"
            " WHERE id = ?1 OR id IN (SELECT id FROM sessions WHERE parent_session_id = ?1 ORDER BY rowid DESC LIMIT "
            "?2)",
            (session, _SESSIONS_SEARCHED),
        )
        rows = database.rows(
            "SELECT role, timestamp, CASE WHEN json_valid(tool_calls) THEN json_array_length(tool_calls) END,"
            " instr(tool_calls, ?) FROM messages WHERE session_id = ? ORDER BY timestamp DESC LIMIT ?",
            (f'"name": "{QUESTION}"', session, MOST_LOOKED_UP),
        )
        results, (_, _, calls, asks) = next(
            ((count, row) for count, row in enumerate(rows) if row[0] != "tool"), (0, (None,) * 4)
        )
        asked_at = next((to_time(row[1]) for row in rows if row[0] == "user"), None)
        in_tool = results < (calls or 0)
        work[session] = SessionWork(to_time(newest) or 0, asked_at or 0, in_tool, in_tool and bool(asks))
    return work


def with_attachments(database: Database, turns: Sequence[tuple[str, float, float]]) -> set[tuple[str, float, float]]:
    """Those of the turns, each a session and its first and last moment, that named a file to send."""
    sql = (
        "SELECT 1 FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ? + 1"
        " AND role IN ('assistant', 'tool') AND instr(content, 'MEDIA:') LIMIT 1"
    )
    return {turn for turn in turns if database.rows(sql, turn)}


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
