"""From logged steps to turns and how each ended.

Hermes logs the end of a good turn, but many a failed one just returns its apology. So a reply that is ready though no
turn has ended is a failure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.sources.turns.events import Event
from exporter.sources.turns.patterns import Outcome, Step

NOT_CHAT = ("cron", "cli", "tui", "desktop", "acp", "subagent", "curator", "kanban", "webhook")
_AT_INFO = (Step.RECEIVED, Step.ENDED, Step.READY)
_ROUNDING = 0.05  # of the time that a reply took
_AFTERMATH = 5.0  # a crash so soon after a turn's end, and before its reply left, is still that turn's


class Turn(NamedTuple):
    time: float
    platform: str
    outcome: Outcome
    seconds: float | None = None
    unlogged: bool = False
    """It called the model and logged no end, which is how a good turn looks when another program ran it."""


@dataclass
class _Session:
    platform: str
    began: float | None = None
    """`None` between turns."""
    waiting_since: float | None = None
    aside: bool = False


class Course:
    def __init__(self, events: Sequence[Event]) -> None:
        self.turns: list[Turn] = []
        self.served: dict[tuple[str, str], float] = {}
        """When a message was last let in, by platform and chat."""
        self.narrated_until = max((event.time for event in events if event.step in _AT_INFO), default=0)
        self._sessions: dict[str, _Session] = {}
        self._received: dict[str, float] = {}
        self._platform = "unknown"
        self._ended: Turn | None = None
        self._open: _Session | None = None
        self._is_unsent = False
        for event in events:
            self._take(event)
        self.has_unlogged = any(turn.unlogged for turn in self.turns)
        self.waiting = [
            Turn(session.waiting_since, session.platform, Outcome.PROVIDER)
            for session in self._sessions.values()
            if session.waiting_since
        ]
        """Turns that have used up their retries and sit waiting for the provider."""

    def _take(self, event: Event) -> None:
        if event.chat:
            self.served[event.platform, event.chat] = event.time
        if event.step is Step.STARTED:
            self._start(event)
        elif event.platform in NOT_CHAT:
            return
        elif event.step is Step.RECEIVED:
            self._received[event.platform] = event.time
            self._platform, self._ended, self._is_unsent = event.platform, None, True
            self._open = _Session(event.platform, event.time)
        elif event.step is Step.SENT:
            self._is_unsent = False
        elif event.platform or event.step is Step.CRASHED:
            self._take_from_gateway(event, event.platform or self._platform)
        elif event.session or event.step is Step.ENDED:
            self._take_from_agent(event, self._sessions.setdefault(event.session, _Session(self._platform)))
        elif event.step is Step.GAVE_UP and self._open:  # with no chat waiting, it could as well be a cron job's
            self._take_from_agent(event, self._open)

    def _start(self, event: Event) -> None:
        session = self._sessions.setdefault(event.session, _Session(event.platform))
        if event.aside and event.platform not in self._received:
            session.aside = session.began is None
            return
        if session.waiting_since:  # the owner gave up on it and wrote again
            self._end(event.time, session.platform, Outcome.PROVIDER, session.began)
        began = self._received.pop(event.platform, event.time)
        self._open = self._sessions[event.session] = _Session(event.platform, began)

    def _take_from_agent(self, event: Event, session: _Session) -> None:
        if session.platform in NOT_CHAT:
            return
        if session.aside or event.aside:
            session.aside = session.aside and event.step is Step.WAITING
        elif event.step is Step.WAITING:
            session.waiting_since = session.waiting_since or event.time
        elif session.began or event.outcome is not Outcome.STOPPED:
            outcome = Outcome.CRASH if event.step is Step.HUNG else event.outcome
            self._end(event.time, session.platform, outcome, session.began)
            session.began = session.waiting_since = None

    def _take_from_gateway(self, event: Event, platform: str) -> None:
        for session in self._sessions.values():
            if session.platform == platform:
                session.waiting_since = None
                if event.step is Step.HUNG:  # the interruption that follows is no turn of its own
                    session.began = None
        began, self._open = self._received.pop(platform, None), None
        if event.step is Step.HUNG:
            ended = self._ended
            if not (ended and ended.outcome is Outcome.CRASH and event.time - ended.time < _AFTERMATH):
                self._end(event.time, platform, Outcome.CRASH, began)
        elif event.step is Step.CRASHED:
            ended, self._ended = self._ended, None
            if ended and self._is_unsent and event.time - ended.time < _AFTERMATH:
                self.turns.remove(ended)
            self.turns.append(Turn(event.time, platform, Outcome.CRASH, began and event.time - began))
        elif event.step is Step.READY and not self._ended and not self._has_ended_since(event.time - event.seconds):
            self.turns.append(Turn(event.time, platform, Outcome.PROVIDER, event.seconds, event.called_model))

    def _has_ended_since(self, time: float) -> bool:
        """Another chat's message can come between a turn's end and its reply."""
        return bool(self.turns) and self.turns[-1].time > time + _ROUNDING

    def _end(self, time: float, platform: str, outcome: Outcome, began: float | None) -> None:
        self._ended, self._open = Turn(time, platform, outcome, began and time - began), None
        self.turns.append(self._ended)
