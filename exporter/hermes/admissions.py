"""The queue through which a current Hermes runs every turn. Its `payload_json` is chat text, and is never fetched."""

import re
from contextlib import suppress

from exporter.base.errors import SchemaMissing
from exporter.hermes.sqlite import Database

_NAMED_RUN = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_REQUEST = re.compile(r"cron:(.+?):")
LOCAL = "local-"
"""Begins the id of a queued cron run's session, but also that of a terminal's or a Kanban worker's."""


def job_named_by(session: str) -> str | None:
    """Without the queue, the session of a cron run has its job in its id."""
    match = _NAMED_RUN.fullmatch(session)
    return match[1] if match else None


def job_of_session(database: Database, session: str) -> str | None:
    """The id of the cron job that the session ran for. A child session, as after compression, has none of its own."""
    if not session.startswith(LOCAL):
        return job_named_by(session)
    return _job(database, "target_session_id", session)


def job_of_admission(database: Database, admission: str) -> str | None:
    return _job(database, "admission_id", admission)


def _job(database: Database, column: str, value: str) -> str | None:
    with suppress(SchemaMissing):
        sql = f"SELECT request_id FROM session_admissions WHERE {column} = ? AND principal_id = 'cron-owner' LIMIT 1"
        for (request,) in database.rows(sql, (value,)):
            if match := _REQUEST.match(str(request)):
                return match[1]
    return None
