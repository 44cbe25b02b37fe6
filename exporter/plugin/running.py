"""One turn under way, and how to tell that it is over: many ways out of a turn fire no end hook."""

from dataclasses import dataclass, field

from . import engine
from .events import Origin, as_integer, as_name
from .record import KEPT, Turn

_END_HOOK_GRACE = 0.3
_STOP_GRACE = 3.0
_FALLBACK_GRACE = 3.0


@dataclass(eq=False)
class Running:
    turn: Turn
    turn_id: str
    session_id: str
    origin: Origin
    tools: dict[str, tuple[str, float]] = field(default_factory=dict)
    """Name and start of each tool that runs, by call id."""
    waits: dict[str, tuple[str, float]] = field(default_factory=dict)
    asked_at: float | None = None
    """When the model call that is under way began."""
    error: str | None = None
    """Of its last model call."""
    out_of_retries: bool = False
    left_at: float | None = None
    counted: bool = False

    def refresh(self) -> None:
        turn, agent = self.turn, self._agent()
        turn.tool = next((name for name, _ in reversed(self.tools.values())), None)
        turn.waiting_for, turn.waiting_since = next(iter(self.waits.values()), (None, None))
        turn.error = self.error if self.out_of_retries else None  # in case the process exits before we end the turn
        if turn.context_limit is None:
            turn.context_limit = as_integer(engine.peek(agent, "context_compressor", "context_length")) or None
        if turn.reasoning_effort is None and isinstance(config := engine.peek(agent, "reasoning_config"), dict):
            turn.reasoning_effort = as_name(config.get("effort"))

    def silent_outcome(self, now: float) -> str | None:
        """How it ended, if it must be over although no hook said so."""
        if self._has_left():
            self.left_at = self.left_at or now
            if now - self.left_at < (_END_HOOK_GRACE if self.error else _STOP_GRACE):
                return None
            stopped = engine.peek(self._agent(), "_interrupt_requested") is True
            return "failed" if self.error else "interrupted" if stopped else "lost"
        self.left_at = None
        if self.origin.gateway_key or self.asked_at or self.tools or self.waits:
            return None
        quiet_for = now - self.turn.progress_at
        if self.out_of_retries and quiet_for >= _FALLBACK_GRACE:
            return "failed"
        return None if quiet_for < KEPT else "failed" if self.error else "lost"

    def _agent(self) -> object:
        return self.origin.agent() if self.origin.agent else None

    def _has_left(self) -> bool:
        origin, agent = self.origin, self._agent()
        current = engine.peek(agent, "_current_turn_id")
        return bool(
            (origin.agent and agent is None)
            or (current and self.turn_id and current != self.turn_id)
            or (origin.thread and not origin.thread.is_alive())
            or (origin.gateway_key and not engine.gateway_runs(origin.gateway_key))
        )
