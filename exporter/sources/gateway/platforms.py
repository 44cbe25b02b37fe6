"""Each messaging platform's connection."""

from collections.abc import Iterator

import msgspec

from exporter.base.store import Format
from exporter.model.issues import warning
from exporter.model.metrics import gauge
from exporter.probes.gateway.liveness import Gateway
from exporter.probes.gateway.settings import GatewaySettings
from exporter.sdk.source import Context, Finding, Keep

PLATFORM_UP = gauge("platform_up", "1 while the platform is connected and its gateway is up.", "platform")
PLATFORM_INFO = gauge("platform_info", "The platform's state in Hermes' own word.", "platform", "state")

PLATFORM_DOWN = warning(
    "gateway",
    "platform_down",
    "Not connected for `gateway.platform_grace`. Critical, and at once, when fatal; critical when no platform is left.",
    subject="platform",
    by_age=True,
)


class _Outages(msgspec.Struct):
    """Hermes stamps an entry anew at every retry, so when an outage began has to be remembered."""

    since: dict[str, float] = {}


OUTAGES_FORMAT = Format("platform-outages", 1, _Outages)


def read_platforms(context: Context, gateway: Gateway) -> Iterator[Finding]:
    platforms = gateway.platforms
    for platform in platforms:
        yield PLATFORM_UP(gateway.up and platform.state == "connected", platform=platform.name)
        yield PLATFORM_INFO(1 if gateway.up else None, platform=platform.name, state=platform.state)
    stored = context.stored(OUTAGES_FORMAT)
    earlier = stored.value.since
    # A restart mends nothing until the platform has connected again.
    grace = context.settings.of(GatewaySettings).platform_grace
    young = context.now - (gateway.started_at or context.now) < grace
    if not gateway.up or (young and gateway.own_state and gateway.own_state.phase == "starting"):
        yield from (Keep(name) for name in earlier)
        return
    down = [platform for platform in platforms if platform.state != "connected"]
    since = {
        platform.name: min(
            filter(None, (earlier.get(platform.name), platform.retrying_since, platform.updated_at, context.now))
        )
        for platform in down
    }
    stored.value = _Outages(since)
    stored.save()
    for platform in down:
        fatal = platform.state == "fatal"
        if fatal or context.now - since[platform.name] >= grace:
            yield PLATFORM_DOWN(
                platform.name,
                name=platform.name,
                reason=(platform.error_code or platform.state).removeprefix(f"{platform.name}_").replace("_", " "),
                since=since[platform.name],
                critical=fatal or len(down) == len(platforms),
            )
