"""Where snapshots come from."""

import asyncio
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Protocol

from bridge.feeds.amend import amended
from bridge.feeds.normal import normal_issues, without_normal
from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import ExporterTarget, Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import AlreadyRunning, Role
from exporter.screen.snapshot import LOCAL, Snapshot


class Feed(Protocol):
    async def snapshot(self) -> Snapshot:
        """An installation that gives no answer is in it all the same, with its `failure`."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Together:
    """This machine's Hermes, and then the others."""

    local: Feed
    others: Feed

    async def snapshot(self) -> Snapshot:
        local, others = await asyncio.gather(self.local.snapshot(), self.others.snapshot())
        return replace(others, installations=local.installations + others.installations)

    def close(self) -> None:
        self.local.close()


class AmendedFeed:
    def __init__(self, settings: Settings, role: Role, plain: Feed) -> None:
        self.plain = plain
        self._settings = settings
        self._role = role
        self._folder = bridge_folder(settings)

    async def snapshot(self) -> Snapshot:
        snapshot = without_normal(await self.plain.snapshot(), normal_issues(self._folder).value.keys)
        may_store = self._role is not Role.DRY_RUN
        return amended(snapshot, self._settings.exporter.severity, self._folder, may_store=may_store)

    def close(self) -> None:
        self.plain.close()


def open_feed(settings: Settings, role: Role, clock: Clock) -> AmendedFeed:
    """As a daemon, the embedded exporter is also served on `exporter.listen`."""
    return AmendedFeed(settings, role, _plain_feed(settings, role, clock))


def _plain_feed(settings: Settings, role: Role, clock: Clock) -> Feed:
    bridge, exporter = settings.bridge, settings.exporter
    if is_embedded(settings):
        from bridge.feeds.embedded import open_embedded

        if not bridge.local:
            return open_embedded(settings, role, clock)
        remote = replace(settings, bridge=replace(bridge, local=False))
        others = _plain_feed(remote, role, clock) if bridge.exporters else None
        with suppress(AlreadyRunning):
            local = open_embedded(settings, role, clock)
            return Together(local, others) if others else local
        apart = ExporterTarget(f"http://{exporter.listen}/metrics", LOCAL, exporter.token_file)
        bridge = replace(bridge, local=False, exporters=(apart, *bridge.exporters))
    from bridge.feeds.exporters import Exporters
    from bridge.feeds.prometheus import Prometheus

    if bridge.exporters:
        return Exporters(bridge, exporter.severity, clock)
    return Prometheus(bridge.prometheus, exporter.severity, clock)


def look_once(settings: Settings, clock: Clock, role: Role = Role.DRY_RUN) -> Snapshot:
    with closing(open_feed(settings, role, clock)) as feed:
        return asyncio.run(feed.snapshot())
