"""What can be wrong with a card or a board."""

from exporter.model.issues import Kind, warning


def _of_a_card(name: str, rule: str, *, by_age: bool = True) -> Kind:
    return warning("kanban", f"kanban_{name}", rule, subject="board/task id", by_age=by_age)


NOT_DISPATCHED = _of_a_card(
    "not_dispatched", "A card has been ready for `kanban.ready_after`, and no cap or cooldown explains it."
)
NOT_PROMOTED = _of_a_card("not_promoted", "A card is still `todo` three dispatch intervals after its parents finished.")
RUN_MISMATCH = _of_a_card(
    "run_mismatch", "A running card has no claim or no open run, or its run names another claim or pid.", by_age=False
)
WORKER_DEAD = _of_a_card("worker_dead", "A running card's worker is gone, or its pid is now another process's.")
HEARTBEAT_STALE = _of_a_card("heartbeat_stale", "The current run has sent no heartbeat for an hour.")
CLAIM_EXPIRED = _of_a_card("claim_expired", "A running card's claim ran out over three dispatch intervals ago.")
OVERRUN = _of_a_card("overrun", "The current run is three dispatch intervals past its card's runtime limit.")
GAVE_UP = _of_a_card("gave_up", "Hermes blocked the card after repeated failures.", by_age=False)
BLOCK_LOOP = _of_a_card(
    "block_loop", "Repeated blocks sent the card to triage, or it blocked again 3 times in 24 hours.", by_age=False
)
CYCLE = _of_a_card("cycle", "The card is in a loop of dependencies among unfinished cards.", by_age=False)
GATE_STALE = _of_a_card("gate_stale", "A card has been blocked or in review for `kanban.gate_after`.")
RECOVERY_CHAIN = _of_a_card(
    "recovery_chain", "3 or more unfinished or failed `Recover: …` cards descend from this card.", by_age=False
)
QUIESCENT = warning(
    "kanban",
    "kanban_quiescent",
    "Cards are blocked or waiting, none can start, and none has moved for `kanban.ready_after`.",
    subject="board",
    by_age=True,
)
UNREADABLE = warning("kanban", "kanban_unreadable", "The board's database exists but cannot be read.", subject="board")
