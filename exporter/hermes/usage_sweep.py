"""Finding what changed in a large usage table: the pages of live sessions at once, and the rest a slice at a time."""

import math
from typing import NamedTuple

from exporter.base.clock import HOUR
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_table import PAGE_BITS, read_marks

_READ_WHOLE_UP_TO = 16
_ROUND_SECONDS = 25.0  # with the wait for the next scrape, a change to any row shows within a minute
_NEWEST_MESSAGES = 200

_EXTENT = """
SELECT (SELECT count(*) FROM session_model_usage), (SELECT max(rowid) FROM session_model_usage),
    (SELECT count(*) FROM session_model_usage WHERE rowid > ?), (SELECT coalesce(max(id), 0) FROM messages)
"""
_PAGES_OF_MESSAGES = f"""
SELECT DISTINCT rowid >> {PAGE_BITS} FROM session_model_usage
WHERE session_id IN (SELECT session_id FROM messages WHERE id > ?)
"""


class Sweep(NamedTuple):
    marks: dict[int, int]
    changed_at: dict[int, float]
    rows: int = 0
    last_row: int = 0
    last_message: int = 0
    position: int = 0
    owed: int = 0
    """How many pages were not read since the database last changed."""


def sweep(database: Database, last: Sweep | None, now: float, elapsed: float, *, written: bool) -> Sweep:
    """Every page is read if there is no `last`, and whenever rows may have moved from one page to another."""
    if last is None or len(last.marks) <= _READ_WHOLE_UP_TO:
        marks = read_marks(database)
        if len(marks) <= _READ_WHOLE_UP_TO:
            return Sweep(marks, {})
        rows, last_row, _, last_message = database.rows(_EXTENT, (math.inf,))[0]
        return Sweep(marks, {}, rows, last_row, last_message)
    rows, last_row, new_rows, last_message = database.rows(_EXTENT, (last.last_row,))[0]
    *numbers, newest = sorted(last.marks)
    owed = len(numbers) if written else last.owed
    size = min(owed, 1 + math.ceil(len(numbers) * elapsed / _ROUND_SECONDS))
    in_slice = {numbers[(last.position + step) % len(numbers)] for step in range(size)}
    changed_at = {number: at for number, at in last.changed_at.items() if now - at < HOUR}
    since = min(last.last_message, last_message - _NEWEST_MESSAGES)
    live = {number for (number,) in database.rows(_PAGES_OF_MESSAGES, (since,))} | changed_at.keys()
    marks = last.marks | read_marks(database, (in_slice | live).intersection(numbers), newest)
    changed = {number for number, mark in marks.items() if mark != last.marks.get(number)}
    if rows != last.rows + new_rows or (last_row or 0) < last.last_row or changed.intersection(numbers) - live:
        marks, size = read_marks(database), owed
    changed_at |= dict.fromkeys(changed, now) if len(changed) <= _READ_WHOLE_UP_TO else {}
    return Sweep(marks, changed_at, rows, last_row or 0, last_message, last.position + size, owed - size)
