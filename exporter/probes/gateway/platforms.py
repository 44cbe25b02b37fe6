"""Which platforms a profile's gateway is meant to serve, whether or not they are connected now."""

from exporter.probes.gateway.liveness import is_parked, known_gateway
from exporter.sdk.source import Context


def chat_platforms(context: Context) -> frozenset[str] | None:
    """`None` when no gateway has left a record of them."""
    gateway = known_gateway(context)
    if gateway is None or gateway.state is None:
        return frozenset() if is_parked(context) else None
    # Until a new process has tried its platforms, those of the last one stand: a restart must resolve nothing.
    settled = gateway.up and gateway.own_state is not None and gateway.own_state.phase != "starting"
    entries = gateway.platforms if settled else gateway.state.platforms
    return frozenset(entry.name for entry in entries if entry.guest == gateway.guest and entry.state != "disabled")
