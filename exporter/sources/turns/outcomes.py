"""Chat turns by how they ended, and whether the last ones failed."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

import msgspec

from exporter.base.store import Format
from exporter.hermes.tally import Tally
from exporter.model.metrics import Distribution, Sample, counter, gauge, histogram
from exporter.probes.causes.diagnose import diagnose_turn
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.turns.course import Course, Turn
from exporter.sources.turns.events import parse
from exporter.sources.turns.issues import TURNS_FAILING
from exporter.sources.turns.logs import BothLogs
from exporter.sources.turns.patterns import STEPS, Outcome
from exporter.sources.turns.transcripts import read_transcripts

_ENOUGH = 2
_BOUNDS = (1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0, math.inf)

TURNS = counter(
    "turns_total",
    "Chat turns by how they ended: answered, provider (an apology for the model), crash or stopped.",
    *("platform", "outcome"),
)
DURATION = histogram("turn_duration_seconds", "How long chat turns took, from the message to the turn's end.")
LAST_ANSWER = gauge("turn_last_answered_timestamp_seconds", "The newest good chat turn.", detail=True)
IN_A_ROW = gauge("turn_consecutive_failures", "Chat turns that failed since the last good one.", detail=True)


class _Counted(msgspec.Struct):
    turns: Tally = msgspec.field(default_factory=Tally)
    durations: dict[str, int] = {}
    """By upper bound; not cumulative."""
    seconds: float = 0.0
    failed_at: float = 0.0
    failure: str = ""


TURNS_FORMAT = Format("turns", 1, _Counted)
COURSE = BothLogs(STEPS, parse, Course)


def read_outcomes(context: Context) -> Iterator[Finding]:
    course = COURSE.read(context)
    turns = _as_they_ended(context, course.turns) if course.has_unlogged else course.turns
    answered_at = next((turn.time for turn in reversed(turns) if turn.outcome is Outcome.ANSWERED), 0)
    # Good turns can have been rotated out of the log, or be kept out of it by `logging.level`.
    recorded = context.shared(read_transcripts).answered_at
    if recorded > course.narrated_until:
        answered_at = recorded
    since_then = takewhile(lambda turn: turn.outcome is not Outcome.ANSWERED, reversed(turns))
    ended = [turn for turn in since_then if turn.outcome is not Outcome.STOPPED][::-1]
    failed = [turn for turn in (*ended, *course.waiting) if turn.time >= answered_at]
    file = context.stored(TURNS_FORMAT)
    if failed:
        file.value.failed_at, file.value.failure = failed[-1].time, failed[-1].outcome
    yield from _count(file.value, turns, context.now)
    file.save()
    yield LAST_ANSWER(answered_at or recorded or None)
    yield IN_A_ROW(len(failed) if turns or failed else None)
    if len(failed) >= _ENOUGH:
        yield TURNS_FAILING(
            reason=file.value.failure, since=failed[_ENOUGH - 1].time, diagnosis=diagnose_turn(context, failed[-1].time)
        )
    elif not answered_at and recorded < file.value.failed_at:
        yield KeepFiring(TURNS_FAILING(reason=file.value.failure))


def _as_they_ended(context: Context, turns: Sequence[Turn]) -> Sequence[Turn]:
    config = context.config
    is_proxy = config.text("gateway.proxy_url") or context.env.get("GATEWAY_PROXY_URL")
    if is_proxy or config.text("model.openai_runtime").lower() == "codex_app_server":
        return [turn._replace(outcome=Outcome.ANSWERED) if turn.unlogged else turn for turn in turns]
    return turns


def _count(counted: _Counted, turns: Sequence[Turn], now: float) -> Iterator[Sample]:
    since = min(counted.turns.until, now)
    fresh = list(takewhile(lambda turn: turn.time >= since, reversed(turns)))[::-1]
    seconds = {turn.time: turn.seconds for turn in fresh}
    for time, _ in counted.turns.add(((turn.time, f"{turn.platform} {turn.outcome}") for turn in fresh), now):
        if (took := seconds[time]) is not None:
            bound = str(_BOUNDS[bisect_left(_BOUNDS, took)])
            counted.durations[bound] = counted.durations.get(bound, 0) + 1
            counted.seconds = round(counted.seconds + took, 3)
    # Every outcome from the first turn on, or Prometheus would miss the first failure's increase.
    for platform in sorted({key.partition(" ")[0] for key in counted.turns.counts}):
        for outcome in Outcome:
            yield TURNS(counted.turns.counts.get(f"{platform} {outcome}", 0), platform=platform, outcome=outcome)
    if counted.durations:
        counts = accumulate(counted.durations.get(str(bound), 0) for bound in _BOUNDS)
        yield DURATION(Distribution(tuple(zip(_BOUNDS, counts, strict=True)), counted.seconds))
