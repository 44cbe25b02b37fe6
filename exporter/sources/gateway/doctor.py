"""Whether anything would restart the gateway."""

from collections.abc import Iterator

from exporter.probes.gateway.liveness import own_gateway
from exporter.sdk.checkup import Checkup, Level
from exporter.sdk.source import Context

_SUPERVISOR_MARKS = {
    "INVOCATION_ID": "systemd",
    "XPC_SERVICE_NAME": "launchd",
    "HERMES_S6_SUPERVISED_CHILD": "s6",
    "SUPERVISOR_ENABLED": "supervisord",
    "HERMES_GATEWAY_EXTERNAL_SUPERVISOR": "a supervisor of your own",
}
_UNSET = ("", "0", "false", "no", "off")  # a macOS shell has XPC_SERVICE_NAME=0


def examine(context: Context) -> Iterator[Checkup]:
    gateway = context.shared(own_gateway)
    environment = context.processes.environment(gateway.process.pid) if gateway and gateway.process else None
    marks = [
        name for mark, name in _SUPERVISOR_MARKS.items() if (environment or {}).get(mark, "").lower() not in _UNSET
    ]
    if marks:
        yield Checkup(Level.PASSED, "Gateway", f"runs under {marks[0]}")
    elif environment is not None:
        advice = "run `hermes gateway install`, unless a container's restart policy covers it"
        yield Checkup(Level.WARNING, "Gateway", f"no service manager would restart it; {advice}")
    elif context.profile.is_root or (gateway and gateway.up):
        yield Checkup(Level.UNCHECKED, "Gateway", "no process of it is visible, so neither is what would restart it")
