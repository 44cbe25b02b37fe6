"""The files in which a gateway tells of itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from exporter.base.errors import Unknown
from exporter.base.files import decode_utf8
from exporter.hermes.fields import Fields, to_time
from exporter.hermes.memory_room import Room
from exporter.hermes.process_table import is_same_start

HEARTBEAT_FILE = "state/gateway.heartbeat"
_WORD = re.compile(r"[a-z][a-z0-9_]{0,39}")


@dataclass(frozen=True)
class Identity:
    pid: int
    start_ticks: int | None
    program: str | None

    def matches(self, pid: int, start_ticks: int | None) -> bool:
        return pid == self.pid and is_same_start(self.start_ticks, start_ticks)


@dataclass(frozen=True)
class PlatformEntry:
    guest: str
    """The named profile that it belongs to, in a gateway that serves several; else empty."""
    name: str
    state: str
    error_code: str | None
    updated_at: float | None
    retrying_since: float | None
    writer_pid: int | None
    writer_ticks: int | None


@dataclass(frozen=True)
class StateFile:
    identity: Identity
    phase: str
    updated_at: float | None
    active_agents: int | None
    platforms: tuple[PlatformEntry, ...]
    served_profiles: tuple[str, ...]
    code_version: str | None
    saves_sessions: bool
    restart_requested: bool
    left_idle: bool
    """A terminal had started it, and it left for want of work. The next terminal starts another."""
    parked_profiles: Mapping[str, bool]
    """Those that it could not serve, and whether that was for their database."""


@dataclass(frozen=True)
class Heartbeat:
    pid: int
    at: float
    started_at: float | None
    booted_at: float | None
    resident_bytes: float | None
    room: Room | None
    """The memory of its machine."""


def parse_pid_file(data: bytes) -> Identity:
    return _identity(Fields.from_json(data, "gateway.pid"))


def parse_state_file(data: bytes) -> StateFile:
    state = Fields.from_json(data, "gateway_state.json")
    if state.raw("platforms") is None:
        raise state.bad("platforms")
    platforms, parked = state.child("platforms"), state.child("parked_profiles")
    return StateFile(
        _identity(state),
        _word(state.text("gateway_state")) or "unknown",
        state.time("updated_at"),
        state.integer("active_agents"),
        tuple(_platform(name, platforms.child(name)) for name in platforms.names()),
        tuple(name for name in state.items("served_profiles") if isinstance(name, str)),
        state.text("code_version"),
        state.child("session_store").text("status") not in ("unavailable", "retrying"),
        state.raw("restart_requested") is True,
        str(state.raw("exit_reason")).startswith("auto-started gateway idle"),
        {name: str(parked.raw(name)).startswith("session store unusable") for name in parked.names()},
    )


def parse_heartbeat(data: bytes) -> Heartbeat:
    beat = Fields.from_json(data, "gateway.heartbeat")
    pid, at, monotonic = beat.integer("pid"), beat.time("updated_at"), beat.number("monotonic")
    if pid is None or at is None:
        raise beat.bad("pid or time")
    sizes = (beat.child("mem").integer(f"{name}_kib") for name in ("rss", "mem_total", "mem_available"))
    resident, total, available = (kibibytes and kibibytes * 1024 for kibibytes in sizes)
    room = Room(total, available) if total and available is not None else None
    return Heartbeat(pid, at, beat.time("start_time"), monotonic and at - monotonic, resident, room)


def parse_starts(data: bytes) -> tuple[float, ...]:
    lines = decode_utf8(data, "gateway-starts.log").split()
    starts = tuple(filter(None, map(to_time, lines)))
    if lines and not starts:
        raise Unknown("gateway-starts.log holds no times")
    return starts


def _identity(fields: Fields) -> Identity:
    pid = fields.integer("pid")
    if pid is None or pid <= 0:
        raise fields.bad("pid")
    program = next(iter(fields.items("argv")), None)
    return Identity(pid, fields.integer("start_time"), program if isinstance(program, str) else None)


def _platform(key: str, fields: Fields) -> PlatformEntry:
    guest, _, name = key.rpartition(":")
    return PlatformEntry(
        guest,
        name,
        _word(fields.text("state")) or "unknown",
        _word(fields.text("error_code")),
        fields.time("updated_at"),
        fields.time("retrying_since"),
        fields.integer("writer_pid"),
        fields.integer("writer_start_time"),
    )


def _word(text: str | None) -> str | None:
    """Only what looks like a code may be shown: anything else could be error text."""
    return text if text and _WORD.fullmatch(text) else None
