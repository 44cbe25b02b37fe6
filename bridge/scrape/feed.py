"""Where snapshots come from."""

from typing import Protocol

from bridge.scrape.snapshot import Snapshot
from exporter.clock import Clock
from exporter.settings.schema import Settings
from exporter.state import Role


class Feed(Protocol):
    async def snapshot(self) -> Snapshot:
        """An installation that gives no answer is in it all the same, with its `failure`."""

    def close(self) -> None: ...


def is_embedded(settings: Settings) -> bool:
    return not settings.bridge.exporters and not settings.bridge.prometheus.url


def open_feed(settings: Settings, role: Role, clock: Clock) -> Feed:
    """As a daemon, the embedded exporter is also served on `exporter.listen`."""
    if is_embedded(settings):
        from bridge.scrape.embedded import open_embedded

        return open_embedded(settings, role, clock)
    from bridge.scrape.exporters import Exporters
    from bridge.scrape.prometheus import Prometheus

    if settings.bridge.exporters:
        return Exporters(settings.bridge, settings.exporter.severity, clock)
    return Prometheus(settings.bridge.prometheus, settings.exporter.severity, clock)
