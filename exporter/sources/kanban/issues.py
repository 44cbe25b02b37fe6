"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning
from exporter.probes.gateway import NO_GATEWAY

KANBAN_NOT_DISPATCHED = warning(
    "kanban_not_dispatched",
    "Kanban card not started",
    rule="A card has been ready for `kanban.ready_after`, and no cap or cooldown explains it.",
    cost="The card is ready, yet the dispatcher starts no worker. A hold after a login or quota error never expires.",
    hint="Send `/kanban --board {board} show {task}`. "
    "If a login error holds it, mend the login, then block and unblock the card. "
    "`hermes kanban dispatch --dry-run` says why nothing starts.",
    recovery="Kanban card no longer waits to start",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_NOT_PROMOTED = warning(
    "kanban_not_promoted",
    "Kanban card not promoted",
    rule="A card is still `todo` three dispatch intervals after its parents finished.",
    cost="All its parents are finished, but it was never made ready.",
    hint="Send `/kanban --board {board} promote {task}`. If it happens again, send `/restart`.",
    recovery="Kanban card no longer waits to be promoted",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_RUN_MISMATCH = warning(
    "kanban_run_mismatch",
    "Kanban card and run disagree",
    rule="A running card has no claim or no open run, or its run names another claim or pid.",
    cost="The card says running, but its claim and run do not back that up. Hermes may never take it back.",
    hint="Send `/kanban --board {board} reclaim {task}` to put it back in the queue.",
    recovery="Kanban card and run agree again",
    subject="board/task id",
)
KANBAN_WORKER_DEAD = warning(
    "kanban_worker_dead",
    "Kanban worker is dead",
    rule="A running card's worker is gone, or its pid is now another process's.",
    cost="The card says running, but nothing works on it. A live dispatcher takes it back at its next tick.",
    hint="Send `/kanban --board {board} log {task}` to see why, then `/kanban --board {board} reclaim {task}`.",
    recovery="Kanban card is rid of its dead worker",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
    remedies=("reclaim",),
)
KANBAN_HEARTBEAT_STALE = warning(
    "kanban_heartbeat_stale",
    "Kanban worker is silent",
    rule="The current run has sent no heartbeat for an hour.",
    cost="An active worker reports every minute. This one hangs or is gone.",
    hint="Send `/kanban --board {board} log {task}`. If it is stuck, send `/kanban --board {board} reclaim {task}`.",
    recovery="Kanban card no longer has a silent worker",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_CLAIM_EXPIRED = warning(
    "kanban_claim_expired",
    "Kanban claim has expired",
    rule="A running card's claim ran out over three dispatch intervals ago.",
    cost="The dispatcher neither extended the claim nor took the card back, so it is probably not running.",
    hint="Send `/kanban --board {board} reclaim {task}`, and `/restart` so that cards are handed out again.",
    recovery="Kanban card is rid of its expired claim",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_OVERRUN = warning(
    "kanban_overrun",
    "Kanban run is over its limit",
    rule="The current run is three dispatch intervals past its card's runtime limit.",
    cost="The dispatcher should have ended this worker, which may still be spending tokens.",
    hint="Send `/kanban --board {board} reclaim {task}` to stop it.",
    recovery="Kanban card is no longer over its limit",
    subject="board/task id",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_GAVE_UP = warning(
    "kanban_gave_up",
    "Kanban gave up on a card",
    rule="Hermes blocked the card after repeated failures.",
    cost="It failed too often in a row, and stays blocked with all that depends on it.",
    hint="Send `/kanban --board {board} runs {task}` to read the errors. "
    "Mend the cause, then send `/kanban --board {board} unblock {task}`.",
    recovery="Kanban card is no longer given up",
    subject="board/task id",
)
KANBAN_BLOCK_LOOP = warning(
    "kanban_block_loop",
    "Kanban card keeps blocking",
    rule="Repeated blocks sent the card to triage, or it blocked again 3 times in 24 hours.",
    cost="Each new run hits the same wall, at the price of a run.",
    hint="Send `/kanban --board {board} show {task}` to read the reasons, then supply what is missing.",
    recovery="Kanban card no longer keeps blocking",
    subject="board/task id",
)
KANBAN_CYCLE = warning(
    "kanban_cycle",
    "Kanban card waits for itself",
    rule="The card is in a loop of dependencies among unfinished cards.",
    cost="Its dependencies form a loop, so no card in it will ever start.",
    hint="Send `/kanban --board {board} show {task}` to see its parents, and cut one link with `/kanban unlink`.",
    recovery="Kanban card no longer waits for itself",
    subject="board/task id",
)
KANBAN_GATE_STALE = warning(
    "kanban_gate_stale",
    "Kanban card waits for you",
    rule="A card has been blocked or in review for `kanban.gate_after`.",
    cost="It is blocked or in review, and stays so until somebody acts, even if the cause has passed.",
    hint="Send `/kanban --board {board} show {task}` to see what it needs, then unblock, complete or archive it.",
    recovery="Kanban card no longer waits for you",
    subject="board/task id",
    by_age=True,
)
KANBAN_RECOVERY_CHAIN = warning(
    "kanban_recovery_chain",
    "Kanban recoveries pile up",
    rule="3 or more unfinished or failed `Recover: …` cards descend from this card.",
    cost="Recovery cards for this card keep being made, and none has helped.",
    hint="Send `/kanban --board {board} runs {task}` to read the first failure. "
    "Mend it, and archive the `Recover:` cards.",
    recovery="Kanban card no longer piles up recoveries",
    subject="board/task id",
)
KANBAN_QUIESCENT = warning(
    "kanban_quiescent",
    "Kanban board stands still",
    rule="Cards are blocked or waiting, none can start, and none has moved for `kanban.ready_after`.",
    cost="Work is left, but no card runs or can start by itself.",
    hint="Send `/kanban --board {id} list` to find the blocked cards, and unblock or archive them.",
    recovery="Kanban board no longer stands still",
    subject="board",
    by_age=True,
    under=NO_GATEWAY,
)
KANBAN_UNREADABLE = warning(
    "kanban_unreadable",
    "Kanban board is unreadable",
    rule="The board's database exists but cannot be read.",
    cost="Its cards are not watched, and its earlier issues stand. If it is damaged, Hermes cannot dispatch it either.",
    hint="Send `/kanban --board {id} list`. If that works, check the rights on its `kanban.db`.",
    recovery="Kanban board can be read again",
    subject="board",
)
