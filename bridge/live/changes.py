"""What changed from one status to the next. Pure."""

from dataclasses import dataclass

from bridge.live.formats import detail
from exporter.base.clean import clean
from exporter.model.status import AgentState, Status

ERROR = "error"
"""Not a state that lasts: a turn has just failed."""

# The gateway passes through these for a moment at every start and reconnect.
_MUST_LAST = {AgentState.DEGRADED: 5.0, AgentState.UNKNOWN: 5.0}


@dataclass(frozen=True)
class Transition:
    """These field names are public: `notify.command` reads them."""

    old_state: str
    new_state: str
    detail: str


class Changes:
    def __init__(self) -> None:
        self._state: AgentState | None = None
        self._pending: tuple[AgentState, float] | None = None
        self._error_at: float | None = None

    def after(self, status: Status, monotonic: float) -> list[Transition]:
        changes = self._failures(status)
        if self._pending is None or self._pending[0] is not status.state:
            self._pending = status.state, monotonic
        if status.state is not self._state and monotonic - self._pending[1] >= _MUST_LAST.get(status.state, 0):
            # What we find at our start is no change, unless it still calls for the operator.
            if self._state or status.state in (AgentState.ATTENTION, AgentState.DEGRADED):
                changes.append(Transition(self._state or AgentState.UNKNOWN, status.state, detail(status)))
            self._state = status.state
        return changes

    def _failures(self, status: Status) -> list[Transition]:
        error = status.last_error
        if self._error_at is None:
            if status.state is not AgentState.UNKNOWN:
                self._error_at = error.at if error else 0
            return []
        if error is None or error.at <= self._error_at:
            return []
        self._error_at = error.at
        return [Transition(self._state or AgentState.UNKNOWN, ERROR, f"a turn failed: {clean(error.kind)}")]
