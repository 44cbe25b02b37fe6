"""Each messaging platform's connection."""

from collections.abc import Iterator

import msgspec

from exporter.base.store import Format
from exporter.model.metrics import gauge
from exporter.probes.gateway import GatewaySettings
from exporter.probes.gateway.liveness import Gateway
from exporter.probes.gateway.platforms import absent_platforms
from exporter.sdk.source import Context, Finding, KeepFiring, Pending, Unchecked
from exporter.sources.gateway.issues import PLATFORM_DOWN, PLATFORM_MISSING

PLATFORM_UP = gauge("platform_up", "1 while the platform is connected and its gateway is up.", "platform")
PLATFORM_INFO = gauge(
    "platform_info", "The platform's state in Hermes' own word, or `missing`.", "platform", "state", detail=True
)


class _Outages(msgspec.Struct):
    """Hermes stamps an entry anew at every retry, so when an outage began has to be remembered."""

    since: dict[str, float] = {}


OUTAGES_FORMAT = Format("platform-outages", 1, _Outages)


def read_platforms(context: Context, gateway: Gateway) -> Iterator[Finding]:
    platforms, absent = gateway.platforms, context.shared(absent_platforms)
    states = dict.fromkeys(sorted(absent), "missing") | {platform.name: platform.state for platform in platforms}
    for name, state in states.items():
        yield PLATFORM_UP(gateway.up and state == "connected", platform=name)
        yield PLATFORM_INFO(1 if gateway.up else None, platform=name, state=state)
    stored = context.stored(OUTAGES_FORMAT)
    earlier = stored.value.since
    # A restart mends nothing until the platform has connected again.
    grace = context.settings.of(GatewaySettings).platform_grace
    young = context.now - (gateway.started_at or context.now) < grace
    if not gateway.up or (young and (gateway.own_state is None or gateway.own_state.phase == "starting")):
        yield from map(Unchecked, {*earlier, *states})
        yield from [Pending()] if gateway.up else ()
        return
    none_left = "connected" not in states.values()
    for name in absent:
        missing = PLATFORM_MISSING(name, name=name, critical=none_left)
        yield from (KeepFiring(missing), Pending()) if young else (missing,)
        yield KeepFiring(PLATFORM_DOWN(name, name=name, reason="missing", critical=none_left))
    down = [platform for platform in platforms if platform.state != "connected"]
    since = {name: time for name, time in earlier.items() if name in absent}
    for platform in down:
        name, fatal = platform.name, platform.state == "fatal"
        since[name] = min(filter(None, (earlier.get(name), platform.retrying_since, platform.updated_at, context.now)))
        if fatal or context.now - since[name] >= grace:
            reason = (platform.error_code or platform.state).removeprefix(f"{name}_").replace("_", " ")
            yield PLATFORM_DOWN(name, name=name, reason=reason, since=since[name], critical=fatal or none_left)
        else:
            yield Pending()
            yield KeepFiring(PLATFORM_MISSING(name, name=name, critical=none_left))  # it is back once it has connected
    if since != earlier:
        stored.value = _Outages(since)
        stored.save()
