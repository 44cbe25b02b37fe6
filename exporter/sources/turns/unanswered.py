"""The promise that every message gets its answer, whatever keeps it from one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import msgspec

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.base.store import Format
from exporter.hermes.admissions import LOST, QUEUED, Admission, pending_admissions
from exporter.model.issues import Cause, Diagnosis
from exporter.model.metrics import gauge
from exporter.probes.causes.diagnose import diagnose_turn
from exporter.probes.deliveries import DELIVERED, deliveries_by_chat
from exporter.probes.gateway.chat_turns import chat_turns
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.turns.chats import read_ledger
from exporter.sources.turns.issues import CHAT_PAUSED, MESSAGE_UNANSWERED, Lapse
from exporter.sources.turns.ledger import AFTERMATH, ChatLedger
from exporter.sources.turns.patterns import TurnEnd
from exporter.sources.turns.records import ChatAccount, ChatTurn
from exporter.sources.turns.transcripts import MOST_LOOKED_UP, SessionWork, Unfinished, query, read_transcripts, work_of

_PATIENCE, _PATIENCE_WITH_WORK = 10 * MINUTE, 30 * MINUTE
_LONGEST_RETRYING = HOUR

HEARD = gauge("chat_last_heard_timestamp_seconds", "The newest message in the log.", "platform", detail=True)
ANSWERED = gauge(
    "chat_last_answered_timestamp_seconds",
    "The newest answer in the log that was delivered or streamed. An apology is none.",
    "platform",
    detail=True,
)
UNANSWERED = gauge("chat_unanswered_messages", "Messages of the last day whose answer is overdue.", "platform")
PAUSED = gauge("chat_paused_messages", "Messages that wait in paused chats.", "platform", detail=True)


class _Sightings(msgspec.Struct):
    first: dict[str, float] = {}
    """By an admission's number and status. The queue keeps no times."""


QUEUE_FORMAT = Format("queue", 1, _Sightings)


class _Overdue(NamedTuple):
    heard_at: float
    lapse: str
    turn: ChatTurn | None = None


def read_unanswered(context: Context) -> Iterator[Finding]:
    ledger, transcripts = context.shared(read_ledger), context.shared(read_transcripts)
    for platform, heard_at in ledger.heard.items():
        yield HEARD(heard_at, platform=platform)
    if transcripts.problem:
        return  # without the database, a long tool or a reply that is only a file would look like a fault
    answered = _last_answers(context, ledger)
    yield from (ANSWERED(time, platform=platform) for platform, time in answered.items())
    queue = query(context, pending_admissions) or ()
    yield from _paused(ledger, queue)
    if ledger.has_old_format(transcripts.answered_at):
        return
    chats = _with_the_database(context, ledger, queue)
    judge = _Judge(context, ledger, chats.values())
    found = {key: overdue for key, chat in chats.items() if (overdue := judge.overdue(chat))}
    for key, overdue in found.items():
        chats[key].lapse = overdue[-1].lapse
    going_on = {chat.platform: chat.lapse for chat in chats.values() if chat.lapse}
    for key, undelivered in _undelivered(context, ledger):
        going_on[key[0]] = Lapse.UNDELIVERED
        found[key] = [*found.get(key, ()), *undelivered]

    by_platform = defaultdict(list)
    for (platform, _), overdue in found.items():
        by_platform[platform].append(overdue)
    for platform in sorted({*ledger.heard, *by_platform, *going_on}):
        messages = sorted(chain(*by_platform[platform]), key=lambda each: each.heard_at)
        yield UNANSWERED(len(messages), platform=platform)
        if messages:
            since_any_answer = sum(each.heard_at > answered.get(platform, 0) for each in messages)
            in_a_row = max(since_any_answer, *map(len, by_platform[platform]))
            yield MESSAGE_UNANSWERED(
                platform,
                name=platform,
                reason=messages[-1].lapse,
                since=messages[0].heard_at,
                critical=in_a_row > 1,
                diagnosis=next(filter(None, (_diagnosis(context, each.turn) for each in messages[:-3:-1])), None),
            )
        elif lapse := going_on.get(platform):
            yield KeepFiring(MESSAGE_UNANSWERED(platform, name=platform, reason=lapse))


