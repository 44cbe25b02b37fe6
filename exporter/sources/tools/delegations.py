"""Work that the agent handed to a subagent, and that does not come back."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database
from exporter.model.metrics import gauge
from exporter.probes import state_db
from exporter.sdk.source import Context, Finding, unknown_part
from exporter.sources.tools.issues import DELEGATION_STUCK

_STUCK_AFTER = 30 * MINUTE
_SUBJECT = "subagents"

RUNNING = gauge("delegations_running", "Delegated tasks that have not come back yet.")
STUCK = gauge("delegations_stuck", "Those of them with no sign of work for 30 minutes.")

_OPEN = """
SELECT parent_session_id, dispatched_at, updated_at FROM async_delegations
WHERE state IN ('running', 'stalling', 'finalizing') ORDER BY dispatched_at LIMIT 100
"""
# The row does not name its children. They begin with it, and go on in new sessions when they delegate or compress.
_LAST_WORK = """
WITH RECURSIVE family(id) AS (
  SELECT id FROM sessions WHERE parent_session_id = ?1 AND started_at >= ?2 AND started_at < ?3
    AND (source = 'subagent' OR (SELECT ended_at FROM sessions WHERE id = ?1) IS NULL)
  UNION SELECT s.id FROM family JOIN sessions s ON s.parent_session_id = family.id LIMIT 500)
SELECT max((SELECT max(timestamp) FROM messages WHERE session_id = family.id)) FROM family
"""


def read_delegations(context: Context) -> Iterator[Finding]:
    try:
        last_signs = state_db.query(context, _last_signs)
    except SchemaMissing:
        return
    except Unknown as error:
        yield from unknown_part(str(error), _SUBJECT)
        return
    if last_signs is not None:
        stuck = [time for time in last_signs if context.now - time > _STUCK_AFTER]
        yield from (RUNNING(len(last_signs)), STUCK(len(stuck)))
        if stuck:
            yield DELEGATION_STUCK(_SUBJECT, since=min(stuck))


def _last_signs(database: Database) -> tuple[float, ...]:
    signs = []
    for parent, dispatched, updated in database.rows(_OPEN):
        if (began := to_time(dispatched)) is None:
            raise Unknown(f"{database.name} has a bad dispatched_at")
        # The children of the parent's next delegation must not speak for this one.
        [(following,)] = database.rows(
            "SELECT min(dispatched_at) FROM async_delegations WHERE parent_session_id = ? AND dispatched_at > ?",
            (parent, began + MINUTE),
        )
        [(worked,)] = database.rows(_LAST_WORK, (parent, began - MINUTE, following or float("inf")))
        signs.append(max(began, to_time(updated) or 0, to_time(worked) or 0))
    return tuple(signs)
