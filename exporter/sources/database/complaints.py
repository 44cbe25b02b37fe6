"""What Hermes has logged about `state.db`."""

import re
from enum import Enum, auto
from typing import NamedTuple

from exporter.hermes.logpattern import Pattern, first_match, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.sources.database import patterns


class Trouble(Enum):
    LOCKED = auto()
    CORRUPT = auto()
    REPAIRED = auto()
    WAL_DELETED = auto()
    WRITE_FAILED = auto()
    NOT_OPENED = auto()


class Complaint(NamedTuple):
    time: float
    trouble: Trouble


_MEANINGS: dict[Pattern, Trouble] = {
    **dict.fromkeys(patterns.DATABASE_REPAIRED, Trouble.REPAIRED),
    **dict.fromkeys(patterns.DATABASE_WAL_DELETED, Trouble.WAL_DELETED),
    **dict.fromkeys(patterns.DATABASE_CORRUPT, Trouble.CORRUPT),
    **dict.fromkeys(patterns.DATABASE_LOCKED, Trouble.LOCKED),
    # For any other cause.
    **dict.fromkeys(patterns.DATABASE_WRITE_FAILED, Trouble.WRITE_FAILED),
    **dict.fromkeys(patterns.DATABASE_NOT_OPENED, Trouble.NOT_OPENED),
}
# SQLite uses the same words for every database, the ones that the agent's own commands open included.
_OTHER_LOGGER = re.compile(r"tool|kanban|memory|plugin|mcp|executions")
_OTHER_SUBJECT = re.compile(r"(?i)^\W*(memory provider|job ')|kanban|(?<!\bstate)\.(db|sqlite3?)\b")


def _parse(record: LogRecord) -> Complaint | None:
    if _OTHER_LOGGER.search(record.logger) or _OTHER_SUBJECT.search(record.first_line):
        return None
    found = first_match(_MEANINGS, record.own_words)
    return Complaint(record.time, found[0]) if found else None


COMPLAINTS = Watch(needles(_MEANINGS), _parse)
