"""What Hermes has logged about `state.db`."""

import re
from enum import Enum, auto
from typing import NamedTuple

from exporter.hermes.logtail import LogRecord, Watch


class Trouble(Enum):
    LOCKED = auto()
    CORRUPT = auto()
    REPAIRED = auto()
    WAL_DELETED = auto()


class Complaint(NamedTuple):
    time: float
    trouble: Trouble


_PHRASES = {
    "state.db FTS indexes rebuilt": Trouble.REPAIRED,
    "state.db schema repaired": Trouble.REPAIRED,
    "deleted state.db-wal": Trouble.WAL_DELETED,
    "database disk image is malformed": Trouble.CORRUPT,
    "malformed database schema": Trouble.CORRUPT,
    "file is not a database": Trouble.CORRUPT,
    "reported structural corruption": Trouble.CORRUPT,
    "database is locked": Trouble.LOCKED,
    "database table is locked": Trouble.LOCKED,
}
# SQLite uses the same words for every database, the ones that the agent's own commands open included.
_OTHER_LOGGER = re.compile(r"tool|kanban|memory|plugin|mcp|executions")
_OTHER_SUBJECT = re.compile(r"(?i)^\W*(tool|memory provider|job '|API call)|kanban|(?<!\bstate)\.(db|sqlite3?)\b")


def _parse(record: LogRecord) -> Complaint | None:
    if _OTHER_LOGGER.search(record.logger) or _OTHER_SUBJECT.search(record.first_line):
        return None
    # Later lines can be chat text, but for the one that ends a traceback.
    last_line = record.text.rpartition("\n")[2]
    said = record.first_line + (last_line if last_line.startswith(("sqlite3.", "hermes_state")) else "")
    return next((Complaint(record.time, trouble) for phrase, trouble in _PHRASES.items() if phrase in said), None)


COMPLAINTS = Watch(tuple(_PHRASES), _parse)
