"""A watchdog over every live Kanban board. It only reads: no lock is tried and nothing is reclaimed."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from exporter.base.clean import clean_id
from exporter.base.errors import SchemaMissing, Unknown, Unsupported
from exporter.base.files import stat_file
from exporter.base.store import Format
from exporter.hermes.sqlite import Busy
from exporter.hermes.tally import Tally
from exporter.model.metrics import Measure, Sample, counter, gauge
from exporter.probes.gateway.liveness import is_halted, known_gateway
from exporter.sdk.source import Context, Finding, Section, Source, Store, unknown_part
from exporter.sources.kanban.board import STATUSES, Board, Card, has_cards, read_board
from exporter.sources.kanban.boards import find_boards
from exporter.sources.kanban.dispatch import Dispatch, read_dispatch
from exporter.sources.kanban.issues import KANBAN_NOT_DISPATCHED, KANBAN_UNREADABLE, KANBAN_WORKER_DEAD
from exporter.sources.kanban.rules import CardRules, Fault, KanbanSettings
from exporter.sources.kanban.workers import why_dead

_BUSY_TOO_LONG = 30.0
_CREATION_TAKES = 10.0

TASKS = gauge("kanban_tasks", "Cards by status.", "board", "status")
OLDEST_READY = gauge("kanban_oldest_ready_timestamp_seconds", "Since when the oldest ready card has waited.", "board")
UNDISPATCHABLE = gauge(
    "kanban_undispatchable_tasks",
    "Ready cards for which no worker will start: `unassigned`, or given to what is `no_profile` (a person, perhaps).",
    *("board", "reason"),
)
RUNS = gauge("kanban_stored_runs", "Ended runs by outcome. Deleting a card deletes its runs.", "board", "outcome")
DISPATCH_ENABLED = gauge("kanban_dispatch_enabled", "Whether the gateway is set to dispatch cards.")
COMPLETED = counter("kanban_completed_tasks_total", "Cards completed since the exporter first saw their board.")

COMPLETIONS_FORMAT = Format("kanban-completions", 1, dict[str, Tally])


@dataclass
class _Past:
    read: set[str] = field(default_factory=set)
    busy_since: dict[str, float] = field(default_factory=dict)
    paused_at: float = -math.inf
    """When dispatch was last seen halted or switched off."""


class _Judged(NamedTuple):
    samples: list[Sample]
    faults: list[Fault]
    running: list[Card]


def read(context: Context) -> Iterator[Finding]:
    boards: dict[str, Board] = {}
    complete = True
    for slug, path in find_boards(context).items():
        try:
            if path and (board := _open(context, slug, path)):
                boards[slug] = board
            elif path:
                continue  # not made yet, or gone: either way it is no store that was read
        except (Unknown, SchemaMissing) as error:
            complete = False
            yield from _unreadable(context, slug, error)
        yield Store(f"the board {slug}", clean_id(slug), retired=path is None)
    if not boards:
        if complete:
            raise Unsupported("no board yet")
        return
    yield context.files.remember(
        _count_completions, tuple(boards.values()), lambda: _count_completions(context, boards)
    )
    dispatch = read_dispatch(context)
    yield DISPATCH_ENABLED(dispatch.enabled)
    dispatching = _is_dispatching(context, dispatch)
    for slug in boards:
        yield from _watch(context, _rules(context, slug, boards, dispatch), dispatching=dispatching)


def _count_completions(context: Context, boards: Mapping[str, Board]) -> Sample:
    """By their times: the number of done cards also moves when cards or boards are archived, or brought back."""
    stored = context.stored(COMPLETIONS_FORMAT)
    for slug, board in boards.items():
        tally = stored.value.setdefault(slug, Tally(until=int(context.now)))
        tally.add(((time, "completed") for time in board.completions), context.now)
    stored.save()
    return COMPLETED(sum(tally.counts.get("completed", 0) for tally in stored.value.values()))


def _open(context: Context, slug: str, path: Path) -> Board | None:
    past, status = context.memory(_Past), stat_file(path)
    if status is None or (status.st_size == 0 and slug not in past.read):
        past.read.discard(slug)
        return None
    try:
        board = context.files.query(path, read_board, context.settings.of(KanbanSettings).show_titles)
    except SchemaMissing:
        # Hermes creates a new board's tables one commit at a time.
        is_new = slug not in past.read and abs(context.now - status.st_mtime) < _CREATION_TAKES
        if is_new and not context.files.read(path, has_cards):
            return None
        raise
    past.read.add(slug)
    past.busy_since.pop(slug, None)
    return board


def _unreadable(context: Context, slug: str, error: Exception) -> Iterator[Finding]:
    yield from unknown_part(str(error), slug)
    busy_since = context.memory(_Past).busy_since
    if not isinstance(error, Busy) or context.now - busy_since.setdefault(slug, context.now) > _BUSY_TOO_LONG:
        yield KANBAN_UNREADABLE(slug, reason=str(error))


def _is_dispatching(context: Context, dispatch: Dispatch) -> bool:
    """After a pause or a start, the dispatcher gets its grace to reach the cards that piled up."""
    past, gateway = context.memory(_Past), known_gateway(context)
    if not dispatch.enabled or is_halted(context):
        past.paused_at = context.now
    started_at = gateway.started_at if gateway and gateway.up else None
    return not any(since and -1 <= context.now - since <= dispatch.grace for since in (past.paused_at, started_at))


def _rules(context: Context, slug: str, boards: Mapping[str, Board], dispatch: Dispatch) -> CardRules:
    rivals = list(boards.values()) if boards[slug].caps_span_boards else [boards[slug]]
    running = sum(board.counts["running"] for board in rivals)
    ended_at = max(board.run_ended_at for board in rivals)
    return CardRules(slug, boards[slug], dispatch, context.settings.of(KanbanSettings), running, ended_at)


def _watch(context: Context, rules: CardRules, *, dispatching: bool) -> Iterator[Finding]:
    judged = context.files.remember((_judge, rules.slug), rules, partial(_judge, rules))
    yield from judged.samples
    for fault in takewhile(lambda fault: fault.due < context.now, judged.faults):
        if context.now < fault.until and (dispatching or fault.kind is not KANBAN_NOT_DISPATCHED):
            yield fault.issue
    for card in judged.running:
        if reason := why_dead(context, card, rules.dispatch.grace):
            yield rules.fault(card, KANBAN_WORKER_DEAD, reason).issue


def _judge(rules: CardRules) -> _Judged:
    running = [card for card in rules.board.cards.values() if card.work and card.work.pid]
    return _Judged(list(_facts(rules.slug, rules.board, rules.dispatch)), rules.faults(), running)


def _facts(slug: str, board: Board, dispatch: Dispatch) -> Iterator[Sample]:
    for status in dict.fromkeys((*STATUSES, *board.counts)):
        yield TASKS(board.counts[status], board=slug, status=status)
    yield from (RUNS(count, board=slug, outcome=outcome) for outcome, count in board.outcomes.items())
    ready = [card for card in board.cards.values() if card.status == "ready"]
    yield OLDEST_READY(min((card.moved_at for card in ready), default=None), board=slug)
    assigned = Counter(bool(card.assignee) for card in ready if not dispatch.can_start(card))
    yield UNDISPATCHABLE(assigned[False], board=slug, reason="unassigned")
    yield UNDISPATCHABLE(assigned[True], board=slug, reason="no_profile")


_MEASURES = (
    Measure("cards_done", COMPLETED),
    Measure("cards_waiting", TASKS, {"status": ("blocked", "review")}),
)
SOURCE = Source("kanban", read, title="Kanban", rank=210, section=Section.WORK, root_wide=True, measures=_MEASURES)
