"""Which platforms a profile's gateway is meant to serve, whether or not they are connected now."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from exporter.base.clock import HOUR
from exporter.base.errors import Unknown, Unsupported
from exporter.base.store import Format
from exporter.hermes.config import HermesConfig
from exporter.hermes.inbound import WEEK
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.hermes.sqlite import Database
from exporter.probes import state_db
from exporter.probes.gateway.liveness import Gateway, is_parked, known_gateway
from exporter.probes.gateway.patterns import PLATFORM_LEFT_OUT
from exporter.sdk.source import Context

# Those that the engines ship. A session's source can also be `cli`, `cron` or any word that a script chose.
_SHIPPED = frozenset(
    "a2a api_server bluebubbles buzz dingtalk discord email feishu google_chat homeassistant irc line matrix "  # noqa: SIM905
    "mattermost msgraph_webhook ntfy photon qqbot raft relay signal simplex slack sms teams telegram webhook wecom "
    "wecom_callback weixin whatsapp whatsapp_cloud yuanbao".split()
)


class _InUse(msgspec.Struct):
    """A gateway that has no adapter for a platform leaves no trace of it in its state file."""

    last_seen: dict[str, float] = {}


IN_USE_FORMAT = Format("platforms-in-use", 1, _InUse)


def _left_out(record: LogRecord) -> tuple[float, str] | None:
    found = match_any(PLATFORM_LEFT_OUT, record.first_line)
    return (record.time, found["platform"]) if found else None


LEFT_OUT = Watch(needles(PLATFORM_LEFT_OUT), _left_out)


def chat_platforms(context: Context) -> frozenset[str] | None:
    """`None` when no gateway has left a record of them."""
    gateway = known_gateway(context)
    if gateway is None or gateway.state is None:
        return frozenset() if is_parked(context) else None
    # Until a new process has tried its platforms, those of the last one stand: a restart must resolve nothing.
    settled = gateway.up and gateway.own_state is not None and gateway.own_state.phase != "starting"
    entries = gateway.platforms if settled else gateway.state.platforms
    return frozenset(entry.name for entry in entries if entry.guest == gateway.guest and entry.state != "disabled")


def absent_platforms(context: Context) -> frozenset[str]:
    """Those that are enabled or were in use this week, and that the gateway has no word of. Use `context.shared`."""
    gateway = known_gateway(context)
    if gateway is None or gateway.state is None:
        return frozenset()
    entries = gateway.entries
    anywhere = frozenset(entry.name for entry in entries)
    # An entry with no writer is from an engine that keeps one for all the profiles that it serves.
    own = {entry.name for entry in entries if entry.guest == gateway.guest or entry.writer_pid is None}
    switches: Mapping[str, bool] = {}
    with suppress(Unknown):  # `config` tells of that
        config = context.config
        switches = context.files.remember((context.path, _switches), config.tree, lambda: _switches(config))
    # A served profile's config is often a copy of the root's, without the tokens.
    enabled = {name for name, on in switches.items() if on and not gateway.guest}
    signs = [(name, time) for name, time in _signs_of_use(context, gateway, anywhere) if name not in anywhere]
    signs += [(entry.name, context.now) for entry in gateway.platforms if gateway.up]
    wanted = _remember(context, signs) - own | enabled - anywhere
    return frozenset(name for name in wanted if switches.get(name, True))


def _switches(config: HermesConfig) -> dict[str, bool]:
    """Each platform's `enabled`, where the config has one. Of the three places for it, the last wins."""
    switches: dict[str, bool] = {}
    for place in ("gateway.platforms.", "platforms.", ""):
        section = config.get(place[:-1]) if place else _SHIPPED.union(switches)
        for name in map(str, section if isinstance(section, Mapping | frozenset) else ()):
            with suppress(Unknown):
                if name != "local" and config.get(key := f"{place}{name}.enabled") is not None:
                    switches[name] = config.flag(key, False)
    return switches


def _signs_of_use(context: Context, gateway: Gateway, present: frozenset[str]) -> Iterator[tuple[str, float]]:
    if (since := gateway.own_since) and not gateway.guest:
        with suppress(Unknown):
            # The log is the only sign of a platform that a token in the environment enables.
            logged = context.log(LEFT_OUT).recent
            yield from ((name, context.now) for time, name in logged if time >= since)
    if "relay" not in present:  # it carries other platforms' chats under their own names
        with suppress(Unknown, Unsupported):
            for name, started_at in state_db.query(context, _newest_sessions, _SHIPPED - present) or ():
                # A chat's session can be months old and still in use.
                yield name, max((started_at, *state_db.inbound_times(context, name)))


def _newest_sessions(database: Database, platforms: frozenset[str]) -> list[tuple[str, float]]:
    """From each platform's last rows, since no index has both the platform and the time."""
    last = "SELECT started_at FROM sessions WHERE source = value ORDER BY rowid DESC LIMIT 100"
    rows = database.rows(
        f"SELECT value, (SELECT max(started_at) FROM ({last}) WHERE started_at BETWEEN 0 AND 1e11) FROM json_each(?)",
        (json.dumps(sorted(platforms)),),
    )
    return [(name, float(time)) for name, time in rows if time is not None]


def _remember(context: Context, signs: list[tuple[str, float]]) -> set[str]:
    stored = context.stored(IN_USE_FORMAT)
    earlier = stored.value.last_seen
    newer = {name: min(time, context.now) for name, time in sorted(signs) if time - earlier.get(name, 0) > HOUR}
    last_seen = {name: time for name, time in (earlier | newer).items() if context.now - time < WEEK}
    if last_seen != earlier:
        stored.value = _InUse(last_seen)
        stored.save()
    return set(last_seen)
