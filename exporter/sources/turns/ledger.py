"""What each chat is owed: from logged steps to turns, how each ended, and whether its answer left.

The gateway's lines name the chat and the agent's lines name the session, so the two are joined by their order. Many a
failed turn logs no end and just returns its apology, so a reply that is ready though no turn has ended is a failure.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import TypeVar

from exporter.base.clock import MINUTE
from exporter.hermes.admissions import NOT_CHAT, is_named_as_no_chat
from exporter.sources.turns.events import TurnEvent
from exporter.sources.turns.patterns import Step, TurnEnd
from exporter.sources.turns.records import ChatAccount, ChatTurn

K = TypeVar("K")
V = TypeVar("V")

API = "api_server"
AFTERMATH = 5.0
"""What is logged so soon after a turn's end is still about that turn."""
_SOON = 2 * MINUTE
_MOST_CHATS, _MOST_SESSIONS, _MOST_RECENT, _MOST_OF_ONE, _MOST_AT_ONCE = 20_000, 1000, 200, 50, 32


class ChatLedger:
    def __init__(self) -> None:
        self.chats: dict[tuple[str, str], ChatAccount] = {}
        self.open: dict[ChatAccount, None] = {}
        """The chats that have a turn or a message with no answer."""
        self.recent: dict[ChatTurn, None] = {}
        """The last turns, in the order of their ends."""
        self.uncounted: list[ChatTurn] = []
        self.heard: dict[str, float] = {}
        self.answers: dict[str, deque[tuple[float, str]]] = {}
        """By platform: when the last ones left, and to which chat."""
        self.narrated_until = 0.0
        """The log tells of good turns only at the level INFO."""
        self.trusts_replies = False
        """Another program runs the turns, and logs no end."""
        self._answered_anywhere = 0.0
        self._sessions: dict[str, ChatTurn] = {}
        self._aside: dict[str, None] = {}  # sessions whose lines are now about no chat's turn
        self._unstarted: deque[ChatTurn] = deque(maxlen=_MOST_OF_ONE)
        self._latest: dict[str, ChatTurn] = {}
        self._platform = "unknown"
        self._other = ""  # the session of a job or a terminal, while its turn runs
        self._compressing: ChatTurn | None = None

    def add(self, events: Iterable[TurnEvent]) -> None:
        for event in events:
            if not event.is_warning:
                self.narrated_until = event.time
            if event.platform not in NOT_CHAT:
                _TAKES[event.step](self, event)
            elif event.step is Step.STARTED:
                self._other = event.session
                _put(self._aside, event.session, None, _MOST_SESSIONS)

    def chat(self, platform: str, name: str) -> ChatAccount:
        chat = self.chats.get((platform, name)) or ChatAccount(platform, name)
        _put(self.chats, (platform, name), chat, _MOST_CHATS)
        return chat

    def answer(self, turn: ChatTurn, time: float, *, is_silence: bool = False) -> None:
        """Its reply left. Unless that was an apology, the chat is owed nothing older."""
        chat, turn.sent_at = turn.chat, time
        if turn.outcome is not TurnEnd.ANSWERED:
            return
        chat.answered_at, chat.lapse = max(chat.answered_at, time), ""
        for each in chat.turns:
            if each.is_in(turn.thread) and (each.is_running or each.ended_at <= turn.ended_at):
                each.passed_at = time
        chat.turns = tuple(each for each in chat.turns if each.is_running or each.passed_at != time)
        if turn.is_routed and not is_silence:
            self.answers.setdefault(chat.platform, deque(maxlen=_MOST_OF_ONE)).append((time, chat.id))
        if not (chat.turns or chat.waiting):
            self.open.pop(chat, None)
        if chat.id and (unnamed := self.chats.get((chat.platform, ""))):
            unnamed.turns, unnamed.lapse = tuple(each for each in unnamed.turns if each.worked_at > time), ""

    def answered_anywhere(self, recorded: float) -> float:
        """When a good turn last ended whose chat the log does not tell. `recorded` is the database's newest."""
        return max(self._answered_anywhere, recorded if recorded > self.narrated_until else 0)

    def has_old_format(self, recorded: float) -> bool:
        """An old Hermes logs neither the start of a turn nor a good end, so that every reply looks like an apology."""
        # Compression stores old answers again under new times, so the database counts only if no end is logged.
        logs_ends = any(turn.outcome is TurnEnd.ANSWERED for turn in self.recent)
        for turn in reversed(self.recent):
            was_good = not logs_ends and turn.heard_at < recorded <= turn.ready_at + AFTERMATH
            if turn.is_unlogged and (was_good or not turn.session):
                return True
            if turn.outcome is TurnEnd.ANSWERED:
                break
        return False

    def _silence(self, event: TurnEvent) -> None:
        if turn := self._sessions.get(event.session) or self._latest.get(self._platform):
            self.answer(turn, event.time, is_silence=True)

    def _inject(self, event: TurnEvent) -> None:
        self.chat(event.platform, event.chat).injected_at = event.time

    def _take_last(self, event: TurnEvent) -> None:
        chat = self._keyed(event)
        chat.waiting = chat.waiting[:-1]

    def _cancel(self, event: TurnEvent) -> None:
        chat = self._keyed(event)
        chat.waiting = ()
        for turn in chat.turns:
            if turn.is_in(event.chat):
                turn.is_owed = turn.is_stalled = False

    def _blame_the_job(self, event: TurnEvent) -> None:
        """For a give-up that named no session."""
        last = next(self._ended_since(event.time - AFTERMATH), None)
        if last and not (last.session or last.chat.id or last.is_owed):
            del self.recent[last]
            last.outcome = None

    def _keyed(self, event: TurnEvent) -> ChatAccount:
        """An id can hold colons, and in a key a thread or a user can follow it."""
        names = list(accumulate(event.chat.split(":"), lambda start, more: f"{start}:{more}"))
        known = (*reversed(names), f"{names[0]}@s.whatsapp.net", f"{names[0]}@lid")
        name = next((name for name in known if (event.platform, name) in self.chats), names[0])
        return self.chat(event.platform, name)

    def _open(self, chat: ChatAccount, time: float, *, is_routed: bool = False) -> ChatTurn:
        turn = self._latest[chat.platform] = ChatTurn(chat, time, time, time, is_routed, is_routed)
        chat.turns = (*chat.turns[1 - _MOST_OF_ONE :], turn)
        self.open[chat], self._platform = None, chat.platform
        return turn

    def _end(self, turn: ChatTurn, time: float, outcome: TurnEnd) -> None:
        if not turn.ended_at:
            self.uncounted.append(turn)
        turn.outcome, turn.ended_at, turn.worked_at, turn.is_stalled = outcome, time, time, False
        _put(self.recent, turn, None, _MOST_RECENT)
        if turn is self._compressing:
            self._compressing = None
        if not turn.is_routed:
            turn.ready_at = time
            self.answer(turn, time)

    def _hear(self, event: TurnEvent) -> None:
        self.heard[event.platform] = event.time
        chat = self._keyed(event)
        chat.heard_on = event.time, event.chat
        is_busy = any(turn.is_owed and turn.is_running and turn.is_in(event.chat) for turn in chat.turns)
        # The gateway may yet refuse the sender, unless this is a private chat that it has served.
        if (event.name == "dm" and chat.heard_at) or is_busy:
            chat.waiting = (*chat.waiting[: _MOST_OF_ONE - 1], event.time)
            self.open[chat] = None

    def _receive(self, event: TurnEvent) -> None:
        chat = self.chat(event.platform, event.chat)
        self._unstarted.append(turn := self._open(chat, event.time, is_routed=True))
        turn.is_owed, chat.injected_at = event.time - chat.injected_at > AFTERMATH, 0
        turn.thread = chat.heard_on[1] if event.time - chat.heard_on[0] < AFTERMATH else ""
        if turn.is_owed:
            self.heard[event.platform] = chat.heard_at = event.time
            chat.waiting = _before(chat.waiting, event.time - _SOON)

    def _start(self, event: TurnEvent) -> None:
        time, last = event.time, self._sessions.get(event.session)
        goes_on = last if last and last.is_routed and (last.goes_on or not last.ready_at) else None
        unstarted = [turn for turn in self._unstarted if turn.chat.platform == event.platform and turn.is_running]
        own = [turn for turn in unstarted if last and turn.chat is last.chat and turn.is_in(last.thread)][-1:]
        fresh = [
            turn for turn in unstarted if time - turn.heard_at < _SOON and not (goes_on or (last and event.by_hermes))
        ]
        if event.by_hermes and not (own or fresh):
            if not (last and last.is_running):
                _put(self._aside, event.session, None, _MOST_SESSIONS)
            return
        if last and last.is_stalled:  # the owner gave up on it and wrote again
            self._end(last, time, TurnEnd.PROVIDER)
        if fitting := own or fresh or ([] if last else unstarted[-1:]):
            self._unstarted.remove(turn := fitting[0])
            turn.thread = turn.thread or (last.thread if own and last else "")
        elif goes_on:
            turn = goes_on if goes_on.is_running else self._follow(goes_on, time)
        else:
            turn = self._open(self.chat(event.platform, ""), time)
        turn.session, turn.worked_at, turn.progress_at = event.session, time, time
        self._aside.pop(event.session, None)
        _put(self._sessions, event.session, turn, _MOST_SESSIONS)

    def _follow(self, last: ChatTurn, time: float) -> ChatTurn:
        """The turn of the messages that waited behind `last`, or that interrupted it."""
        turn, waiting = self._open(last.chat, time, is_routed=True), last.chat.waiting
        turn.heard_at, turn.is_owed = min(waiting, default=time), last.is_owed or bool(waiting)
        last.ready_at, last.chat.waiting = last.ready_at or time, ()
        last.is_owed, turn.thread = last.is_owed or bool(waiting), last.thread
        return turn

    def _work(self, event: TurnEvent) -> None:
        if self._is_no_chats(event.session):
            return
        if event.session not in self._sessions and self._compressing:
            self._compressing.session = event.session  # it can come out of compression with a new id
            self._sessions[event.session], self._compressing = self._compressing, None
        turn = self._sessions.get(event.session)
        if event.step is Step.STALLED and event.session and (turn is None or turn.ready_at):
            turn = self._unannounced(event)
        if turn is None or turn.ready_at:
            return
        passed = max(0, event.time - max(turn.worked_at, turn.asleep_until))
        turn.worked_at, turn.in_tool, turn.outcome = event.time, event.step is Step.CALLED, None
        match event.step:
            case Step.CALLED:
                turn.model_seconds += min(event.seconds, passed)
                turn.progress_at, turn.is_stalled = event.time, False
            case Step.USED_TOOL:  # tools can run side by side, so their own figures would add up to too much
                turn.tool_seconds[event.name] = turn.tool_seconds.get(event.name, 0) + min(event.seconds, passed)
                turn.progress_at = event.time
            case Step.COMPRESSING:
                self._compressing = turn
            case Step.STEERED:
                turn.chat.waiting = ()
            case _:
                turn.model_seconds += passed
                turn.asleep_until = event.time + event.seconds
                if event.step is Step.STALLED and not turn.is_stalled:
                    turn.is_stalled = True
                    _put(self.recent, turn, None, _MOST_RECENT)

    def _is_no_chats(self, session: str) -> bool:
        return session in self._aside or (is_named_as_no_chat(session) and session not in self._sessions)

    def _unannounced(self, event: TurnEvent) -> ChatTurn:
        """For the agent's line that names no session, or one whose turn did not begin in the log."""
        turn = self._latest.get(self._platform)
        if not (turn and turn.is_routed and not turn.ready_at and (turn.is_running or not event.session)):
            turn = self._open(self.chat(self._platform, ""), event.time)
        if event.session and not turn.session:
            turn.session = event.session
            _put(self._sessions, event.session, turn, _MOST_SESSIONS)
        return turn

    def _finish(self, event: TurnEvent) -> None:
        outcome = TurnEnd.CRASH if event.step is Step.HUNG else event.outcome
        if event.platform:
            chat = self._keyed(event)
            turn: ChatTurn | None = chat.turns[-1] if chat.turns else self._open(chat, event.time)
        elif self._is_no_chats(event.session) or (self._other and not event.session and not self._is_busy()):
            self._other = "" if event.session in (self._other, "") else self._other
            return
        else:
            turn = self._sessions.get(event.session)
        if turn and turn.outcome and (event.step is Step.HUNG or outcome is TurnEnd.STOPPED):
            if event.step is Step.HUNG and turn.outcome is TurnEnd.STOPPED:
                turn.outcome, turn.is_owed = outcome, turn.is_routed
            return  # the interruption that comes with a time-out is no turn of its own
        if turn is None or turn.ready_at:
            if outcome is TurnEnd.STOPPED:
                return
            turn = self._unannounced(event)
            if outcome is TurnEnd.ANSWERED and not turn.is_routed:
                self._answered_anywhere = event.time
        self._end(turn, event.time, outcome)
        turn.is_owed &= outcome is not TurnEnd.STOPPED or event.by_hermes

    def _is_busy(self) -> bool:
        return (turn := self._latest.get(self._platform)) is not None and turn.is_running

    def _crash(self, event: TurnEvent) -> None:
        chat = self._keyed(event) if event.chat else self.chat(event.platform or self._platform, "")
        turn = next(reversed(chat.turns), None) if chat.id else self._latest.get(chat.platform)
        is_over = turn and (turn.sent_at or (turn.ready_at and event.time - turn.ready_at >= AFTERMATH))
        if turn is None or is_over or event.step is Step.UNHANDLED:
            turn = self._open(chat, event.time)
            turn.is_owed = chat.platform != API
        self._end(turn, event.time, TurnEnd.CRASH)
        turn.ready_at, turn.sent_at, turn.chat.waiting = event.time, event.time, ()

    def _ready(self, event: TurnEvent) -> None:
        time, goes_on = event.time, event.step is Step.FOLLOWED_UP
        chat = self._keyed(event) if goes_on else self.chat(event.platform, event.chat)
        if not goes_on:  # what came meanwhile was taken into the turn, or is about to get its own
            chat.waiting = ()
        ended = (turn for turn in self._ended_since(time - _SOON) if turn.outcome and not turn.ready_at)
        # A streamed answer has left the chat's turns already.
        streamed = (
            next((turn for turn in ended if turn.chat is chat), None) if time - chat.answered_at < _SOON else None
        )
        own = [turn for turn in (*chat.turns, streamed) if turn and not turn.ready_at]
        own.sort(key=lambda turn: time - turn.ended_at < AFTERMATH)  # in a chat's topics, turns run side by side
        if not own:
            return
        # A turn that was stopped gets no reply, and must not take that of another.
        turn = next((each for each in reversed(own) if each.outcome is not TurnEnd.STOPPED), own[-1])
        turn = own[-1] if own[-1].heard_at > turn.worked_at else turn
        if turn.is_running and turn.session:  # of chats that wrote at once, the session was only a guess
            unready = [each for each in self._ended_since(time - AFTERMATH) if each.outcome and not each.ready_at]
            alike = (each for each in reversed(unready) if each.is_routed and _could_be_mixed_up(turn, each))
            turn = _swap(turn, other) if (other := next(alike, None)) else turn
        if turn.is_running:
            turn.is_unlogged = event.called_model and not self.trusts_replies and turn.worked_at == turn.progress_at
            self._end(turn, time, TurnEnd.ANSWERED if event.called_model and self.trusts_replies else TurnEnd.PROVIDER)
        turn.ready_at, turn.goes_on, self._latest[chat.platform] = time, goes_on, turn
        turn.is_dropped = event.is_empty and not event.called_model
        turn.is_owed |= turn.is_dropped and turn.outcome is TurnEnd.STOPPED  # by what an earlier `/stop` left behind
        if goes_on:
            self.answer(turn, time)

    def _send(self, event: TurnEvent) -> None:
        """By the chat's id alone, since an adapter's name is not always its platform's."""
        name = self._keyed(event).id if event.step is Step.STREAMED else event.chat
        unsent = (turn for turn in self._ended_since(event.time - _SOON) if turn.outcome and not turn.sent_at)
        if turn := next((turn for turn in unsent if (turn.chat.id == name if name else turn.ready_at)), None):
            self.answer(turn, event.time)
        elif (chat := self.chats.get((event.platform, name))) and not any(each.is_running for each in chat.turns):
            last = self._latest.get(chat.platform)
            if not (last and last.goes_on):  # the gateway has answered without the agent
                chat.waiting = _before(chat.waiting, event.time - _SOON)

    def _ended_since(self, time: float) -> Iterator[ChatTurn]:
        """Newest first."""
        return (
            turn for turn in islice(reversed(self.recent), _MOST_AT_ONCE) if max(turn.worked_at, turn.ready_at) >= time
        )


