"""What the events tell of each open card. A card has no updated-at, so its time in a status comes from here."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from exporter.hermes.sqlite import Database
from exporter.sources.kanban.rows import OPEN, required_moment

LOOP_LENGTH = 3

_NO_MOVE = (
    *("heartbeat", "commented", "respawn_guarded", "skipped_nonspawnable", "claim_extended", "reclaim_deferred"),
    *("edited", "reprioritized", "attached", "attachment_removed", "terminal_worker_reaped"),
)
_OUT_OF_TRIAGE = ("specified", "decomposed", "status", "claimed", "unblocked")
_BLOCKS = ("blocked", "block_loop_detected", "dependency_wait")


class CardHistory(NamedTuple):
    moved_at: float | None = None
    gave_up: bool = False
    looped_into_triage: bool = False
    reblocked_at: tuple[float, ...] = ()
    """The newest `LOOP_LENGTH` times that it blocked again, oldest first."""
    guarded_at: float | None = None
    """When the dispatcher last passed it over on purpose, if it has not moved since."""
    held_for_login: bool = False
    """That guard is the one that never expires."""


class _Newest(NamedTuple):
    id: int
    at: object
    times: int


def read_histories(database: Database) -> dict[object, CardHistory]:
    # With max(), SQLite takes the bare column from the same row.
    rows = database.rows(
        "SELECT task_id, kind, max(id), created_at, count(*) FROM task_events"
        f" WHERE task_id IN (SELECT id FROM tasks WHERE {OPEN}) AND kind != 'heartbeat' GROUP BY 1, 2"
    )
    by_card: defaultdict[object, dict[str, _Newest]] = defaultdict(dict)
    for card_id, kind, *newest in rows:
        by_card[card_id][kind] = _Newest(*newest)
    return {card_id: _history(database, card_id, events) for card_id, events in by_card.items()}


def last_move(database: Database) -> float | None:
    """Of any card, finished ones too."""
    rows = database.rows(f"SELECT created_at FROM task_events WHERE kind NOT IN {_NO_MOVE} ORDER BY id DESC LIMIT 1")
    return required_moment(rows[0][0], "created_at") if rows else None


def _history(database: Database, card_id: object, events: Mapping[str, _Newest]) -> CardHistory:
    def is_newest(kind: str, *others: str) -> bool:
        return kind in events and all(events[kind].id > events[other].id for other in others if other in events)

    move = max((event for kind, event in events.items() if kind not in _NO_MOVE), default=None)
    guard = events.get("respawn_guarded")
    if guard and move and guard.id < move.id:
        guard = None
    blocks = sum(events[kind].times for kind in _BLOCKS if kind in events)
    return CardHistory(
        required_moment(move.at, "created_at") if move else None,
        is_newest("gave_up", "blocked", "unblocked"),
        is_newest("block_loop_detected", *_OUT_OF_TRIAGE),
        _reblocks(database, card_id) if blocks >= LOOP_LENGTH else (),
        required_moment(guard.at, "created_at") if guard else None,
        guard is not None and _guard_reason(database, guard.id) == "blocker_auth",
    )


def _reblocks(database: Database, card_id: object) -> tuple[float, ...]:
    # Hermes also writes `dependency_wait`, with no run, for a card that is merely created behind another.
    rows = database.rows(
        f"SELECT kind, created_at FROM task_events WHERE task_id = ? AND kind IN {_BLOCKS}"
        " AND (kind != 'dependency_wait' OR run_id NOT NULL) ORDER BY id",
        (card_id,),
    )
    first_block = next((index for index, (kind, _) in enumerate(rows) if kind != "dependency_wait"), None)
    again = [at for index, (_, at) in enumerate(rows) if index != first_block]
    return tuple(required_moment(at, "created_at") for at in again[-LOOP_LENGTH:])


def _guard_reason(database: Database, event_id: int) -> object:
    rows = database.rows("SELECT substr(payload, 1, 500) FROM task_events WHERE id = ?", (event_id,))
    try:
        return json.loads(rows[0][0])["reason"]
    except (ValueError, TypeError, LookupError, RecursionError):
        return None
