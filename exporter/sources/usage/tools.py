"""Tool calls and turns, from the messages added since the last look.

`/retry`, `/branch` and compression write old messages again under new ids, so a new id is not yet a new call.
"""

from collections import Counter
from collections.abc import Iterator

from exporter.hermes.sqlite import Database
from exporter.sources.usage.ledger import ToolCursor
from exporter.sources.usage.sessions import UNKNOWN, Sessions, checksum, turn_test

_AT_ONCE = 300
_CALLS_REMEMBERED = 1000

# A rewrite gives messages that have lost their times new ones, a microsecond apart.
_CALLS = """
SELECT CAST(session_id AS TEXT), CAST(tool_name AS TEXT), CAST(tool_call_id AS TEXT), CAST(timestamp AS REAL),
    timestamp - (SELECT timestamp FROM messages WHERE id = m.id - 1) BETWEEN 5e-7 AND 15e-7, role = 'user',
    CASE role WHEN 'user' THEN (SELECT count(*) FROM messages
        WHERE session_id = m.session_id AND timestamp = m.timestamp AND id <= ?3 AND {is_turn} AND {is_active}) END
FROM messages m WHERE id BETWEEN ?1 AND ?2 AND (role = 'tool' OR {is_turn})
"""


def start_cursor(database: Database, now: float) -> ToolCursor:
    """Just before the newest messages, which then show the tools in use and the calls not to count again."""
    sql = "SELECT id, CAST(timestamp AS REAL) FROM messages ORDER BY id DESC LIMIT ?"
    newest = database.rows(sql, (_AT_ONCE,))
    if not newest:
        return ToolCursor()
    return ToolCursor(newest[-1][0] - 1, min(now, max(time or 0 for _, time in newest)))


def new_calls_and_turns(
    database: Database, sessions: Sessions, cursor: ToolCursor, now: float
) -> tuple[Counter[str], list[tuple[str, float]], ToolCursor]:
    """Calls by tool, with 0 for one that was seen but not newly called; and each turn's place and time."""
    last = database.rows("SELECT coalesce(max(id), 0) FROM messages")[0][0]
    calls: Counter[str] = Counter()
    turns, at_once = list[tuple[str, float]](), Counter[object]()
    counted, since = dict(cursor.counted), min(cursor.since, now)
    for bounds in _ranges(database, cursor.message_id, last):
        is_active = "coalesce(active, 1)" if "active" in database.columns("messages") else "1"
        rows = database.rows(
            _CALLS.format(is_turn=turn_test(database), is_active=is_active), (*bounds, cursor.message_id)
        )
        for session_id, tool, call_id, time, restamped, is_turn, read_before in rows:
            session, made_at = sessions.find(session_id), max(0.0, min(time or 0.0, now))
            if is_turn:  # a platform's times are whole seconds, which two messages can share
                at_once[session_id, time] += 1
                call_id = f"{time} {read_before + at_once[session_id, time]}"
            key = checksum(session.origin, tool, call_id or time)
            too_old_to_know = made_at < since or bool(restamped and session.origin_started_at < since)
            is_new = key not in counted and not too_old_to_know
            if not is_turn:
                calls[tool or UNKNOWN] += is_new
            elif is_new and session.has_turns:
                turns.append((session.place, made_at))
            counted.setdefault(key, made_at)
    for key in list(counted)[:-_CALLS_REMEMBERED]:
        since = max(since, counted.pop(key))
    return calls, turns, ToolCursor(last, since, counted)


def _ranges(database: Database, after: int, last: int) -> Iterator[tuple[int, int]]:
    while after < last:
        first = database.rows("SELECT coalesce(min(id), ?) FROM messages WHERE id > ?", (last, after))[0][0]
        after = min(last, first + _AT_ONCE)
        yield first, after
