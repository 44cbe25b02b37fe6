"""Where the time of answered turns went, and whether they take much longer than they usually do here."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice

import msgspec

from exporter.base.clock import DAY, MINUTE
from exporter.base.store import Format
from exporter.hermes.tally import Tally
from exporter.model.metrics import counter, gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.turns.issues import IN_THE_MODEL, TURNS_SLOW, WAITING
from exporter.sources.turns.ledger import ChatLedger
from exporter.sources.turns.patterns import QUESTION, TurnEnd
from exporter.sources.turns.records import ChatTurn

_PARTS = ("model", "tools", "waiting")
_DAYS_KEPT, _FEWEST_DAYS = 14, 3
_TURNS, _TIMES_THE_USUAL = 5, 5
_STEPS_TO_DOUBLE = 8

TIMED = counter("timed_turns_total", "Answered chat turns whose time is in `hermes_turn_seconds_total`.", "platform")
SECONDS = counter(
    "turn_seconds_total",
    "The time from a message to its answer, by where it went: model, tools or waiting (all the rest).",
    *("platform", "part"),
)
USUAL = gauge("turn_usual_seconds", "The median answered turn of the 14 days before today, once 3 have one.")
LATELY = gauge("turn_recent_seconds", "The median of the last five answered turns.", detail=True)


class _Times(msgspec.Struct):
    turns: Tally = msgspec.field(default_factory=Tally)
    seconds: dict[str, float] = {}
    """By platform and part."""
    days: dict[int, dict[int, int]] = {}
    """For each day since 1970, how many turns took about 2 ** (step / 8) seconds."""


TIMES_FORMAT = Format("turn-times", 1, _Times)


def read_pace(context: Context, ledger: ChatLedger, settled: Sequence[ChatTurn]) -> Iterator[Finding]:
    file, today = context.stored(TIMES_FORMAT), int(context.now // DAY)
    times = file.value
    _add(times, [turn for turn in settled if _is_timed(turn)], context.now)
    times.days = {day: steps for day, steps in times.days.items() if today - day <= _DAYS_KEPT}
    file.save()
    for platform in sorted({*times.turns.counts, *ledger.heard}):
        yield TIMED(times.turns.counts.get(platform, 0), platform=platform)
        yield from (
            SECONDS(times.seconds.get(f"{platform} {part}", 0), platform=platform, part=part) for part in _PARTS
        )

    usual = _median([steps for day, steps in times.days.items() if day < today])
    yield USUAL(usual)
    last = list(islice(filter(_is_timed, reversed(ledger.recent)), _TURNS))
    if len(last) < _TURNS:
        return
    took = sorted(map(_took, last))
    yield LATELY(round(took[_TURNS // 2], 3))
    if usual and took[0] > max(MINUTE, _TIMES_THE_USUAL * usual) and context.now - last[0].ended_at < DAY:
        part, tool = _largest_part(last)
        yield TURNS_SLOW(name=tool, reason=part, since=last[0].ended_at)


def _is_timed(turn: ChatTurn) -> bool:
    return turn.is_routed and turn.counts_as is TurnEnd.ANSWERED


def _took(turn: ChatTurn) -> float:
    """Without the time that the owner took over a question."""
    return turn.ended_at - turn.heard_at - turn.tool_seconds.get(QUESTION, 0)


def _tools(turn: ChatTurn) -> Mapping[str, float]:
    return {tool: seconds for tool, seconds in turn.tool_seconds.items() if tool != QUESTION}


def _add(times: _Times, turns: Sequence[ChatTurn], now: float) -> None:
    events = [(turn.ended_at, turn.chat.platform) for turn in turns]
    by_event = dict(zip(events, turns, strict=True))
    for time, platform in times.turns.add(events, now):
        turn = by_event[time, platform]
        model, tools = turn.model_seconds, sum(_tools(turn).values())
        for part, seconds in zip(_PARTS, (model, tools, max(0, time - turn.heard_at - model - tools)), strict=True):
            times.seconds[f"{platform} {part}"] = round(times.seconds.get(f"{platform} {part}", 0) + seconds, 3)
        steps = times.days.setdefault(int(time // DAY), {})
        step = round(_STEPS_TO_DOUBLE * math.log2(max(1, _took(turn))))
        steps[step] = steps.get(step, 0) + 1


def _median(days: Sequence[Mapping[int, int]]) -> float | None:
    if len(days) < _FEWEST_DAYS:
        return None
    turns: Counter[int] = sum(map(Counter, days), Counter())
    steps = sorted(turns)
    so_far = accumulate(turns[step] for step in steps)
    middle = next(step for step, count in zip(steps, so_far, strict=True) if 2 * count >= turns.total())
    return round(math.pow(2, middle / _STEPS_TO_DOUBLE), 1)


def _largest_part(turns: Sequence[ChatTurn]) -> tuple[str, str]:
    tools: defaultdict[str, float] = defaultdict(float)
    for turn in turns:
        for tool, seconds in _tools(turn).items():
            tools[tool] += seconds
    model, in_tools = sum(turn.model_seconds for turn in turns), sum(tools.values())
    waiting = sum(map(_took, turns)) - model - in_tools
    if in_tools > max(model, waiting):
        return "in that tool", max(tools, key=tools.__getitem__)
    return IN_THE_MODEL if model >= waiting else WAITING, ""
