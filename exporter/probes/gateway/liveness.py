"""Whether a gateway is up. Its state file says `running` even after kill -9, so that word proves nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf

from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.base.inputs import never_the_same
from exporter.hermes.process_table import Process
from exporter.probes.gateway import files, start
from exporter.probes.gateway.files import Heartbeat, Identity, PlatformEntry, StateFile
from exporter.probes.gateway.process import Presence, find_process, look_for
from exporter.sdk.source import Context

_THREE_BEATS = 90.0
_CLOSED_WITHIN = 10.0
STOPPED, NOT_RESTARTED, AT_REST = "stopped", "did not restart", "at rest"
_ENDINGS = {"stopped": STOPPED, "startup_failed": "failed to start"}


@dataclass(frozen=True)
class Gateway:
    identity: Identity
    state: StateFile | None
    """It may still be an earlier process's."""
    heartbeat: Heartbeat | None
    """This process's own."""
    process: Process | None
    """`None` when it is down, or up where its process cannot be seen."""
    shares_pids: bool
    """Pids in this home's files are pids of our process table."""
    ended: str | None
    """How it ended; `None` while it is up."""
    guest: str = ""
    """The named profile that it is seen from, when it is the root's."""
    replaced_at: float | None = None
    """When the gateway that it took over from had ended."""

    @property
    def up(self) -> bool:
        return self.ended is None

    @property
    def started_at(self) -> float | None:
        if self.process:
            return self.process.started_at
        return self.heartbeat.started_at if self.heartbeat else None

    @property
    def earliest_start(self) -> float | None:
        """A process's start moves when the clock is set; the one in its heartbeat does not."""
        return min(filter(None, (self.started_at, self.heartbeat.started_at if self.heartbeat else None)), default=None)

    @property
    def own_since(self) -> float | None:
        """What is stamped earlier may be another gateway's."""
        return self.replaced_at or self.born_at

    @property
    def born_at(self) -> float | None:
        """What is stamped earlier is another gateway's, which may have written until a moment before this one began."""
        born_at = self.process.started_at + self.process.early_by if self.process else None
        beating_since = self.heartbeat.started_at if self.heartbeat else None
        return min(filter(None, (born_at, beating_since and beating_since - 1)), default=None)

    @property
    def beat_at(self) -> float | None:
        return self.heartbeat.at if self.heartbeat else None

    @property
    def own_state(self) -> StateFile | None:
        return self.state if self.state and self.state.identity.pid == self.identity.pid else None

    @cached_property
    def entries(self) -> list[PlatformEntry]:
        """The platforms of every profile that it serves, without those that an earlier process left in the file."""
        return list(filter(self._wrote, self.state.platforms if self.state else ()))

    @property
    def platforms(self) -> list[PlatformEntry]:
        """The profile's own, without those switched off."""
        return [entry for entry in self.entries if entry.guest == self.guest and entry.state != "disabled"]

    def _wrote(self, entry: PlatformEntry) -> bool:
        if entry.writer_pid is not None:
            return self.identity.matches(entry.writer_pid, entry.writer_ticks)
        if entry.state == "disconnected" and entry.updated_at and self.heartbeat and self.heartbeat.started_at:
            # The last gateway writes this as it stops: a moment before our process began, or with `--replace` after.
            return entry.updated_at >= self.heartbeat.started_at
        if (since := self.own_since) is None:
            return self.own_state is not None and self.own_state.phase != "starting"
        return entry.updated_at is None or entry.updated_at >= since


def serving_gateway(context: Context) -> Gateway | None:
    """The gateway that works for this profile, its own or the root's; `None` if it has none or is parked."""
    if context.profile.is_root:
        return context.shared(own_gateway)
    root = _root_gateway(context)
    if root and root.up:
        return root
    own = context.shared(own_gateway)
    if own and own.up:
        return own
    return None if is_parked(context) or context.profile.name in unserved_profiles(context) else root or own


def unserved_profiles(context: Context) -> Mapping[str, bool]:
    """Those that the root's live gateway has parked by itself, as `StateFile.parked_profiles` gives them."""
    root = context.of(context.home.root).shared(own_gateway)
    return root.own_state.parked_profiles if root and root.up and root.own_state else {}


def is_borrowed(context: Context, gateway: Gateway) -> bool:
    """The root's gateway is judged under the root, unless that is left unwatched."""
    return bool(gateway.guest) and context.is_root_watched


def is_parked(context: Context) -> bool:
    return not context.profile.is_root and stat_file(context.path / "gateway.parked") is not None