_TAKES = {
    Step.HEARD: ChatLedger._hear,
    Step.TAKEN: ChatLedger._take_last,
    Step.INJECTED: ChatLedger._inject,
    Step.RECEIVED: ChatLedger._receive,
    Step.STARTED: ChatLedger._start,
    **dict.fromkeys((Step.CALLED, Step.USED_TOOL, Step.RETRYING, Step.STALLED), ChatLedger._work),
    **dict.fromkeys((Step.COMPRESSING, Step.STEERED), ChatLedger._work),
    **dict.fromkeys((Step.ENDED, Step.GAVE_UP, Step.HUNG), ChatLedger._finish),
    **dict.fromkeys((Step.CRASHED, Step.UNHANDLED), ChatLedger._crash),
    **dict.fromkeys((Step.READY, Step.FOLLOWED_UP), ChatLedger._ready),
    **dict.fromkeys((Step.SENT, Step.STREAMED, Step.ATTACHED), ChatLedger._send),
    Step.SILENT: ChatLedger._silence,
    Step.CANCELLED: ChatLedger._cancel,
    Step.JOB_FAILED: ChatLedger._blame_the_job,
}


def _before(times: tuple[float, ...], end: float) -> tuple[float, ...]:
    return tuple(time for time in times if time < end)


def _could_be_mixed_up(turn: ChatTurn, other: ChatTurn) -> bool:
    is_another = other.chat is not turn.chat and other.chat.platform == turn.chat.platform
    return is_another and not other.sent_at and abs(other.heard_at - turn.heard_at) < _SOON


def _swap(turn: ChatTurn, other: ChatTurn) -> ChatTurn:
    turn.chat, other.chat, turn.thread, other.thread = other.chat, turn.chat, other.thread, turn.thread
    turn.chat.turns = tuple(turn if each is other else each for each in turn.chat.turns)
    other.chat.turns = tuple(other if each is turn else each for each in other.chat.turns)
    return other


def _put(latest: dict[K, V], key: K, value: V, most: int) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
