"""The entries of the ledger. Chat ids are kept nowhere but here, in memory."""

from dataclasses import dataclass, field

from exporter.sources.turns.patterns import TurnEnd


@dataclass(slots=True, eq=False)
class ChatAccount:
    platform: str
    id: str
    """Empty for the turns whose chat the log does not tell."""
    turns: tuple["ChatTurn", ...] = ()
    """Those since its last answer, and those that were still running then."""
    waiting: tuple[float, ...] = ()
    """When the messages came that no turn has taken up."""
    queued: tuple[float, ...] = ()
    """The same by Hermes' queue, where it has one."""
    heard_at: float = 0.0
    heard_on: tuple[float, str] = (0, "")
    """When the adapter last passed a message on, and its thread."""
    injected_at: float = 0.0
    answered_at: float = 0.0
    lapse: str = ""
    """Why it was last found unanswered. Only an answer clears it."""


@dataclass(slots=True, eq=False)
class ChatTurn:
    chat: ChatAccount
    heard_at: float
    worked_at: float
    progress_at: float
    """As `worked_at`, but failed calls do not move it."""
    is_routed: bool = False
    """The gateway will log its reply. It does not for the API's turns, or for those in the background."""
    is_owed: bool = False
    session: str = ""
    thread: str = ""
    """The end of its session's key, if the log tells it. The topics of a forum are chats of their own under one id."""
    passed_at: float = 0.0
    """When a later message of its thread was answered."""
    in_tool: bool = False
    asleep_until: float = 0.0
    outcome: TurnEnd | None = None
    ended_at: float = 0.0
    is_stalled: bool = False
    """It has used up its retries, and waits for the provider."""
    is_unlogged: bool = False
    """It called the model, and logged neither an end nor a last call that failed."""
    is_dropped: bool = False
    ready_at: float = 0.0
    sent_at: float = 0.0
    goes_on: bool = False
    """The next turn of its session is a queued message's, which the log does not announce."""
    model_seconds: float = 0.0
    tool_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def has_failed(self) -> bool:
        return self.is_stalled or self.outcome in (TurnEnd.PROVIDER, TurnEnd.CRASH)

    @property
    def is_running(self) -> bool:
        return self.outcome is None

    def is_in(self, thread: str) -> bool:
        return self.thread == thread or not (self.thread and thread)

    @property
    def counts_as(self) -> TurnEnd | None:
        is_lost = self.outcome is TurnEnd.ANSWERED and self.is_owed and not (self.ready_at or self.sent_at)
        return TurnEnd.CRASH if is_lost else self.outcome
