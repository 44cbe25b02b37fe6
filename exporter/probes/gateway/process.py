"""Looking for the gateway's process, and knowing when not finding it means that it is dead."""

from dataclasses import dataclass, field

import msgspec

from exporter.base.store import Format
from exporter.hermes.process_table import Process, Trace
from exporter.probes.gateway.files import Heartbeat, Identity
from exporter.sdk.source import Context


class _Sighting(msgspec.Struct):
    pid: int = 0
    start_ticks: int | None = None
    seen: bool = False
    """That process was in our table once."""
    missed_at: float | None = None
    """When we first took its absence for its death."""
    hidden: bool = False
    """A gateway went on beating after that, so this table does not show them."""
    shares_pids: bool = False


SIGHTING_FORMAT = Format("gateway-sighting", 1, _Sighting)


@dataclass
class _Searches:
    """A search of the whole table is slow, so it is made once for each process."""

    outer_pids: dict[Identity, int | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Sight:
    process: Process | None
    dead: bool
    shares_pids: bool


def look_for(context: Context, identity: Identity, heartbeat: Heartbeat | None) -> Sight:
    """`heartbeat` is that process's own, if it wrote one."""
    stored = context.stored(SIGHTING_FORMAT)
    sighting = stored.value
    if (sighting.pid, sighting.start_ticks) != (identity.pid, identity.start_ticks):
        sighting = _Sighting(identity.pid, identity.start_ticks, False, None, sighting.hidden, sighting.shares_pids)
        stored.value = sighting
    process = find_process(context, identity)
    if process:
        sighting.seen, sighting.hidden, sighting.missed_at = True, False, None
        sighting.shares_pids = process.pid == identity.pid
    elif sighting.missed_at and heartbeat and heartbeat.at > sighting.missed_at + 1:
        sighting.seen, sighting.hidden, sighting.missed_at, sighting.shares_pids = False, True, None, False
    elif sighting.missed_at is None and not sighting.hidden:
        booted_at = heartbeat.booted_at if heartbeat else None
        trace = Trace(identity.pid, identity.start_ticks, identity.program, booted_at, context.path)
        if sighting.seen or context.processes.would_show(trace):
            sighting.missed_at = max(context.now, heartbeat.at if heartbeat else 0)
    stored.save()
    return Sight(process, sighting.missed_at is not None, sighting.shares_pids)


def find_process(context: Context, identity: Identity) -> Process | None:
    process = context.processes.find(identity.pid)
    if process and process.is_from(identity.start_ticks):
        return process
    if identity.start_ticks is None:
        return None
    outer_pids = context.memory(_Searches).outer_pids
    if identity not in outer_pids:
        if len(outer_pids) > 4:
            outer_pids.clear()
        contained = context.processes.find_contained(identity.pid, identity.start_ticks)
        outer_pids[identity] = contained.pid if contained else None
    outer_pid = outer_pids.get(identity)
    process = context.processes.find(outer_pid) if outer_pid else None
    return process if process and process.is_from(identity.start_ticks) else None