def _diagnosis(context: Context, turn: ChatTurn | None) -> Diagnosis | None:
    if turn is None or not (turn.has_failed or (turn.is_running and turn.worked_at > turn.progress_at)):
        return None
    diagnosis = diagnose_turn(context, turn.heard_at, turn.worked_at)
    return None if diagnosis.cause is Cause.OTHER else diagnosis


def _last_answers(context: Context, ledger: ChatLedger) -> Mapping[str, float]:
    """A send is logged before it is tried."""
    deliveries, last = context.shared(deliveries_by_chat), {}
    for platform, answers in ledger.answers.items():
        for time, chat in reversed(answers):
            tried = (each for each in deliveries.get((platform, chat), ()) if each.began_at > time - 0.5)
            if (delivery := next(tried, None)) is None or delivery.state == DELIVERED:
                last[platform] = time
                break
    return last


def _undelivered(context: Context, ledger: ChatLedger) -> Iterator[tuple[tuple[str, str], list[_Overdue]]]:
    """Each chat whose last replies have not arrived, and those of them that are overdue."""
    for key, deliveries in context.shared(deliveries_by_chat).items():
        # A streamed answer leaves no record there.
        since = max(context.now - DAY, *(each.began_at for each in deliveries if each.state == DELIVERED), 0)
        chat = ledger.chats.get(key)
        if not (chat and chat.answered_at > deliveries[-1].began_at + AFTERMATH) and deliveries[-1].began_at > since:
            times = [each.began_at for each in deliveries if since < each.began_at <= context.now - _PATIENCE]
            yield key, [_Overdue(time, Lapse.UNDELIVERED) for time in times]


def _paused(ledger: ChatLedger, queue: Sequence[Admission]) -> Iterator[Finding]:
    lost = [each for each in queue if each.status == LOST]
    for each in lost:  # the owner decides on that turn, and it is not run again
        for turn in ledger.chat(each.platform, each.chat).turns:
            turn.is_owed = False
    sessions = {each.session for each in lost}
    for platform in {each.platform for each in lost}:
        waiting = sum((each.platform, each.status) == (platform, QUEUED) and each.session in sessions for each in queue)
        yield PAUSED(waiting, platform=platform)
        yield CHAT_PAUSED(platform, name=platform)


def _with_the_database(
    context: Context, ledger: ChatLedger, queue: Sequence[Admission]
) -> dict[tuple[str, str], ChatAccount]:
    """The open chats. One that has messages which the log does not tell of is a copy."""
    chats = {(chat.platform, chat.id): chat for chat in ledger.open}
    file, queued = context.stored(QUEUE_FORMAT), defaultdict(list)
    seen, file.value.first = file.value.first, {}
    running = []
    for each in queue:
        name = f"{each.number} {each.status}"
        time = file.value.first[name] = min(seen.get(name, context.now), context.now)
        if each.status == QUEUED:
            queued[each.platform, each.chat].append(time)
        elif each.status != LOST:
            running.append(((each.platform, each.chat), each.session, time))
    file.save()
    if last := _unlogged_turn(context, ledger):
        running.append(((last.platform, ""), last.session, last.time))
    for key, times in queued.items():
        chats[key] = replace(chats.get(key) or ChatAccount(*key), queued=tuple(times))
    for key, session, time in running:
        chat = chats.get(key) or ChatAccount(*key)
        if not any(
            turn.session == session or not turn.session for turn in chat.turns if turn.is_owed and turn.is_running
        ):
            chats[key] = replace(chat, turns=(*chat.turns, ChatTurn(chat, time, time, time, True, True, session)))
    return chats


def _unlogged_turn(context: Context, ledger: ChatLedger) -> Unfinished | None:
    """One that is under way while `logging.level` keeps it out of the log."""
    last = context.shared(read_transcripts).unfinished
    if last is None or last.time <= ledger.narrated_until + MINUTE:
        return None
    is_known = any(turn.session == last.session for chat in ledger.open for turn in chat.turns if turn.is_routed)
    gateway = known_gateway(context)
    return last if not is_known and gateway and gateway.up and chat_turns(context, gateway) else None


