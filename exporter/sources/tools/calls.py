"""Every call of every tool, whatever its name: how many fail, and whether a tool has stopped working."""

import zlib
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from exporter.base.clock import CLOCK_SLACK, DAY, HOUR, MINUTE
from exporter.base.store import Format
from exporter.hermes.logpattern import needles
from exporter.hermes.logtail import AGENT_LOG, LogRecord, Watch
from exporter.hermes.tally import Tally
from exporter.model.metrics import counter, gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.tools.issues import TOOL_FAILING
from exporter.sources.tools.patterns import calls as patterns

_IN_A_ROW, _TURNS = 6, 3
_STANDS_FOR = 3 * DAY  # a tool that nobody calls any more may have been removed
_MOST_TOOLS = 200

RESULTS = counter(
    "tool_results_total",
    "Logged tool calls: ok; refused, as when a command exits non-zero; or failed, by the tool's own fault.",
    "tool",
    "outcome",
)
SECONDS = counter("tool_seconds_total", "How long the logged tool calls took.", "tool")
STREAK = gauge("tool_failure_streak", "Calls that failed in a row by the tool's own fault.", "tool", detail=True)


class _Says(Enum):
    TURN = auto()
    OK = auto()
    REFUSED = auto()
    """The tool worked, and the world said no."""
    NOT_RUN = auto()
    FAILED = auto()


_OUTCOMES = {_Says.OK: "ok", _Says.REFUSED: "refused", _Says.NOT_RUN: "refused", _Says.FAILED: "failed"}


class _ToolEvent(NamedTuple):
    time: float
    says: _Says
    session: int
    """A checksum, since a session's id can hold a chat's."""
    tool: str = ""
    seconds: float = 0


def _parse(record: LogRecord) -> _ToolEvent | None:
    if turn := patterns.TURN.match(record.text):
        return _ToolEvent(record.time, _Says.TURN, _checksum(turn["session"]))
    if call := patterns.COMPLETED.match(record.text):
        says = _Says.OK
    elif call := patterns.RETURNED_ERROR.match(record.text):
        says = _whose_fault(record.text.partition("s): ")[2])
    else:
        return None
    return _ToolEvent(record.time, says, _checksum(record.session), call["tool"], float(call["seconds"]))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _whose_fault(result: str) -> _Says:
    if patterns.HAS_RESULT.match(result):
        return _Says.REFUSED
    if patterns.NOT_RUN.search(result):
        return _Says.NOT_RUN
    return _Says.REFUSED if patterns.THE_WORLDS.search(result) else _Says.FAILED


CALLS = Watch(needles((patterns.TURN, patterns.COMPLETED, patterns.RETURNED_ERROR)), _parse, AGENT_LOG, keep=20_000)


class _ToolRecord(msgspec.Struct):
    outcomes: dict[str, int] = {}
    seconds: float = 0
    streak: int = 0
    since: float = 0
    turns: list[int] = []
    """Checksums of the last few turns that the streak has calls in."""
    failed_at: list[float] = []


class _ToolRecords(msgspec.Struct):
    read: Tally = msgspec.field(default_factory=Tally)
    by_tool: dict[str, _ToolRecord] = {}


CALLS_FORMAT = Format("tool-calls", 1, _ToolRecords)


class _Place:
    """How far the log was read: by the record while we run, and by its time after a restart of ours."""

    last: _ToolEvent | None = None

    def count_new(self, events: Sequence[_ToolEvent], read: Tally, now: float) -> int:
        later = len(read.add(((event.time, "") for event in events), now))
        after = next((count for count, event in enumerate(reversed(events)) if event is self.last), later)
        self.last = events[-1] if events else None
        return after


def read_calls(context: Context) -> Iterator[Finding]:
    log, stored = context.log(CALLS), context.stored(CALLS_FORMAT)
    logs_success = context.config.text("logging.level", "INFO").upper() in ("INFO", "DEBUG")

    def catch_up() -> None:
        events = [event for event in log.recent if event.time <= context.now + CLOCK_SLACK]
        _add(stored.value, events, context.memory(_Place).count_new(events, stored.value.read, context.now))
        stored.save()

    is_ahead = bool(log.recent) and log.recent[-1].time > context.now + CLOCK_SLACK
    context.files.remember((context.path, CALLS), (log.total, is_ahead), catch_up)
    for tool, own in stored.value.by_tool.items():
        if logs_success:
            yield from (
                RESULTS(own.outcomes.get(word, 0), tool=tool, outcome=word) for word in ("ok", "refused", "failed")
            )
            yield SECONDS(round(own.seconds, 2), tool=tool)
            yield STREAK(own.streak or None, tool=tool)
        if own.streak >= _IN_A_ROW and len(own.turns) >= _TURNS:
            # Where no success is logged, only haste tells a streak from the failures of a month.
            age, longest = (
                (context.now - own.failed_at[-1], _STANDS_FOR)
                if logs_success
                else (context.now - own.failed_at[0], HOUR)
            )
            if age < longest:
                yield TOOL_FAILING(tool, name=tool, since=own.since if logs_success else own.failed_at[0])


def _add(records: _ToolRecords, events: Sequence[_ToolEvent], new: int) -> None:
    began = {event.session: event.time for event in events[: len(events) - new] if event.says is _Says.TURN}
    for event in events[len(events) - new :]:
        if event.says is _Says.TURN:
            began[event.session] = event.time
        elif event.tool in records.by_tool or len(records.by_tool) < _MOST_TOOLS:
            own = records.by_tool.setdefault(event.tool, _ToolRecord())
            own.outcomes[_OUTCOMES[event.says]] = own.outcomes.get(_OUTCOMES[event.says], 0) + 1
            own.seconds += event.seconds
            if event.says is _Says.FAILED:
                # Without the line that begins a turn, a minute stands for one.
                turn = _checksum(f"{event.session} {began.get(event.session, event.time // MINUTE)}")
                own.streak, own.since = own.streak + 1, own.since or event.time
                own.turns = [*dict.fromkeys((*own.turns, turn))][-_TURNS:]
                own.failed_at = [*own.failed_at, event.time][-_IN_A_ROW:]
            elif event.says is not _Says.NOT_RUN:
                records.by_tool[event.tool] = _ToolRecord(own.outcomes, own.seconds)
