"""Where snapshots come from."""

import asyncio
from contextlib import closing
from typing import Protocol

from bridge.host.state import is_embedded
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.screen.snapshot import Snapshot


class Feed(Protocol):
    async def snapshot(self) -> Snapshot:
        """An installation that gives no answer is in it all the same, with its `failure`."""

    def close(self) -> None: ...


def open_feed(settings: Settings, role: Role, clock: Clock) -> Feed:
    """As a daemon, the embedded exporter is also served on `exporter.listen`."""
    if is_embedded(settings):
        from bridge.feeds.embedded import open_embedded

        return open_embedded(settings, role, clock)
    from bridge.feeds.exporters import Exporters
    from bridge.feeds.prometheus import Prometheus

    if settings.bridge.exporters:
        return Exporters(settings.bridge, settings.exporter.severity, clock)
    return Prometheus(settings.bridge.prometheus, settings.exporter.severity, clock)


def look_once(settings: Settings, clock: Clock, role: Role = Role.DRY_RUN) -> Snapshot:
    with closing(open_feed(settings, role, clock)) as feed:
        return asyncio.run(feed.snapshot())