class _Judge:
    def __init__(self, context: Context, ledger: ChatLedger, chats: Iterable[ChatAccount]) -> None:
        self._now, self._ledger, config = context.now, ledger, context.config
        gateway = known_gateway(context)
        self._started_at = (gateway and gateway.earliest_start) or 0
        recorded = context.shared(read_transcripts).answered_at
        self._answered_at = ledger.answered_anywhere(recorded)
        # Nothing tells a tool that waits for approval from one that runs.
        self._for_tools = max(_PATIENCE_WITH_WORK, (config.number("approvals.timeout") or 0) + _PATIENCE)
        question = config.number("agent.clarify_timeout")
        self._for_questions = (HOUR if question is None else question if question > 0 else DAY) + _PATIENCE
        turns = (turn for chat in chats for turn in chat.turns if turn.session and not turn.ready_at)
        old = [turn for turn in turns if self._now - min((turn.progress_at, *turn.chat.waiting)) >= _PATIENCE]
        sessions = tuple(turn.session for turn in old[-MOST_LOOKED_UP:])
        self._work = (query(context, work_of, sessions) if sessions else None) or {}

    def overdue(self, chat: ChatAccount) -> list[_Overdue]:
        """Oldest first."""
        since = max(self._answered_at, self._now - DAY)
        turns = [turn for turn in chat.turns if turn.worked_at > max(since, turn.passed_at)]
        working = [turn for turn in turns if turn.is_running and turn.session and not self._is_idle(turn)]
        late = [
            _Overdue(turn.heard_at, self._lapse(turn), turn)
            for turn in turns
            if turn.is_owed and self._is_idle(turn)
            # The answer of a later turn will do for it too.
            if not any(each.heard_at >= turn.heard_at and each.is_in(turn.thread) for each in working)
        ]
        waiting = chat.queued or [time for time in chat.waiting if not any(self._took_in(each, time) for each in turns)]
        is_behind = chat.queued or any(turn.is_running for turn in turns)
        lapse = late[-1].lapse if late else Lapse.BEHIND if is_behind else Lapse.DROPPED
        patience = _PATIENCE_WITH_WORK if working else _PATIENCE
        return [*late, *(_Overdue(time, lapse) for time in waiting if patience <= self._now - time < DAY)]

    def _recorded(self, turn: ChatTurn) -> SessionWork | None:
        work = None if turn.ready_at else self._work.get(turn.session)
        return work if work and work.time >= turn.heard_at - 1 else None

    def _is_idle(self, turn: ChatTurn) -> bool:
        work, patience = self._recorded(turn), _PATIENCE
        if self._is_cut_off(turn):
            patience = _PATIENCE
        elif work and work.asks_the_owner:
            patience = self._for_questions
        elif (work and work.in_tool) or (turn.is_running and (turn.in_tool or self._ledger.trusts_replies)):
            patience = self._for_tools
        worked_at = min(turn.worked_at, turn.progress_at + _LONGEST_RETRYING) if turn.is_running else turn.worked_at
        return self._now - max(worked_at, work.time if work and turn.is_running else 0) >= patience

    def _took_in(self, turn: ChatTurn, heard_at: float) -> bool:
        """0.22 adds a message to the running turn, and does not always log that."""
        work = self._recorded(turn)
        return work is not None and work.asked_at > max(heard_at - 2, turn.heard_at + AFTERMATH)

    def _is_cut_off(self, turn: ChatTurn) -> bool:
        return turn.worked_at < self._started_at

    def _lapse(self, turn: ChatTurn) -> Lapse:
        if turn.is_running and not self._is_cut_off(turn):
            return Lapse.HANGS
        if turn.outcome is TurnEnd.ANSWERED:
            return Lapse.UNSENT
        if turn.is_dropped and not turn.sent_at:
            return Lapse.DROPPED
        return Lapse.FAILED if turn.has_failed else Lapse.INTERRUPTED
