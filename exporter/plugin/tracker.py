"""From hook events to turns and totals. Only the writer's thread uses this."""

import os

from . import engine, record
from .events import TURN_START, Event
from .record import Failure, Totals, Turn
from .running import Running
from .steps import STEPS, UNKNOWN, count, told_outcome

_MOST_RUNNING, _MOST_ENDED = 200, 30


class Tracker:
    def __init__(self) -> None:
        self.totals = Totals()
        """Since the writer last took them."""
        self.last_error: Failure | None = None
        self.running: list[Running] = []
        self._ended: list[Running] = []

    @property
    def is_done(self) -> bool:
        """There has been a turn, and none has anything left to do."""
        return bool(self._ended or self.running) and all(each.out_of_retries for each in self.running)

    def apply(self, event: Event) -> None:
        if event.hook == TURN_START:
            self._start(event)
            return
        running = self._find(event)
        count(event, running, self.totals)
        if running is None:
            return
        running.turn.progress_at = event.at
        if event.hook == "on_session_end":
            self._end(running, told_outcome(event, running), event.at)
            return
        STEPS[event.hook](event, running)
        running.refresh()
        if running.turn.platform == "subagent":
            for parent in self.running:
                if parent.turn.tool == "delegate_task":
                    parent.turn.progress_at = event.at

    def end_silent_turns(self, now: float) -> bool:
        over = [(running, outcome) for running in self.running if (outcome := running.silent_outcome(now))]
        for running, outcome in over:
            self._end(running, outcome, running.left_at or running.turn.progress_at)
        return bool(over)

    def end_failed_turns(self) -> None:
        """At exit no fallback can follow."""
        for running in [each for each in self.running if each.out_of_retries]:
            self._end(running, "failed", running.turn.progress_at)

    def turns(self, now: float) -> tuple[Turn, ...]:
        self._ended = [each for each in self._ended if now - (each.turn.ended_at or 0) <= record.KEPT]
        return tuple(each.turn for each in (*self._ended, *self.running))

    def _start(self, event: Event) -> None:
        origin, turn_id = event.origin, event.key("turn_id")
        if origin is None or (turn_id and any(each.turn_id == turn_id for each in self.running)):
            return
        if origin.agent and engine.peek(origin.agent(), "_persist_disabled") is True:
            return  # the engine's review of a finished turn, which only 0.19 announces
        # Our own id: the engine's holds the session's, which can name a chat.
        turn = Turn(os.urandom(8).hex(), event.name("platform") or UNKNOWN, event.at, event.at, event.name("model"))
        turn.discord_thread_id, turn.excerpt = origin.discord_thread_id, origin.excerpt
        self.running.append(Running(turn, turn_id, event.key("session_id"), origin))
        self.running[-1].refresh()
        if len(self.running) > _MOST_RUNNING:
            self._end(self.running[0], "lost", event.at)

    def _find(self, event: Event) -> Running | None:
        if turn_id := event.key("turn_id"):
            found = next((each for each in self.running if each.turn_id == turn_id), None)
            return found or (self._revive(turn_id) if event.hook == "pre_api_request" else None)
        session_id, session_key = event.key("session_id"), event.key("session_key")
        for each in reversed(self.running):
            if (session_id and each.session_id == session_id) or (
                session_key and each.origin.gateway_key == session_key
            ):
                return each
        return self.running[0] if len(self.running) == 1 and not session_id else None

    def _revive(self, turn_id: str) -> Running | None:
        """A turn that we took for over goes on after all, as with a slow fallback provider."""
        running = next((each for each in self._ended if each.turn_id == turn_id), None)
        if running:
            self._ended.remove(running)
            self.running.append(running)
            running.origin = running.origin._replace(gateway_key=None)
            running.turn.ended_at = running.turn.outcome = running.turn.error = running.left_at = None
        return running

    def _end(self, running: Running, outcome: str, at: float) -> None:
        running.tools.clear()
        running.waits.clear()
        running.out_of_retries = False
        running.refresh()
        turn = running.turn
        turn.ended_at, turn.outcome = at, outcome
        if outcome in ("failed", "lost"):
            turn.error = running.error or outcome
            self.last_error = Failure(turn.error, at)
        if not running.counted:
            running.counted = True
            self.totals.observe(record.TURNS, (turn.platform, outcome), at - turn.started_at)
        self.running.remove(running)
        self._ended = [*self._ended[1 - _MOST_ENDED :], running]
