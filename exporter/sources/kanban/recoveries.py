"""Cards that keep breeding `Recover: …` cards, none of which helps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.hermes.sqlite import Database
from exporter.sources.kanban.rows import OPEN

_CHAIN_LENGTH = 3
_NEWEST_RECOVERIES = 200  # bounds the walks below
_FAILURES = ("crashed", "timed_out", "spawn_failed", "gave_up", "stale")


class Chain(NamedTuple):
    origin: str
    title: str
    length: int


def read_chains(database: Database, show_titles: bool) -> list[Chain]:
    rows = database.rows(
        f"SELECT id, {OPEN}, (SELECT outcome FROM task_runs WHERE task_id = t.id ORDER BY id DESC LIMIT 1)"
        f" IN {_FAILURES} FROM tasks t WHERE title LIKE 'Recover:%' ORDER BY rowid"
    )
    unfinished = {card for card, is_open, _ in rows if is_open}
    counted = [card for card, is_open, failed in rows if is_open or failed][-_NEWEST_RECOVERIES:]
    if not unfinished or len(counted) < _CHAIN_LENGTH:
        return []
    parents = defaultdict(list)
    for parent, child in database.rows("SELECT parent_id, child_id FROM task_links"):
        parents[child].append(parent)
    return [
        Chain(str(origin), _title(database, origin) if show_titles else "", len(members))
        for origin, members in _origins(counted, {card for card, _, _ in rows}, parents)
        if members & unfinished  # archiving them all ends it
    ]


def _origins(
    counted: Sequence[str], recoveries: set[str], parents: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, set[str]]]:
    """Each chain once, under the nearest card that is no recovery itself and that they all descend from."""
    below: defaultdict[str, set[str]] = defaultdict(set)
    distance: dict[str, int] = {}
    for card in counted:
        level, steps = [card], 0
        while level:
            level = list(dict.fromkeys(each for each in level if card not in below[each]))
            for ancestor in level:
                below[ancestor].add(card)
                distance[ancestor] = max(distance.get(ancestor, 0), steps)
            level, steps = [parent for each in level for parent in parents.get(each, ())], steps + 1
    taken: set[str] = set()
    candidates = (card for card in below if card not in recoveries or card not in parents)
    for origin in sorted(candidates, key=lambda card: (len(below[card]), distance[card], str(card))):
        members = below[origin] - taken
        if len(members) >= _CHAIN_LENGTH:
            taken |= members
            yield origin, members


def _title(database: Database, card: str) -> str:
    return next((str(title) for (title,) in database.rows("SELECT title FROM tasks WHERE id = ?", (card,))), "")
