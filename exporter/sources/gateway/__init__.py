"""The gateway: whether it is up, how its process is doing, and its platforms."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.base.files import MAX_TEXT_BYTES, stat_file
from exporter.hermes.logpattern import FOREIGN, Phrase
from exporter.hermes.process_table import Usage
from exporter.model.metrics import Measure, counter, gauge
from exporter.model.verdicts import SourceState
from exporter.probes.gateway import GatewaySettings
from exporter.probes.gateway.chat_turns import chat_turns
from exporter.probes.gateway.files import HEARTBEAT_FILE, parse_starts
from exporter.probes.gateway.liveness import (
    AT_REST,
    NOT_RESTARTED,
    Gateway,
    is_borrowed,
    is_parked,
    serving_gateway,
    unserved_profiles,
)
from exporter.probes.gateway.patterns import OF_A_PLATFORM
from exporter.probes.gateway.platforms import LEFT_OUT, absent_platforms
from exporter.probes.gateway.start import START_TROUBLE, planned_exits
from exporter.sdk.source import (
    Context,
    Finding,
    KeepFiring,
    PartlyRead,
    Pending,
    Section,
    Source,
    Store,
    Symptoms,
    unknown_part,
)
from exporter.sources.gateway import issues
from exporter.sources.gateway.platforms import PLATFORM_UP, read_platforms

_LOOP_STARTS, _LOOP_WINDOW = 5, 10 * MINUTE
_RESTART_TAKES = 90.0
_DESCRIPTORS_LOW = 0.85

UP = gauge("gateway_up", "1 while the gateway that serves the profile is up; no sample while it is at rest.")
INFO = gauge(
    "gateway_info",
    "A live gateway's phase, and what shows that it lives: its process, its heartbeat, or the root's gateway. "
    "One that left for want of work has the phase at_rest.",
    *("phase", "evidence"),
)
START_TIME = gauge("gateway_start_time_seconds", "When the gateway started.")
HEARTBEAT = gauge("gateway_heartbeat_timestamp_seconds", "When the gateway's event loop last showed life.")
ACTIVE_AGENTS = gauge("gateway_active_agents", "Chat turns under way.")
MEMORY = gauge("gateway_resident_memory_bytes", "Resident memory of the gateway's process.")
CPU = counter("gateway_cpu_seconds_total", "CPU time of the gateway's process.")
OPEN_FDS = gauge("gateway_open_fds", "File descriptors that the gateway has open.")
MAX_FDS = gauge("gateway_max_fds", "The gateway's limit on file descriptors.")
RECENT_STARTS = gauge("gateway_recent_starts", "Starts of the gateway in the last 10 minutes.")


def read(context: Context) -> Iterator[Finding]:
    yield from _halt(context)
    gateway = serving_gateway(context)
    unserved = {} if gateway or is_parked(context) else unserved_profiles(context)
    if gateway or is_parked(context) or context.profile.name in unserved:
        yield Store("gateway_state.json", retired=gateway is None or bool(gateway.guest))
    if (name := context.profile.name) in unserved:
        yield issues.PROFILE_PARKED(name, name=name, reason="its state.db cannot be opened" if unserved[name] else "")
        return
    if gateway is None:
        own = "parked" if is_parked(context) else "no gateway of its own"
        yield PartlyRead(SourceState.UNSUPPORTED, "no gateway has run" if context.profile.is_root else own)
        return
    if gateway.ended == AT_REST:
        yield INFO(1, phase="at_rest", evidence="root" if gateway.guest else "")
        # It rests only with no platform, so one that it was found to lack is not back.
        absent = context.shared(absent_platforms)
        yield from (KeepFiring(issues.PLATFORM_MISSING(name, name=name, critical=True)) for name in absent)
        return
    yield UP(gateway.up)
    yield from read_platforms(context, gateway)
    if is_borrowed(context, gateway):
        yield INFO(1 if gateway.up else None, phase="running", evidence="root")
        return
    yield from _restarts(context.of(context.home.root) if gateway.guest else context)
    if gateway.up:
        yield from _process(context, gateway)
        yield from _heartbeat(context, gateway)
    else:
        yield from _down(context, gateway)


def _halt(context: Context) -> Iterator[Finding]:
    for folder in (context.path,) if context.is_root_watched else (context.path, context.home.root.path):
        if estop := stat_file(folder / "ESTOP"):
            yield issues.DISPATCH_HALTED(since=estop.st_mtime)


def _restarts(context: Context) -> Iterator[Finding]:
    starts = context.files.parse(context.path / "gateway-starts.log", parse_starts, MAX_TEXT_BYTES)
    if starts is None:
        return
    recent = [start for start in starts if abs(context.now - start) <= _LOOP_WINDOW]
    yield RECENT_STARTS(len(recent))
    if len(recent) >= _LOOP_STARTS:
        # Each of these exits was followed by one of the recent starts.
        after = max((start for start in starts if start < min(recent)), default=0)
        exits = planned_exits(context.path)
        if len(recent) - sum(after < time < max(recent) for time in exits) >= _LOOP_STARTS:
            yield issues.GATEWAY_RESTART_LOOP(since=min(recent))


def _down(context: Context, gateway: Gateway) -> Iterator[Finding]:
    signs = (gateway.beat_at, gateway.state.updated_at if gateway.state else None)
    down = issues.GATEWAY_DOWN(reason=gateway.ended or "", since=max(filter(None, signs), default=None))
    if gateway.ended == NOT_RESTARTED and abs(context.now - (down.since or 0)) < _RESTART_TAKES:
        yield from (PartlyRead(SourceState.UNKNOWN, "restarting"), KeepFiring(down))
    else:
        yield down


def _process(context: Context, gateway: Gateway) -> Iterator[Finding]:
    state = gateway.own_state
    phase = state.phase if state else "starting"
    yield INFO(1, phase=phase, evidence="process" if gateway.process else "heartbeat")
    if phase != "running":
        yield Pending()
    if state and phase != "starting" and not state.saves_sessions:
        yield PartlyRead(SourceState.UNKNOWN, "it cannot open state.db")
    yield START_TIME(gateway.started_at)
    yield ACTIVE_AGENTS(chat_turns(context, gateway))
    usage = context.processes.usage(gateway.process.pid) if gateway.process else Usage()
    yield MEMORY(usage.resident_bytes or (gateway.heartbeat.resident_bytes if gateway.heartbeat else None))
    yield CPU(usage.cpu_seconds)
    yield OPEN_FDS(usage.descriptors)
    yield MAX_FDS(usage.descriptor_limit)
    if usage.descriptors and usage.descriptor_limit and usage.descriptors >= _DESCRIPTORS_LOW * usage.descriptor_limit:
        yield issues.GATEWAY_DESCRIPTORS_LOW()


def _heartbeat(context: Context, gateway: Gateway) -> Iterator[Finding]:
    beat_at = gateway.beat_at
    yield HEARTBEAT(beat_at)
    limit = context.settings.of(GatewaySettings).frozen_after
    if context.now - (gateway.started_at or context.now) <= limit:
        return
    if gateway.state is None:
        yield from unknown_part("gateway_state.json is missing")
    if gateway.process is None:
        return
    if beat_at is None and stat_file(context.path / HEARTBEAT_FILE) is None:
        yield from (PartlyRead(SourceState.UNKNOWN, "heartbeat is missing"), KeepFiring(issues.GATEWAY_FROZEN()))
    elif beat_at is None or context.now - beat_at > limit:
        yield issues.GATEWAY_FROZEN(since=beat_at)
    elif beat_at > context.now + limit:
        yield from (PartlyRead(SourceState.UNKNOWN, "heartbeat is in the future"), KeepFiring(issues.GATEWAY_FROZEN()))


_MEASURES = (
    Measure("gateway_up", UP, is_kept=False),
    Measure("gateway_evidence", INFO, is_kept=False),
    Measure("platform_up", PLATFORM_UP, is_kept=False),
    Measure("gateway_start", START_TIME, is_kept=False),
    Measure("gateway_memory", MEMORY),
)
SOURCE = Source(
    "gateway",
    read,
    title="Gateway",
    rank=10,
    section=Section.CHAT,
    watches=(LEFT_OUT, START_TROUBLE),
    measures=_MEASURES,
    symptoms={
        (issues.PLATFORM_DOWN, issues.PLATFORM_MISSING): OF_A_PLATFORM,
        (issues.GATEWAY_DESCRIPTORS_LOW,): Symptoms(
            exceptions=r"OSError|sqlite3\.OperationalError", texts=(Phrase("Too many open files", FOREIGN),)
        ),
    },
)
