"""Keeping the ledger up to date: from the logs, and from what only the database can tell of a reply."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from exporter.base.clock import DAY, MINUTE
from exporter.hermes.admissions import chats_of_admissions
from exporter.hermes.logpattern import needles
from exporter.hermes.logtail import AGENT_LOG, ERRORS_LOG, Watch
from exporter.probes.deliveries import DELIVERED, deliveries_by_chat
from exporter.sdk.source import Context
from exporter.sources.turns.events import TurnEvent, parse
from exporter.sources.turns.ledger import AFTERMATH, ChatLedger
from exporter.sources.turns.patterns import STEPS, Step, TurnEnd
from exporter.sources.turns.transcripts import MOST_LOOKED_UP, query, with_attachments

STEP_WATCHES = tuple(Watch(needles(STEPS), parse, log, keep=100_000) for log in (AGENT_LOG, ERRORS_LOG))


class _Memory:
    def __init__(self) -> None:
        self.ledger = ChatLedger()
        self.surplus: Counter[TurnEvent] = Counter()
        """How much more often a warning was in `agent.log` than in `errors.log`."""


def read_ledger(context: Context) -> ChatLedger:
    """For `context.shared`."""
    memory, config = context.memory(_Memory), context.config
    ledger = memory.ledger
    is_proxy = config.text("gateway.proxy_url") or context.env.get("GATEWAY_PROXY_URL")
    ledger.trusts_replies = bool(is_proxy) or config.text("model.openai_runtime").lower() == "codex_app_server"
    for watch in STEP_WATCHES:
        context.log(watch)  # nothing is taken from one log while the other cannot be read
    events = sorted(_once_each(memory, *map(context.take, STEP_WATCHES)), key=lambda event: event.time)
    ledger.add(_with_their_chats(context, events))
    _settle(context, ledger)
    for chat in list(ledger.open):
        newest = max((*chat.waiting[-1:], *(turn.worked_at for turn in chat.turns)), default=0)
        if context.now - newest >= DAY:
            del ledger.open[chat]
            chat.turns, chat.waiting, chat.lapse = (), (), ""
    return ledger


def _once_each(memory: _Memory, agent: Sequence[TurnEvent], errors: Sequence[TurnEvent]) -> Iterator[TurnEvent]:
    """A warning is in both logs, though not always at the same look; `errors.log` reaches further back."""
    surplus = memory.surplus
    for sign, events in ((1, agent), (-1, errors)):
        for event in events:
            if event.is_warning:
                surplus[event] += sign
            if not event.is_warning or surplus[event] * sign > 0:
                yield event
    newest = max((event.time for event in surplus), default=0)
    memory.surplus = Counter({event: more for event, more in surplus.items() if more and newest - event.time < MINUTE})


def _with_their_chats(context: Context, events: Sequence[TurnEvent]) -> Iterator[TurnEvent]:
    """The queue's own complaint names only an admission, which can as well be a job's or a terminal's."""
    failed = tuple(event.name for event in events if event.step is Step.ADMISSION_FAILED)[-MOST_LOOKED_UP:]
    chats = (query(context, chats_of_admissions, failed) if failed else None) or {}
    for event in events:
        if event.step is not Step.ADMISSION_FAILED:
            yield event
        elif chat := chats.get(event.name):
            yield msgspec.structs.replace(event, step=Step.CRASHED, platform=chat[0], chat=chat[1])


def _settle(context: Context, ledger: ChatLedger) -> None:
    """No send is logged for a reply that is only a file, or one sent after a restart; or it is in another's log."""
    turns = (turn for chat in ledger.open for turn in chat.turns)
    unsent = [turn for turn in turns if turn.outcome is TurnEnd.ANSWERED and not turn.sent_at]
    if not unsent:
        return
    deliveries = context.shared(deliveries_by_chat)
    ready = [turn for turn in unsent if turn.ready_at and context.now - turn.ready_at >= AFTERMATH][-MOST_LOOKED_UP:]
    spans = tuple((turn.session, turn.heard_at, turn.ready_at) for turn in ready)
    attached = (query(context, with_attachments, spans) if spans else None) or ()
    for turn in unsent:
        last = deliveries.get((turn.chat.platform, turn.chat.id))
        if last and last[-1].state == DELIVERED and last[-1].time >= turn.ended_at:
            ledger.answer(turn, last[-1].time)
        elif (turn.session, turn.heard_at, turn.ready_at) in attached:
            ledger.answer(turn, turn.ready_at)
