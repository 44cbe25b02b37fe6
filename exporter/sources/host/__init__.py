"""Whether the machine will hold: its memory, and the processes that the gateway leaves running."""

from collections.abc import Iterator

from exporter.base.clock import MINUTE
from exporter.base.errors import Unsupported
from exporter.hermes.memory_room import Room
from exporter.model.metrics import Measure, gauge
from exporter.probes.gateway.liveness import Gateway, is_borrowed, known_gateway
from exporter.sdk.profiles import is_main_profile
from exporter.sdk.source import Context, Finding, Source, Symptoms
from exporter.sources.host.issues import GATEWAY_CHILDREN_MANY, HOST_MEMORY_LOW

_MEMORY_LOW = 0.05
_MANY_CHILDREN, _OLD_CHILD = 30, 10 * MINUTE
_FRESH_BEAT = 90.0
_MEASURE_EVERY, _WALK_EVERY = 10.0, MINUTE

MEMORY_TOTAL = gauge(
    "host_memory_total_bytes", "The machine's memory, or the gateway's cgroup limit if that is tighter."
)
MEMORY_AVAILABLE = gauge("host_memory_available_bytes", "Memory that is still available, cache included.")
CHILDREN = gauge("gateway_children", "Processes that descend from the gateway.")
OLD_CHILDREN = gauge("gateway_old_children", "The gateway's descendants that are older than 10 minutes.")
CHILDREN_MEMORY = gauge("gateway_children_resident_memory_bytes", "Resident memory of the gateway's descendants.")


def read(context: Context) -> Iterator[Finding]:
    gateway = known_gateway(context)
    own = gateway if gateway and gateway.up and not is_borrowed(context, gateway) else None
    room = min(filter(None, _rooms(context, own)), key=lambda each: each.share, default=None)
    if room:
        yield from (MEMORY_TOTAL(room.total), MEMORY_AVAILABLE(room.available))
        if room.share < _MEMORY_LOW:
            yield HOST_MEMORY_LOW()
    if own and own.process:
        yield from _children(context, own.process.pid)
    elif room is None:
        raise Unsupported(
            "the machine cannot be seen from here" if is_main_profile(context) else "no gateway of its own"
        )


def _rooms(context: Context, gateway: Gateway | None) -> Iterator[Room | None]:
    tick, table = context.now // _MEASURE_EVERY, context.processes
    if is_main_profile(context):  # one machine is one issue, however many gateways it runs
        beat = gateway.heartbeat if gateway else None
        # The heartbeat comes first: it is from the gateway's machine, which need not be ours.
        told = beat.room if beat and context.now - beat.at < _FRESH_BEAT else None
        yield told or context.files.remember(Room, tick, table.machine_memory)
    if gateway and gateway.process:
        pid = gateway.process.pid
        yield context.files.remember((Room, pid), tick, lambda: table.cgroup_memory(pid))


def _children(context: Context, pid: int) -> Iterator[Finding]:
    walk = context.now // _WALK_EVERY
    children = context.files.remember((_children, pid), walk, lambda: context.processes.descendants(pid))
    if children is None:
        return
    old = sum(context.now - child.started_at > _OLD_CHILD for child in children)
    yield from (CHILDREN(len(children)), OLD_CHILDREN(old))
    yield CHILDREN_MEMORY(sum(child.resident_bytes for child in children))
    if old >= _MANY_CHILDREN:
        yield GATEWAY_CHILDREN_MANY()


SOURCE = Source(
    "host",
    read,
    title="RAM",
    rank=150,
    measures=(Measure("free_memory", MEMORY_AVAILABLE),),
    symptoms={(HOST_MEMORY_LOW,): Symptoms(exceptions="MemoryError")},
)
