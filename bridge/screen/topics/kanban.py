"""The Kanban watchdog."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.sources import gateway, kanban
from exporter.sources.kanban import kinds
from exporter.sources.kanban.board import STATUSES

_FINISHED = ("done", "archived")
_BOARDS_SHOWN = 6


def _board_of(issue: OpenIssue) -> str | None:
    """`None` unless the issue is about a card."""
    board, slash, _ = issue.subject.partition("/")
    return board if slash else None


def _merge(issues: Sequence[OpenIssue]) -> Iterator[tuple[Line, Sequence[OpenIssue]]]:
    by_board = defaultdict(list)
    for issue in issues:
        if (board := _board_of(issue)) and issue.last_seen is None:
            by_board[board].append(issue)
    for board, group in by_board.items():
        if len(group) > 1:
            cards = len({issue.subject for issue in group})
            yield line(f"Kanban: {humanize.plural(cards, 'card')} stuck on ", name(board)), group


def _checks(view: View) -> Iterator[Check]:
    profile, counts = view.profile, view.facts.rows(kanban.TASKS)
    issues = [issue for issue in profile.issues if issue.source == "kanban" and issue.is_fault]
    unlisted = [profile.unlisted_faults(kind) for kind, _ in profile.unlisted if kind.startswith("kanban")]
    stuck = len({issue.subject for issue in issues if _board_of(issue)}) + max(unlisted, default=0)
    open_cards = sum(row.value for row in counts if row.label("status") not in _FINISHED)
    dispatcher_runs = view.facts.value(gateway.UP) != 0 and not profile.issues_of(gateway.HALTED, gateway.FROZEN)
    if stuck:
        yield Check("Kanban", f"⚠️ {stuck:,} of {humanize.plural(max(open_cards, stuck), 'open card')}")
    elif issues:
        yield Check("Kanban", f"⚠️ {humanize.plural(len(issues), 'board')} at a standstill")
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
        yield line("The gateway's dispatcher is switched off")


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


WORDING = {
    kinds.NOT_DISPATCHED: Wording(
        "Kanban card not started",
        "The card is ready, yet the dispatcher starts no worker. A hold after a login or quota error never expires.",
        "Send `/kanban --board {board} show {task}`. "
        "If a login error holds it, mend the login, then block and unblock the card. "
        "`hermes kanban dispatch --dry-run` says why nothing starts.",
        _age("ready for {}"),
        recovery="Kanban card no longer waits to start",
    ),
    kinds.NOT_PROMOTED: Wording(
        "Kanban card not promoted",
        "All its parents are finished, but it was never made ready.",
        "Send `/kanban --board {board} promote {task}`. If it happens again, send `/restart`.",
        recovery="Kanban card no longer waits to be promoted",
    ),
    kinds.RUN_MISMATCH: Wording(
        "Kanban card and run disagree",
        "The card says running, but its claim and run do not back that up. Hermes may never take it back.",
        "Send `/kanban --board {board} reclaim {task}` to put it back in the queue.",
        recovery="Kanban card and run agree again",
    ),
    kinds.WORKER_DEAD: Wording(
        "Kanban worker is dead",
        "The card says running, but nothing works on it. A live dispatcher takes it back at its next tick.",
        "Send `/kanban --board {board} log {task}` to see why, then `/kanban --board {board} reclaim {task}`.",
        recovery="Kanban card is rid of its dead worker",
    ),
    kinds.HEARTBEAT_STALE: Wording(
        "Kanban worker is silent",
        "An active worker reports every minute. This one hangs or is gone.",
        "Send `/kanban --board {board} log {task}`. If it is stuck, send `/kanban --board {board} reclaim {task}`.",
        _age("for {}"),
        recovery="Kanban card no longer has a silent worker",
    ),
    kinds.CLAIM_EXPIRED: Wording(
        "Kanban claim has expired",
        "The dispatcher neither extended the claim nor took the card back, so it is probably not running.",
        "Send `/kanban --board {board} reclaim {task}`, and `/restart` to start the dispatcher again.",
        _age("{} ago"),
        recovery="Kanban card is rid of its expired claim",
    ),
    kinds.OVERRUN: Wording(
        "Kanban run is over its limit",
        "The dispatcher should have ended this worker, which may still be spending tokens.",
        "Send `/kanban --board {board} reclaim {task}` to stop it.",
        _age("by {}"),
        recovery="Kanban card is no longer over its limit",
    ),
    kinds.GAVE_UP: Wording(
        "Kanban gave up on a card",
        "It failed too often in a row, and stays blocked with all that depends on it.",
        "Send `/kanban --board {board} runs {task}` to read the errors. "
        "Mend the cause, then send `/kanban --board {board} unblock {task}`.",
        recovery="Kanban card is no longer given up",
    ),
    kinds.BLOCK_LOOP: Wording(
        "Kanban card keeps blocking",
        "Each new run hits the same wall, at the price of a run.",
        "Send `/kanban --board {board} show {task}` to read the reasons, then supply what is missing.",
        recovery="Kanban card no longer keeps blocking",
    ),
    kinds.CYCLE: Wording(
        "Kanban card waits for itself",
        "Its dependencies form a loop, so no card in it will ever start.",
        "Send `/kanban --board {board} show {task}` to see its parents, and cut one link with `/kanban unlink`.",
        recovery="Kanban card no longer waits for itself",
    ),
    kinds.GATE_STALE: Wording(
        "Kanban card waits for you",
        "It is blocked or in review, and stays so until somebody acts, even if the cause has passed.",
        "Send `/kanban --board {board} show {task}` to see what it needs, then unblock, complete or archive it.",
        _age("for {}"),
        recovery="Kanban card no longer waits for you",
    ),
    kinds.RECOVERY_CHAIN: Wording(
        "Kanban recoveries pile up",
        "Recovery cards for this card keep being made, and none has helped.",
        "Send `/kanban --board {board} runs {task}` to read the first failure. "
        "Mend it, and archive the `Recover:` cards.",
        recovery="Kanban card no longer piles up recoveries",
    ),
    kinds.QUIESCENT: Wording(
        "Kanban board stands still",
        "Work is left, but no card runs or can start by itself.",
        "Send `/kanban --board {id} list` to find the blocked cards, and unblock or archive them.",
        _age("for {}"),
        recovery="Kanban board no longer stands still",
    ),
    kinds.UNREADABLE: Wording(
        "Kanban board is unreadable",
        "Its cards are not watched, and its earlier issues stand. If it is damaged, Hermes cannot dispatch it either.",
        "Send `/kanban --board {id} list`. If that works, check the rights on its `kanban.db`.",
        recovery="Kanban board can be read again",
    ),
}

TOPIC = Topic("kanban", "Kanban", WORDING, _details, _checks, merge=_merge)
