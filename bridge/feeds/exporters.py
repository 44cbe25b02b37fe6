"""Scraping exporters over HTTP."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from bridge.feeds.assemble import Part, snapshot_of
from bridge.feeds.text import parse_scrape
from bridge.settings import BridgeSettings, ExporterTarget
from exporter.base.clean import clean
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.inputs import never_the_same
from exporter.screen.snapshot import Installation, Snapshot
from exporter.settings.secrets import read_secret

_DEADLINE = 15.0


@dataclass(frozen=True)
class ScrapeTarget:
    name: str
    url: str
    headers: dict[str, str]


def name_of(target: ExporterTarget) -> str:
    parts = urlsplit(target.url)
    return clean(target.name or parts.netloc.rpartition("@")[2] + parts.path.removesuffix("/metrics").rstrip("/"))


def resolve(target: ExporterTarget) -> ScrapeTarget:
    parts = urlsplit(target.url)
    token = read_secret(target.token_file, "bridge.exporters[].token_file") if target.token_file else None
    return ScrapeTarget(
        name_of(target),
        target.url if parts.path.strip("/") else parts._replace(path="/metrics").geturl(),
        {"Accept": "text/plain; version=0.0.4"} | ({"Authorization": f"Bearer {token}"} if token else {}),
    )


class Exporters:
    def __init__(self, settings: BridgeSettings, severities: Mapping[str, str], clock: Clock) -> None:
        self._severities = severities
        self._targets = [resolve(target) for target in settings.exporters]
        self._clock = clock
        self._known: dict[str, dict[int, Part]] = {target.name: {} for target in self._targets}
        if len({target.name for target in self._targets}) < len(self._targets):
            raise SetupError("two of `bridge.exporters` have the same name; give each its own `name`")

    async def snapshot(self) -> Snapshot:
        never_the_same()  # only a scrape tells what another process has found
        installations = await asyncio.gather(*map(self._scrape, self._targets))
        return snapshot_of(installations, self._severities, self._clock.now())

    def close(self) -> None:
        """Nothing stays open between ticks."""

    async def _scrape(self, target: ScrapeTarget) -> Installation:
        try:
            reply = await fetch(target.url, deadline=_DEADLINE, headers=target.headers)
        except FetchFailed as error:
            return Installation(target.name, failure=error.cause)
        if reply.status != 200:
            return Installation(target.name, failure="token refused" if reply.status == 401 else f"HTTP {reply.status}")
        return await asyncio.to_thread(
            parse_scrape, target.name, reply.body, self._clock.now(), self._known[target.name]
        )
