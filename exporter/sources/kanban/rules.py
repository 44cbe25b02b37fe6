"""The watchdog's rules. They give each fault the time at which it falls due, so an unchanged board is judged once."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from exporter.base.clock import DAY, HOUR
from exporter.model.issues import Issue, Kind
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.kanban import issues
from exporter.sources.kanban.board import Board, Card, CardWork
from exporter.sources.kanban.dispatch import Dispatch
from exporter.sources.kanban.history import LOOP_LENGTH

_HEARTBEAT_STALE_AFTER = HOUR
_BLOCK_KINDS = ("needs_input", "capability", "transient")
_AT_ONCE = -math.inf
Edges = Mapping[str, Sequence[str]]


@source_settings("kanban")
class KanbanSettings:
    show_titles: bool = setting("false", v.flag, "Name cards by their titles, which may be private.")
    ready_after: float = setting("30m", v.duration(60), "How long a ready card, or a whole board, may stand still.")
    gate_after: float = setting("24h", v.duration(60), "How long a card may stay blocked or in review.")


def in_cycles(parents: Edges) -> set[str]:
    """Members of loops, without the cards that only wait behind one (Kosaraju's two passes)."""
    children = defaultdict(list)
    for child, its_parents in parents.items():
        for parent in its_parents:
            children[parent].append(child)
    seen: set[str] = set()
    order = [card for start in parents for card in _depth_first(start, parents, seen)]
    seen.clear()
    looped: set[str] = set()
    for start in reversed(order):
        component = list(_depth_first(start, children, seen))
        if len(component) > 1 or start in parents.get(start, ()):
            looped.update(component)
    return looped


def _depth_first(start: str, edges: Edges, seen: set[str]) -> Iterator[str]:
    """Unseen cards in post-order. It does not recurse, as a chain may be thousands of cards long."""
    stack = [] if start in seen else [(start, iter(edges.get(start, ())))]
    seen.add(start)
    while stack:
        card, remaining = stack[-1]
        following = next((each for each in remaining if each not in seen), None)
        if following is None:
            stack.pop()
            yield card
        else:
            seen.add(following)
            stack.append((following, iter(edges.get(following, ()))))


@dataclass(frozen=True)
class Fault:
    """It stands after `due` and before `until`, unless the board changes."""

    due: float
    kind: Kind
    board: str
    card: str = ""
    title: str = ""
    reason: str = ""
    since: float | None = None
    until: float = math.inf

    @cached_property
    def issue(self) -> Issue:
        subject = f"{self.board}/{self.card}" if self.card else self.board
        name = f"{self.board}/{self.title}" if self.title else ""
        return self.kind(subject, name=name, reason=self.reason, since=self.since)


class CardRules(NamedTuple):
    """All that the verdicts on a board depend on, but for the time and the process table."""

    slug: str
    board: Board
    dispatch: Dispatch
    settings: KanbanSettings
    running_everywhere: int
    run_ended_at: float
    """The last time that a place came free for this board."""

    def faults(self) -> list[Fault]:
        """The first due first."""
        looped = in_cycles(self.board.open_parents)
        capped = self.dispatch.capped_profiles(self.board, self.running_everywhere)
        found = list(self._of_the_board(looped))
        for card in self.board.cards.values():
            if card.id in looped:
                found.append(self.fault(card, issues.KANBAN_CYCLE))
            if card.work:
                found += self._running(card, card.work)
            if card.status == "ready":
                found += self._ready(card, capped)
            found += self._waiting(card)
            found += self._looping(card)
        return sorted(found, key=lambda fault: fault.due)

    def fault(
        self, card: Card, kind: Kind, reason: str = "", since: float | None = None, due: float = _AT_ONCE
    ) -> Fault:
        return Fault(due, kind, self.slug, card.id, card.title, reason, since)

    def _ready(self, card: Card, capped: frozenset[str]) -> Iterator[Fault]:
        if not self.dispatch.can_start(card):
            return
        due = card.moved_at + self.settings.ready_after
        if card.history.held_for_login:  # no free place would help it
            yield self.fault(
                card, issues.KANBAN_NOT_DISPATCHED, "held after a login or quota error", card.moved_at, due
            )
        elif self.dispatch.assignee(card) not in capped:
            # The dispatcher repeats a timed guard's event at every tick for as long as the guard holds.
            excused = max(self.run_ended_at, card.history.guarded_at or 0) + self.dispatch.grace
            yield self.fault(card, issues.KANBAN_NOT_DISPATCHED, "", card.moved_at, max(due, excused))

    def _running(self, card: Card, work: CardWork) -> Iterator[Fault]:
        grace, run = self.dispatch.grace, work.run
        if reason := _disagreement(work):
            yield self.fault(card, issues.KANBAN_RUN_MISMATCH, reason)
        if work.claim_expires:
            yield self.fault(card, issues.KANBAN_CLAIM_EXPIRED, "", work.claim_expires, work.claim_expires + grace)
        if run and not run.ended:
            beat = max(run.beat_at or 0, run.started_at)
            yield self.fault(card, issues.KANBAN_HEARTBEAT_STALE, "", beat, beat + _HEARTBEAT_STALE_AFTER)
            if work.runtime_limit is not None:
                deadline = run.started_at + max(0, work.runtime_limit)
                yield self.fault(card, issues.KANBAN_OVERRUN, "", deadline, deadline + grace)

    def _waiting(self, card: Card) -> Iterator[Fault]:
        if self._is_promotable(card):
            free_since = max(card.moved_at, self.board.parents_finished_at.get(card.id, 0))
            yield self.fault(card, issues.KANBAN_NOT_PROMOTED, "", free_since, free_since + self.dispatch.grace)
        elif card.status == "blocked" and card.history.gave_up:
            yield self.fault(card, issues.KANBAN_GAVE_UP, since=card.moved_at)
        elif card.status in ("blocked", "review"):
            # A block's kind lingers on the card after it is unblocked.
            known = card.status == "blocked" and card.block_kind in _BLOCK_KINDS
            due = card.moved_at + self.settings.gate_after
            yield self.fault(
                card, issues.KANBAN_GATE_STALE, card.block_kind if known else card.status, card.moved_at, due
            )

    def _looping(self, card: Card) -> Iterator[Fault]:
        again = card.history.reblocked_at
        if card.status == "triage" and card.history.looped_into_triage:
            yield self.fault(card, issues.KANBAN_BLOCK_LOOP, "sent to triage", card.moved_at)
        elif len(again) == LOOP_LENGTH:
            yield Fault(
                _AT_ONCE, issues.KANBAN_BLOCK_LOOP, self.slug, card.id, card.title, "", again[-1], again[0] + DAY
            )

    def _of_the_board(self, looped: set[str]) -> Iterator[Fault]:
        for origin, title, length in self.board.chains:
            yield Fault(_AT_ONCE, issues.KANBAN_RECOVERY_CHAIN, self.slug, origin, title, f"{length} recovery cards")
        cards = self.board.cards.values()
        moving = (
            card.status == "running" or self.dispatch.can_start(card) or self._is_promotable(card) for card in cards
        )
        if not any(moving) and any(self._is_stranded(card, looped) for card in cards):
            moved_at = self.board.moved_at
            yield Fault(moved_at + self.settings.ready_after, issues.KANBAN_QUIESCENT, self.slug, since=moved_at)

    def _is_promotable(self, card: Card) -> bool:
        return card.status == "todo" and card.id not in self.board.open_parents

    def _is_stranded(self, card: Card, looped: set[str]) -> bool:
        """Blocked, or at the head of a line of `todo` cards that waits for anything but a scheduled card."""
        if card.status != "todo":
            return card.status == "blocked"
        parents = filter(None, map(self.board.cards.get, self.board.open_parents.get(card.id, ())))
        return card.id in looped or any(parent.status not in ("todo", "scheduled") for parent in parents)


def _disagreement(work: CardWork) -> str | None:
    run = work.run
    if not work.claim:
        return "no claim"
    if run is None:
        return "no current run"
    if run.ended:
        return "run has ended"
    if run.claim != work.claim:
        return "run has another claim"
    return "run has another pid" if run.pid and work.pid and run.pid != work.pid else None
