"""What the agent is doing now: from the plugin where it runs, else from the gateway's files."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.model.metrics import Distribution, Measure, Sample, counter, gauge, histogram
from exporter.model.status import KNOWN_STATES, AgentState, Turn
from exporter.model.verdicts import SourceState
from exporter.plugin import record
from exporter.plugin.record import Series, Totals
from exporter.probes.gateway.liveness import known_gateway
from exporter.probes.plugin.files import plugin_folder, read_retired
from exporter.probes.plugin.reports import Life, Reports, plugin_reports
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, unknown_part
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.agent.issues import AGENT_TURN_HUNG, AGENT_WAITING
from exporter.sources.agent.present import profile_status

TURNS = counter("agent_turns_total", "Turns that ended: completed, failed, interrupted or lost.", "platform", "outcome")
TURN_DURATION = histogram("agent_turn_duration_seconds", "How long turns took.", "platform", "outcome")
MODEL_CALLS = counter(
    "agent_model_calls_total", "Attempts at a turn's model calls: ok or error.", "provider", "model", "outcome"
)
MODEL_CALL_DURATION = histogram(
    "agent_model_call_duration_seconds", "How long attempts at model calls took.", "provider", "model", "outcome"
)
TOOL_CALLS = counter("agent_tool_calls_total", "Tool calls: ok, error, blocked or cancelled.", "tool", "outcome")
TOOL_CALL_DURATION = histogram(
    "agent_tool_call_duration_seconds", "How long tool calls took, with any wait for approval.", "tool", "outcome"
)

_METRICS = {
    record.TURNS: (TURNS, TURN_DURATION),
    record.MODEL_CALLS: (MODEL_CALLS, MODEL_CALL_DURATION),
    record.TOOL_CALLS: (TOOL_CALLS, TOOL_CALL_DURATION),
}


def read_totals(context: Context, reports: Reports) -> tuple[Sample, ...]:
    """None while a file cannot be read: a lower sum would look like a reset."""
    if not reports.whole:
        return ()
    # After the process files, so that one which is cleared away meanwhile is counted exactly once.
    retired = read_retired(context)
    absorbed = retired.absorbed if retired else ()
    parts = (
        retired.totals if retired else (),
        *(f.totals for name, f in reports.files.items() if name not in absorbed),
    )
    return context.files.remember((context.profile.name, read_totals), parts, lambda: tuple(_samples(parts)))


def _samples(parts: Iterable[Iterable[Series]]) -> Iterator[Sample]:
    totals = Totals()
    for part in parts:
        totals.add(part)
    for series in totals.series:
        count, duration = _METRICS[series.kind]
        buckets = tuple(zip((*record.BOUNDS, math.inf), accumulate(series.counts), strict=True))
        yield Sample(count, series.labels, sum(series.counts))
        # Rounded, since the order of a sum changes its last digit, and the least fall is a reset to Prometheus.
        yield Sample(duration, series.labels, Distribution(buckets, round(series.seconds, 3)))


@source_settings("agent")
class AgentSettings:
    waiting_after: float = setting("10s", v.duration(), "How long a turn may wait for you before `agent_waiting`.")
    hung_after: float = setting("30m", v.duration(1), "How long a turn may go without progress.")


STATE = gauge("agent_state", "1 for the current one of offline, attention, busy, degraded and idle.", "state")
STATE_START = gauge("agent_state_start_timestamp_seconds", "When the current state began.")
PLUGIN_UP = gauge("agent_plugin_up", "1 while the plugin reports from the gateway; no sample if it is not installed.")
PLUGIN_ISOLATED = gauge("agent_plugin_isolated", "1 while Hermes runs the plugin in a process apart.", detail=True)
RUNNING_TURNS = gauge("agent_running_turns", "Turns under way, in every Hermes process.", "platform")
LAST_ERROR = gauge("agent_last_error_timestamp_seconds", "When a turn last failed or was lost, and why.", "kind")


def read(context: Context) -> Iterator[Finding]:
    status, reports = profile_status(context), plugin_reports(context)
    if status.problem:
        yield from unknown_part(status.problem)
    if status.state is not AgentState.UNKNOWN:
        yield from STATE.one_of(status.state, KNOWN_STATES)
        yield STATE_START(status.since)
    if stat_file(plugin_folder(context.path)) is None:
        return
    yield PLUGIN_UP(reports.gateway is not None and reports.gateway.life is Life.ALIVE)
    with suppress(Unknown):  # `config` tells of that
        yield PLUGIN_ISOLATED(context.config.text("plugins.isolation").lower() == "host" or None)
    if status.plugin and not status.problem:
        yield from _running_turns(context, reports)
    if status.last_error:
        yield LAST_ERROR(status.last_error.at, kind=status.last_error.kind)
    for turn in status.turns:
        yield from _judge(context, turn)
    try:
        yield from read_totals(context, reports)
    except Unknown as error:
        yield PartlyRead(SourceState.UNKNOWN, str(error))


def _running_turns(context: Context, reports: Reports) -> Iterator[Finding]:
    """Not from the status, in which names that are masked alike can no longer be told apart."""
    turns = (turn for report in reports.latest if report.life is Life.ALIVE for turn in report.file.turns)
    running, gateway = Counter(turn.platform for turn in turns if turn.outcome is None), known_gateway(context)
    for platform in sorted({*running, *(entry.name for entry in (gateway.platforms if gateway else ()))}):
        yield RUNNING_TURNS(running[platform], platform=platform)


def _judge(context: Context, turn: Turn) -> Iterator[Finding]:
    limits = context.settings.of(AgentSettings)
    if turn.waiting_since:
        if context.now - turn.waiting_since >= limits.waiting_after:
            yield AGENT_WAITING(
                turn.platform, name=turn.platform, reason=turn.waiting_for or "", since=turn.waiting_since
            )
    elif turn.progress_at and context.now - turn.progress_at >= limits.hung_after:
        yield AGENT_TURN_HUNG(
            turn.platform, name=turn.platform, reason=turn.tool or "model call", since=turn.progress_at
        )


SOURCE = Source(
    "agent",
    read,
    title="Agent",
    rank=240,
    section=Section.CHAT,
    measures=(Measure("agent_state", STATE, is_kept=False),),
)
