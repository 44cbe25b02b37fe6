"""The Kanban watchdog."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Check, Topic, View
from exporter.sources import gateway, kanban
from exporter.sources.gateway.issues import DISPATCH_HALTED, GATEWAY_FROZEN
from exporter.sources.kanban import issues
from exporter.sources.kanban.board import STATUSES

_FINISHED = ("done", "archived")
_BOARDS_SHOWN = 6


def _board_of(issue: OpenIssue) -> str | None:
    """`None` unless the issue is about a card."""
    board, slash, _ = issue.subject.partition("/")
    return board if slash else None


def _merge(own: Sequence[OpenIssue]) -> Iterator[tuple[Line, Sequence[OpenIssue]]]:
    by_board = defaultdict(list)
    for issue in own:
        if (board := _board_of(issue)) and issue.last_seen is None:
            by_board[board].append(issue)
    for board, group in by_board.items():
        if len(group) > 1:
            cards = len({issue.subject for issue in group})
            yield line(f"Kanban: {humanize.plural(cards, 'card')} stuck on ", name(board)), group


def _checks(view: View) -> Iterator[Check]:
    profile, counts = view.profile, view.facts.rows(kanban.TASKS)
    own = [issue for issue in profile.issues if issue.source == "kanban" and issue.is_fault]
    unlisted = [profile.unlisted_faults(kind) for kind, _ in profile.unlisted if kind.startswith("kanban")]
    stuck = len({issue.subject for issue in own if _board_of(issue)}) + max(unlisted, default=0)
    open_cards = sum(row.value for row in counts if row.label("status") not in _FINISHED)
    dispatcher_runs = view.facts.value(gateway.UP) != 0 and not profile.issues_of(DISPATCH_HALTED, GATEWAY_FROZEN)
    if stuck:
        yield Check("Kanban", f"⚠️ {stuck:,} of {humanize.plural(max(open_cards, stuck), 'open card')}")
    elif own:
        yield Check("Kanban", f"⚠️ {humanize.plural(len(own), 'board')} at a standstill")
    elif dispatcher_runs and any(row.value for row in counts):
        yield Check("Kanban")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    boards = list(facts.by(kanban.TASKS, "board"))
    lines = [line("board ", name(board), " has ", summary) for board in boards if (summary := _summary(view, board))]
    yield from lines[:_BOARDS_SHOWN]
    if len(lines) > _BOARDS_SHOWN:
        yield line(f"… {humanize.plural(len(lines) - _BOARDS_SHOWN, 'more board')}")
    if boards and not lines:
        yield line("no cards")
    if facts.value(kanban.DISPATCH_ENABLED) == 0:
        yield line("The gateway is set to start no cards")


def _summary(view: View, board: str) -> Line:
    facts = view.facts
    counts = [row for row in facts.rows(kanban.TASKS, board=board) if row.value and row.label("status") != "archived"]
    counts.sort(key=lambda row: (*STATUSES, row.label("status")).index(row.label("status")))
    oldest = facts.value(kanban.OLDEST_READY, board=board)
    left_alone = sum(row.value for row in facts.rows(kanban.UNDISPATCHABLE, board=board))
    return joined(
        " · ",
        (
            *(line(f"{row.value:,.0f} ", name(row.label("status"))) for row in counts),
            f"oldest ready {humanize.duration(view.now - oldest)}" if oldest else None,
            f"{left_alone:,.0f} ready but assigned to no agent" if left_alone else None,
        ),
    )


def _age(template: str) -> Callable[[View, OpenIssue], str | None]:
    return lambda view, issue: template.format(humanize.duration(view.now - issue.since)) if issue.since else None


TOPIC = Topic(
    details=_details,
    checks=_checks,
    merge=_merge,
    figures={
        issues.KANBAN_NOT_DISPATCHED: _age("ready for {}"),
        issues.KANBAN_HEARTBEAT_STALE: _age("for {}"),
        issues.KANBAN_CLAIM_EXPIRED: _age("{} ago"),
        issues.KANBAN_OVERRUN: _age("by {}"),
        issues.KANBAN_GATE_STALE: _age("for {}"),
        issues.KANBAN_QUIESCENT: _age("for {}"),
    },
)
