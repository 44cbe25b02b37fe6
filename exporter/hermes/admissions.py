"""The queue through which a current Hermes runs every turn. Its `payload_json` is chat text, and is never fetched."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from exporter.base.errors import SchemaMissing
from exporter.hermes.sqlite import Database

_NAMED_RUN = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_REQUEST = re.compile(r"cron:(.+?):")
LOCAL = "local-"
"""Begins the id of a queued cron run's session, but also that of a terminal's or a Kanban worker's."""
NOT_CHAT = ("cron", "cli", "local", "tui", "desktop", "acp", "subagent", "curator", "kanban", "webhook")
"""The platforms on which nobody waits for an answer in a chat."""
QUEUED, STARTED, LOST = "queued", "started", "unknown"

# A chat's principal is `messaging:[profile, platform, chat, thread, user]`.
_PRINCIPAL = re.compile(r'messaging:\[(?:null|"[^"]*"), ?"(\w{1,32})", ?"([^"]*)"', re.ASCII)
_OF_CHATS = "FROM session_admissions LEFT JOIN sessions ON id = target_session_id WHERE principal_id LIKE 'messaging:%'"
# The inner query reads only an index, and never the rows with their text.
_PENDING = f"""
WITH RECURSIVE pending AS (
  SELECT seq, status, target_session_id AS first, principal_id, source {_OF_CHATS}
  AND seq IN (SELECT seq FROM session_admissions WHERE status IN ('queued', 'started', 'unknown')) LIMIT 20000),
line(first, id, ended) AS (
  SELECT id, id, end_reason FROM sessions WHERE id IN (SELECT first FROM pending)
  UNION SELECT first, s.id, s.end_reason FROM line JOIN sessions s ON s.parent_session_id = line.id
  WHERE ended = 'compression')
SELECT seq, status, first, principal_id, source FROM pending WHERE first NOT IN (SELECT first FROM line
  WHERE ended IN ('session_reset', 'session_switch', 'idle', 'daily', 'suspended', 'resume_pending_expired'))
ORDER BY seq
"""


class Admission(NamedTuple):
    number: int
    status: str
    session: str
    platform: str
    chat: str


def is_named_as_no_chat(session: str) -> bool:
    return session.startswith(("cron_", LOCAL))


def pending_admissions(database: Database) -> tuple[Admission, ...]:
    """The chat messages that have not been dealt with, but for those of a session that its chat has left."""
    rows = database.rows(_PENDING) if database.columns("session_admissions") else ()
    found = (Admission(seq, status, str(session), *_chat(*whose)) for seq, status, session, *whose in rows)
    return tuple(each for each in found if each.platform not in NOT_CHAT)


def chats_of_admissions(database: Database, admissions: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The platform and chat of each that is a chat's."""
    marks = ", ".join("?" * len(admissions))
    sql = f"SELECT admission_id, principal_id, source {_OF_CHATS} AND admission_id IN ({marks})"
    return {admission: _chat(*whose) for admission, *whose in database.rows(sql, admissions)}


def _chat(principal: str, source: object) -> tuple[str, str]:
    match = _PRINCIPAL.match(principal)
    return (match[1], match[2]) if match else (str(source or "unknown"), principal.rpartition(":")[2])


def job_named_by(session: str) -> str | None:
    """Without the queue, the session of a cron run has its job in its id."""
    match = _NAMED_RUN.fullmatch(session)
    return match[1] if match else None


def job_of_session(database: Database, session: str) -> str | None:
    """The id of the cron job that the session ran for. A child session, as after compression, has none of its own."""
    if not session.startswith(LOCAL):
        return job_named_by(session)
    with suppress(SchemaMissing):
        sql = "SELECT request_id FROM session_admissions WHERE target_session_id = ? AND principal_id = 'cron-owner'"
        for (request,) in database.rows(f"{sql} LIMIT 1", (session,)):
            if match := _REQUEST.match(str(request)):
                return match[1]
    return None
