"""Whether the gateway starts cards."""

from collections.abc import Iterator

from exporter.probes.gateway.liveness import own_gateway
from exporter.sdk.checkup import Checkup, Level
from exporter.sdk.source import Context

_SWITCH = "HERMES_KANBAN_DISPATCH_IN_GATEWAY"


def examine(context: Context) -> Iterator[Checkup]:
    gateway = context.shared(own_gateway)
    environment = context.processes.environment(gateway.process.pid) if gateway and gateway.process else None
    is_off = {**(environment or {}), **context.env}.get(_SWITCH, "").strip().lower() in ("0", "false", "no", "off")
    if (gateway or context.profile.is_root) and (is_off or not context.config.flag("kanban.dispatch_in_gateway", True)):
        fix = f"unset {_SWITCH}" if is_off else "set `kanban.dispatch_in_gateway: true` in Hermes' config.yaml"
        yield Checkup(Level.WARNING, "Kanban", f"dispatch is off in this gateway; unless another does it, {fix}")
