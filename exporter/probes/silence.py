"""How long nothing has come in on a platform, and how long that usually lasts."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import sub

import msgspec

from exporter.base.clock import DAY
from exporter.base.store import Format
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context

NOT_FOR_CHAT = frozenset({"a2a", "api_server", "homeassistant", "local", "msgraph_webhook", "relay", "webhook"})
"""Programs write to these, or they carry chats under other names."""
NEVER = "never heard"
NEVER_AFTER = DAY


class _Connected(msgspec.Struct):
    """Hermes stamps a platform anew at every start, so when it first connected has to be remembered."""

    since: dict[str, float] = {}


CONNECTED_FORMAT = Format("platforms-connected", 1, _Connected)


def connected_since(context: Context) -> dict[str, float]:
    """Of the platforms that the gateway still has. Use `context.shared`."""
    stored, gateway = context.stored(CONNECTED_FORMAT), known_gateway(context)
    if gateway and gateway.up and gateway.platforms:
        earlier, now = stored.value.since, context.now
        stored.value = _Connected(
            {
                each.name: min(earlier.get(each.name) or each.updated_at or now, now)
                for each in gateway.platforms
                if each.state == "connected" or each.name in earlier
            }
        )
        stored.save()
    return stored.value.since


def longest_gap(times: Sequence[float], since: float) -> float:
    """A gap that began earlier counts from `since`. The silence that lasts now is no gap."""
    start = bisect_left(times, since)
    edges = (since, *times[start:]) if start else times
    longest: float = max(map(sub, edges[1:], edges), default=0)
    return longest
