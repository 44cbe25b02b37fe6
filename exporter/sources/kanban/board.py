"""One board's database as typed records. Finished cards are only counted, unless an open one depends on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.hermes.fields import Fields, to_time
from exporter.hermes.sqlite import Database
from exporter.sources.kanban.history import CardHistory, last_move, read_histories
from exporter.sources.kanban.recoveries import Chain, read_chains
from exporter.sources.kanban.rows import FINISHED, OPEN, moment, required_moment

STATUSES = ("triage", "todo", "scheduled", "ready", "running", "blocked", "review", "done", "archived")
_OUTCOMES = (
    *("completed", "blocked", "crashed", "timed_out", "spawn_failed", "gave_up", "reclaimed", "stale"),
    *("rate_limited", "scheduled", "review_requested", "changes_requested"),
)


class CardRun(NamedTuple):
    started_at: float
    ended: bool
    claim: str | None
    pid: int | None
    beat_at: float | None


class CardWork(NamedTuple):
    """What backs a running card. The card's own start and heartbeat may be an earlier run's, so are left out."""

    claim: str | None
    claim_expires: float | None
    pid: int | None
    fingerprint: str | None
    runtime_limit: float | None
    run: CardRun | None


class Card(NamedTuple):
    id: str
    title: str
    status: str
    assignee: str
    block_kind: str
    moved_at: float
    history: CardHistory
    work: CardWork | None


@dataclass(frozen=True, eq=False)
class Board:
    """Compared by identity: an unchanged database gives the same object."""

    cards: Mapping[str, Card]
    """The unfinished ones."""
    counts: Counter[str]
    outcomes: Mapping[str, int]
    open_parents: Mapping[str, Sequence[str]]
    parents_finished_at: Mapping[str, float]
    chains: Sequence[Chain]
    moved_at: float
    run_ended_at: float
    completions: Sequence[float]
    """When the newest finished cards were completed, be they archived since or not."""
    caps_span_boards: bool
    """Written by Hermes 0.22 or later, whose `max_in_progress` counts every board and has a default."""


def read_board(database: Database, show_titles: bool) -> Board:
    # Each query is a snapshot of its own. Cards come first, so that a change in between looks like a fresh move.
    fingerprinted = "worker_started_at" in database.columns("tasks")
    rows = database.rows(
        f"SELECT id, {'title' if show_titles else 'NULL'}, status, assignee, block_kind, created_at"
        f" FROM tasks WHERE {OPEN}"
    )
    work = _read_work(database, fingerprinted)
    histories = read_histories(database)
    cards = {}
    for card_id, title, status, assignee, block_kind, created_at in rows:
        history = histories.get(card_id) or CardHistory()
        moved_at = history.moved_at or required_moment(created_at, "created_at")
        words = (str(card_id), str(title or ""), str(status), str(assignee or "").strip().lower())
        cards[words[0]] = Card(*words, str(block_kind or ""), moved_at, history, work.get(card_id))
    open_parents, parents_finished_at = _read_links(database)
    outcomes = database.rows("SELECT outcome, count(*), max(ended_at) FROM task_runs WHERE outcome NOT NULL GROUP BY 1")
    completed = database.rows("SELECT completed_at FROM tasks WHERE completed_at NOT NULL ORDER BY 1 DESC LIMIT 1000")
    return Board(
        cards,
        _tally(database.rows("SELECT status, count(*) FROM tasks GROUP BY 1"), STATUSES),
        _tally(((outcome, count) for outcome, count, _ in outcomes), _OUTCOMES),
        open_parents,
        parents_finished_at,
        read_chains(database, show_titles),
        max((last_move(database) or 0, *(card.moved_at for card in cards.values()))),
        max((moment(ended_at, "ended_at") or 0 for _, _, ended_at in outcomes), default=0),
        [time for (value,) in completed if (time := to_time(value))],
        fingerprinted,
    )


def has_cards(database: Database) -> bool:
    return bool(database.columns("tasks") and database.rows("SELECT 1 FROM tasks LIMIT 1"))


def _tally(rows: Iterable[tuple[str, int]], known: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in rows:
        counts[word if word in known else "other"] += count
    return counts


def _read_work(database: Database, fingerprinted: bool) -> dict[object, CardWork]:
    """A card and its run come from one query, or a claim made in between would look like a mismatch."""
    records = database.records(
        "SELECT t.id, t.claim_lock, t.claim_expires, t.worker_pid,"
        f" {'t.worker_started_at' if fingerprinted else 'NULL'} AS fingerprint,"
        " coalesce(t.max_runtime_seconds, r.max_runtime_seconds) AS max_runtime_seconds,"
        " r.id AS run_id, r.started_at, r.ended_at, r.claim_lock AS run_lock, r.worker_pid AS run_pid,"
        " r.last_heartbeat_at"
        " FROM tasks t LEFT JOIN task_runs r ON r.id = t.current_run_id AND r.task_id = t.id"
        " WHERE t.status = 'running'"
    )
    return {
        row.raw("id"): CardWork(
            row.text("claim_lock"),
            row.time("claim_expires"),
            row.integer("worker_pid"),
            str(row.raw("fingerprint") or "") or None,
            row.number("max_runtime_seconds"),
            None if row.raw("run_id") is None else _run(row),
        )
        for row in records
    }


def _run(row: Fields) -> CardRun:
    return CardRun(
        required_moment(row.raw("started_at"), "started_at"),
        row.raw("ended_at") is not None,
        row.text("run_lock"),
        row.integer("run_pid"),
        row.time("last_heartbeat_at"),
    )


def _read_links(database: Database) -> tuple[dict[str, list[str]], dict[str, float]]:
    # An archived card has no `completed_at`, and its events may have been purged.
    rows = database.rows(
        f"SELECT l.child_id, p.id, CASE WHEN p.status IN {FINISHED} THEN coalesce(p.completed_at,"
        " (SELECT max(created_at) FROM task_events WHERE task_id = p.id AND kind != 'commented'), p.created_at) END"
        " FROM task_links l JOIN tasks p ON p.id = l.parent_id"
        f" WHERE l.child_id IN (SELECT id FROM tasks WHERE {OPEN})"
    )
    open_parents: defaultdict[str, list[str]] = defaultdict(list)
    finished_at: dict[str, float] = {}
    for child, parent, finished in rows:
        if finished is None:
            open_parents[child].append(parent)
        else:
            finished_at[child] = max(finished_at.get(child, 0), required_moment(finished, "completed_at"))
    return dict(open_parents), finished_at