def is_halted(context: Context) -> bool:
    """An `ESTOP` file in the profile or the root halts cron and Kanban on purpose."""
    return any(stat_file(path / "ESTOP") for path in {context.path, context.home.root.path})


def known_gateway(context: Context) -> Gateway | None:
    """For other sources, which must not turn unknown with this one: also `None` if its files cannot be read."""
    try:
        return serving_gateway(context)
    except Unknown:
        return None


def own_gateway(context: Context) -> Gateway | None:
    recorded = context.files.parse(context.path / "gateway.pid", files.parse_pid_file)
    state = context.files.parse(context.path / "gateway_state.json", files.parse_state_file)
    heartbeat = context.files.parse(context.path / files.HEARTBEAT_FILE, files.parse_heartbeat)
    identity = _identity(context, recorded, state) or (Identity(heartbeat.pid, None, None) if heartbeat else None)
    if identity is None:
        return None
    own_beat = heartbeat if heartbeat and heartbeat.pid == identity.pid else None
    own_state = state if state and state.identity.pid == identity.pid else None
    if recorded is None and state is None:
        return Gateway(identity, None, own_beat, None, False, "terminated")
    presence = look_for(context, identity, own_beat)
    ended = _ending(context, presence, identity == recorded, own_state, own_beat)
    if ended:
        return Gateway(identity, state, own_beat, None, presence.shares_pids, ended)
    since, replaced_at = own_beat.started_at if own_beat else None, None
    if since:
        key, find = (context.path, start.replaced_at), partial(start.replaced_at, context, identity.pid, since)
        replaced_at = context.files.remember(key, (identity, since), find)
    state = state and _without_duplicates(context, state)
    return Gateway(identity, state, own_beat, presence.process, presence.shares_pids, None, replaced_at=replaced_at)


def _without_duplicates(context: Context, state: StateFile) -> StateFile:
    """0.19 has one entry for all profiles. Closing a second adapter for a connected bot marks it `disconnected`."""
    closed = [each for each in state.platforms if each.state == "disconnected" and each.writer_pid is None]
    if not closed or not state.served_profiles or state.phase != "running":
        return state
    refused_at = start.refused_duplicates(context)
    live = [each for each in closed if abs((each.updated_at or 0) - refused_at.get(each.name, -inf)) < _CLOSED_WITHIN]
    platforms = (replace(each, state="connected") if each in live else each for each in state.platforms)
    return replace(state, platforms=tuple(platforms))


def _root_gateway(context: Context) -> Gateway | None:
    root = context.of(context.home.root).shared(own_gateway)
    served = root and root.state and context.profile.name in root.state.served_profiles
    return replace(root, guest=context.profile.name) if root and served else None


def _identity(context: Context, recorded: Identity | None, state: StateFile | None) -> Identity | None:
    if recorded is None or state is None or state.identity == recorded:
        return recorded or (state.identity if state else None)
    # A new gateway may write its state while a killed one's pid file still lies there.
    newcomer = state.phase == "starting" or find_process(context, state.identity)
    return state.identity if newcomer and not find_process(context, recorded) else recorded


def _ending(
    context: Context, presence: Presence, has_pid_file: bool, state: StateFile | None, heartbeat: Heartbeat | None
) -> str | None:
    phase = state.phase if state else None
    told = NOT_RESTARTED if state and state.restart_requested and phase == "stopped" else _ENDINGS.get(phase or "")
    if state and state.left_idle and phase == "stopped":
        told = AT_REST
    if presence.process:
        return None if has_pid_file else told
    if not has_pid_file and phase != "starting":
        return told or "terminated"
    if not presence.dead and _shows_life(context, state, heartbeat):
        return None
    return told or ("failed to start" if phase == "starting" else "killed" if presence.dead else "killed or frozen")


def _shows_life(context: Context, state: StateFile | None, heartbeat: Heartbeat | None) -> bool:
    # The first beat comes some seconds after the start; until then the state file's time stands in.
    starting = state is not None and (heartbeat is None or state.phase == "starting")
    last = max(heartbeat.at if heartbeat else 0, ((state and state.updated_at) or 0) if starting else 0)
    if last > context.now + _THREE_BEATS:
        raise Unknown("heartbeat is in the future")
    alive = context.now - last <= _THREE_BEATS
    if alive and context.now - last > _THREE_BEATS / 2:
        never_the_same()
    if context.settling and not alive:
        raise Unknown("clock jumped")
    return alive
