"""What the running gateway has said of each part. It is stored: much is said once, and logs rotate."""

from collections.abc import Sequence

import msgspec

from exporter.base.clock import CLOCK_SLACK, MINUTE
from exporter.base.store import Format
from exporter.probes.gateway.liveness import Gateway
from exporter.sdk.source import Context
from exporter.sources.tools.patterns.mcp import UNREACHABLE
from exporter.sources.tools.signs import GATEWAY, PLUGIN, UNLISTED_PLUGIN, WATCHES, Says, Sign

ATTEMPT_TAKES = 3 * MINUTE
"""At most, to connect to a server or to load everything at the start."""
_PLUGINS_TAKE = 10.0
_SAME_START_WITHIN = 2.0
_SAME_FAILURE_WITHIN = MINUTE  # the model tries again at once
_FAILURES_KEPT = 3


class Trail(msgspec.Struct, omit_defaults=True):
    worked_at: float = 0
    failures: list[float] = []
    """The last few since it worked."""
    off_at: float = 0
    reason: str = ""
    probed_at: float = 0
    reconnected_at: float = 0
    dropped_at: float = 0

    def add(self, sign: Sign) -> None:
        """Signs that were added before may come again."""
        time, says = sign.time, sign.says
        if says is Says.PROBING:
            self.probed_at = max(self.probed_at, time)
        elif says is Says.RECONNECTING:
            self.reconnected_at = max(self.reconnected_at, time)
        elif says is Says.DROPPED:
            self.dropped_at = max(self.dropped_at, time)
        elif time <= self.worked_at:
            return
        elif says is Says.WORKS:
            if self.failures or self.off_at or not self.worked_at:  # else each tool call would be a write to disk
                self.worked_at, self.failures = time, [failure for failure in self.failures if failure > time]
                self.off_at = self.off_at if self.off_at > time else 0
        elif says is Says.FAILED:
            if time > max(self.failures, default=0) + _SAME_FAILURE_WITHIN:
                self.failures = [*self.failures, time][-_FAILURES_KEPT:]
        elif time >= self.off_at and (says is Says.OFF or not self._is_of_a_probe(time)):
            # A refused login comes before or after the general complaint, even in the same millisecond.
            self.reason = self.reason if self.off_at and sign.reason == UNREACHABLE else sign.reason
            self.off_at = time

    def _is_of_a_probe(self, time: float) -> bool:
        return time < self.probed_at + ATTEMPT_TAKES and not 0 <= time - self.dropped_at < ATTEMPT_TAKES


class GatewayRun(msgspec.Struct):
    started_at: float = 0
    parts: dict[str, dict[str, Trail]] = {}
    configured_servers: set[str] = set()

    def of(self, part: str) -> dict[str, Trail]:
        return self.parts.get(part, {})


RUN_FORMAT = Format("tools", 1, GatewayRun)


def current_run(context: Context, gateway: Gateway) -> GatewayRun | None:
    """`None` until it is known when the gateway started."""
    if (started_at := gateway.earliest_start) is None:
        return None
    stored, logs = context.stored(RUN_FORMAT), [context.log(watch) for watch in WATCHES]
    servers = context.config.get("mcp_servers")
    names = frozenset(map(str, servers)) if isinstance(servers, dict) else frozenset()

    def catch_up() -> None:
        if abs(stored.value.started_at - started_at) > _SAME_START_WITHIN:
            stored.value = GatewayRun(started_at)
        stored.value.configured_servers |= names
        signs = sorted((sign for log in logs for sign in log.recent), key=lambda sign: sign.time)
        began = (gateway.born_at or started_at) if gateway.process else _began(started_at, signs)
        alone_since = max(began, gateway.replaced_at or 0)  # it loads its plugins before it ends the gateway before it
        for sign in signs:
            if (
                (began if sign.part in (PLUGIN, UNLISTED_PLUGIN) else alone_since)
                < sign.time
                <= context.now + CLOCK_SLACK
            ):
                stored.value.parts.setdefault(sign.part, {}).setdefault(sign.name, Trail()).add(sign)
        stored.save()

    context.files.remember((context.path, GatewayRun), (started_at, names, [log.total for log in logs]), catch_up)
    return stored.value


def _began(beating_since: float, signs: Sequence[Sign]) -> float:
    """For a process that cannot be seen: it loads its plugins before the start that its heartbeat names."""
    starts = [sign.time for sign in signs if sign.part == GATEWAY]
    earlier = [start for start in starts if start < beating_since - 1]
    return max([*earlier, beating_since - (ATTEMPT_TAKES if starts != earlier else _PLUGINS_TAKE)])
