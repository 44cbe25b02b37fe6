"""Chat turns by how they ended, and whether the last ones failed: of all chats together, or of one."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, takewhile

import msgspec

from exporter.base.clock import CLOCK_SLACK, DAY, MINUTE
from exporter.base.store import Format
from exporter.hermes.tally import Tally
from exporter.model.metrics import Distribution, Sample, counter, gauge, histogram
from exporter.model.verdicts import SourceState
from exporter.probes.causes.diagnose import diagnose_turn
from exporter.sdk.source import Context, Finding, KeepFiring, PartlyRead
from exporter.sources.turns.chats import read_ledger
from exporter.sources.turns.issues import TURNS_FAILING
from exporter.sources.turns.ledger import API, ChatLedger
from exporter.sources.turns.pace import read_pace
from exporter.sources.turns.patterns import TurnEnd
from exporter.sources.turns.records import ChatTurn
from exporter.sources.turns.transcripts import read_transcripts

_ENOUGH = 2
_BOUNDS = (1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0, math.inf)
_OLD_FORMAT = "the log does not tell a good turn from a failed one, as with an old Hermes"

TURNS = counter(
    "turns_total",
    "Chat turns by how they ended: answered, provider (an apology for the model), crash or stopped.",
    *("platform", "outcome"),
)
DURATION = histogram("turn_duration_seconds", "How long chat turns took, from the message to the turn's end.")
LAST_ANSWER = gauge("turn_last_answered_timestamp_seconds", "The newest good chat turn.", detail=True)
IN_A_ROW = gauge(
    "turn_consecutive_failures", "Chat turns that failed since the last good one, in all chats or in one.", detail=True
)


class _Counted(msgspec.Struct):
    turns: Tally = msgspec.field(default_factory=Tally)
    durations: dict[str, int] = {}
    """By upper bound; not cumulative."""
    seconds: float = 0.0
    failed_at: float = 0.0
    failure: str = ""


TURNS_FORMAT = Format("turns", 1, _Counted)


def read_outcomes(context: Context) -> Iterator[Finding]:
    ledger, recorded = context.shared(read_ledger), context.shared(read_transcripts).answered_at
    settled = _take_settled(ledger, context.now)
    if ledger.has_old_format(recorded):
        yield PartlyRead(SourceState.UNKNOWN, _OLD_FORMAT)
        return
    # Good turns can have been rotated out of the log, or be kept out of it by `logging.level`.
    anywhere = ledger.answered_anywhere(recorded)
    logged = next((turn.ended_at for turn in reversed(ledger.recent) if turn.outcome is TurnEnd.ANSWERED), 0)
    answered_at = max(anywhere, logged)
    of_all = _last_failures(reversed(ledger.recent), anywhere)
    named = (chat for chat in ledger.open if len(chat.turns) >= _ENOUGH and (chat.id or chat.platform == API))
    threads = (
        (turn for turn in reversed(chat.turns) if turn.is_in(thread))
        for chat in named
        for thread in {turn.thread for turn in chat.turns}
    )
    failed = max((of_all, *(_last_failures(turns, max(anywhere, context.now - DAY)) for turns in threads)), key=len)
    file = context.stored(TURNS_FORMAT)
    if failed:
        file.value.failed_at, file.value.failure = failed[-1].worked_at, failed[-1].outcome or TurnEnd.PROVIDER
    yield from _count(file.value, settled, context.now)
    file.save()
    yield from read_pace(context, ledger, settled)
    yield LAST_ANSWER(answered_at or recorded or None)
    yield IN_A_ROW(len(failed) if ledger.recent else None)
    if len(failed) < _ENOUGH:
        if not answered_at and recorded < file.value.failed_at:
            yield KeepFiring(TURNS_FAILING(reason=file.value.failure))
    elif context.now - failed[-1].worked_at >= DAY and not (ledger.narrated_until or recorded):
        yield PartlyRead(SourceState.UNKNOWN, _OLD_FORMAT)  # nothing here could tell of a good turn since
    else:
        yield TURNS_FAILING(
            name="" if len(of_all) >= _ENOUGH else f"one chat on {failed[-1].chat.platform}",
            reason=file.value.failure,
            since=failed[_ENOUGH - 1].worked_at,
            diagnosis=diagnose_turn(context, failed[-1].heard_at, failed[-1].worked_at),
        )


def _last_failures(newest_first: Iterable[ChatTurn], since: float) -> Sequence[ChatTurn]:
    """Oldest first. A turn that was stopped neither counts nor ends the row."""
    turns = takewhile(lambda turn: turn.outcome is not TurnEnd.ANSWERED, newest_first)
    return [turn for turn in turns if turn.has_failed and turn.worked_at >= since][::-1]


def _take_settled(ledger: ChatLedger, now: float) -> list[ChatTurn]:
    """The ended turns that have not been counted, up to the first whose reply may still fail."""
    ended = [turn for turn in ledger.uncounted if turn.outcome]
    unsure = (turn.ended_at for turn in ended if turn.outcome is TurnEnd.ANSWERED and not turn.sent_at)
    until = min((time for time in unsure if 0 <= now - time < MINUTE), default=now + CLOCK_SLACK)
    ledger.uncounted = [turn for turn in ended if turn.ended_at >= until]
    return [turn for turn in ended if turn.ended_at < until]


def _count(counted: _Counted, turns: Sequence[ChatTurn], now: float) -> Iterator[Sample]:
    events = [(turn.ended_at, f"{turn.chat.platform} {turn.counts_as}") for turn in turns]
    by_event = dict(zip(events, turns, strict=True))
    for event in counted.turns.add(events, now):
        if (turn := by_event[event]).ended_at > turn.heard_at:
            bound = str(_BOUNDS[bisect_left(_BOUNDS, turn.ended_at - turn.heard_at)])
            counted.durations[bound] = counted.durations.get(bound, 0) + 1
            counted.seconds = round(counted.seconds + turn.ended_at - turn.heard_at, 3)
    # Every outcome from the first turn on, or Prometheus would miss the first failure's increase.
    for platform in sorted({key.partition(" ")[0] for key in counted.turns.counts}):
        for outcome in TurnEnd:
            yield TURNS(counted.turns.counts.get(f"{platform} {outcome}", 0), platform=platform, outcome=outcome)
    if counted.durations:
        counts = accumulate(counted.durations.get(str(bound), 0) for bound in _BOUNDS)
        yield DURATION(Distribution(tuple(zip(_BOUNDS, counts, strict=True)), counted.seconds))
