"""Looking for the gateway's process, and knowing when not finding it means that it is dead."""

from dataclasses import dataclass, field

import msgspec

from exporter.base.store import Format
from exporter.hermes.process_table import Process, Trace
from exporter.probes.gateway.files import Heartbeat, Identity
from exporter.sdk.source import Context


class _Observation(msgspec.Struct):
    pid: int = 0
    start_ticks: int | None = None
    seen: bool = False
    """That process was in our table once."""
    missed_at: float | None = None
    """When we first took its absence for its death."""
    hidden: bool = False
    """A gateway went on beating after that, so this table does not show them."""
    shares_pids: bool = False


OBSERVATION_FORMAT = Format("gateway-sighting", 1, _Observation)


@dataclass
class _Searches:
    """A search of the whole table is slow, so it is made once for each process."""

    outer_pids: dict[Identity, int | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Presence:
    process: Process | None
    dead: bool
    shares_pids: bool


def look_for(context: Context, identity: Identity, heartbeat: Heartbeat | None) -> Presence:
    """`heartbeat` is that process's own, if it wrote one."""
    stored = context.stored(OBSERVATION_FORMAT)
    observed = stored.value
    if (observed.pid, observed.start_ticks) != (identity.pid, identity.start_ticks):
        observed = _Observation(identity.pid, identity.start_ticks, False, None, observed.hidden, observed.shares_pids)
        stored.value = observed
    process = find_process(context, identity)
    if process:
        observed.seen, observed.hidden, observed.missed_at = True, False, None
        observed.shares_pids = process.pid == identity.pid
    elif observed.missed_at and heartbeat and heartbeat.at > observed.missed_at + 1:
        observed.seen, observed.hidden, observed.missed_at, observed.shares_pids = False, True, None, False
    elif observed.missed_at is None and not observed.hidden:
        booted_at = heartbeat.booted_at if heartbeat else None
        trace = Trace(identity.pid, identity.start_ticks, identity.program, booted_at, context.path)
        if observed.seen or context.processes.would_show(trace):
            observed.missed_at = max(context.now, heartbeat.at if heartbeat else 0)
    stored.save()
    return Presence(process, observed.missed_at is not None, observed.shares_pids)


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
