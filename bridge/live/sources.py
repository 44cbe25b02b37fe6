"""Where the live status comes from. Each source says `unknown` rather than fail."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Protocol
from urllib.parse import urlsplit

import msgspec

from bridge.feeds.exporters import ScrapeTarget, resolve
from bridge.feeds.feed import Feed
from bridge.model.measures import by_label
from bridge.screen.topics import agent_state
from bridge.settings import Settings
from exporter.base import lookout
from exporter.base.clock import Clock
from exporter.base.files import MAX_TEXT_BYTES
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.live_status import StatusReader
from exporter.collect.local import system_runner, watched_home
from exporter.collect.runner import Runner
from exporter.model.status import AgentState, Platform, Status, merged, unknown
from exporter.screen.snapshot import LOCAL
from exporter.sdk.source import Context

_NOT_FOR_A_FLEET = "a fleet through Prometheus has no live state; use --exporter"
_DEADLINE = 3.0
_RESTS_AFTER = 30.0
_LONGEST_REST = 30


class LiveSource(Protocol):
    pause: float
    """How long to wait between two reads."""

    async def read(self) -> Status: ...

    def close(self) -> None: ...

    async def rest(self) -> None:
        """After the pause, while nothing goes on."""
        await asyncio.sleep(max(lookout.EVERY - self.pause, 0))


def open_source(settings: Settings, clock: Clock, feed: Callable[[], Feed], runner: Runner | None = None) -> LiveSource:
    """`feed` is asked for only with Prometheus, which has no `/status`. `runner` already reads this home."""
    if settings.bridge.prometheus.url:
        return FromScrapes(feed(), min(settings.bridge.period, 5.0))
    if settings.bridge.exporters:
        targets = [resolve(target) for target in settings.bridge.exporters]
        return FromExporters(targets, clock, FromHome(settings, clock, runner) if settings.bridge.local else None)
    return FromHome(settings, clock, runner)


async def follow(source: LiveSource, watchers: Sequence[Callable[[Status], None]], *, rests: bool = False) -> None:
    """Runs until cancelled. A watcher must return at once. With `rests`, a first change can come two seconds late."""
    last, same_since = None, 0.0
    while True:
        status = await source.read()
        for watcher in watchers:
            watcher(status)
        if (timeless := msgspec.structs.replace(status, updated_at=0)) != last or status.turns:
            last, same_since = timeless, time.monotonic()
        await asyncio.sleep(source.pause)
        if rests and time.monotonic() - same_since > _RESTS_AFTER:
            await source.rest()


class FromHome(LiveSource):
    """It takes no state folder, so it works beside a running bridge or exporter and keeps none from starting."""

    pause = 0.2

    def __init__(self, settings: Settings, clock: Clock, shared: Runner | None = None) -> None:
        state = StateFolder(None, "exporter", Role.DRY_RUN)
        self._runner = shared or system_runner(watched_home(settings), settings, state, clock)
        self._is_own = shared is None
        self._reader = StatusReader(self._contexts, reuse_for=0.9)

    async def read(self) -> Status:
        return await asyncio.to_thread(self._reader.read)

    async def rest(self) -> None:
        await asyncio.to_thread(self._reader.wait_for_change, _LONGEST_REST)

    def close(self) -> None:
        self._reader.close()
        if self._is_own:
            self._runner.close()

    def _contexts(self) -> list[Context]:
        contexts = self._runner.contexts()
        if self._is_own:
            contexts[0].files.forget_unused()
        return contexts


class FromExporters(LiveSource):
    pause = 0.25

    def __init__(self, targets: Sequence[ScrapeTarget], clock: Clock, home: FromHome | None = None) -> None:
        self._reads: dict[str, Callable[[], Awaitable[Status]]] = {LOCAL: home.read} if home else {}
        self._reads |= {target.name: partial(self._ask, target) for target in targets}
        self._home = home
        self._clock = clock

    async def read(self) -> Status:
        parts = await asyncio.gather(*(read() for read in self._reads.values()))
        return parts[0] if len(parts) == 1 else merged(map(_named, parts, self._reads), self._clock.now())

    def close(self) -> None:
        if self._home:
            self._home.close()

    async def _ask(self, target: ScrapeTarget) -> Status:
        parts = urlsplit(target.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix("/metrics") + "/status").geturl()
        headers = target.headers | {"Accept": "application/json"}
        try:
            reply = await fetch(url, deadline=_DEADLINE, headers=headers, limit=MAX_TEXT_BYTES)
            if reply.status == 200:
                return msgspec.json.decode(reply.body, type=Status)
            problem = "token refused" if reply.status == 401 else f"HTTP {reply.status}"
        except FetchFailed as error:
            problem = error.cause
        except (msgspec.MsgspecError, ValueError, RecursionError):
            problem = "not a status"
        return unknown(f"exporter: {problem}", self._clock.now())


def _named(status: Status, instance: str) -> Status:
    replace = msgspec.structs.replace
    return replace(
        status,
        problem=status.problem and f"{instance}: {status.problem}",
        turns=tuple(replace(turn, instance=instance) for turn in status.turns),
        ended=tuple(replace(turn, instance=instance) for turn in status.ended),
        platforms=tuple(replace(platform, instance=instance) for platform in status.platforms),
    )


class FromScrapes(LiveSource):
    """The state alone, as fresh as Prometheus has it."""

    def __init__(self, feed: Feed, pause: float) -> None:
        self._feed = feed
        self.pause = pause

    async def read(self) -> Status:
        snapshot = await self._feed.snapshot()
        parts = []
        for installation in snapshot.installations:
            platforms = tuple(
                Platform(instance=installation.name, profile=profile.name, name=name, up=bool(up))
                for profile in installation.profiles
                for name, up in by_label("platform_up", profile.facts, "platform").items()
            )
            state = AgentState(agent_state(installation.profiles))
            now = snapshot.taken_at
            problem = installation.failure or (_NOT_FOR_A_FLEET if snapshot.is_fleet else None)
            parts.append(Status(state=state, updated_at=now, problem=problem, platforms=platforms))
        return merged(parts, snapshot.taken_at)

    def close(self) -> None:
        """The feed belongs to the caller."""
