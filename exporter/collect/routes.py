"""The exporter's routes."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

import msgspec

from exporter import __version__
from exporter.base.addresses import is_loopback
from exporter.base.http_server import HEALTHY, Response, Route, Server
from exporter.collect.live_status import StatusReader
from exporter.model.exposition import CONTENT_TYPE
from exporter.sdk.source import Context
from exporter.settings.schema import ExporterSettings
from exporter.settings.secrets import read_secret

log = logging.getLogger(__name__)

_LANDING_PAGE = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Hermes exporter</title></head>
<body><h1>Hermes exporter {__version__}</h1><ul>
<li><a href="metrics">Metrics</a></li>
<li><a href="status">The agent's live status</a></li>
<li><a href="-/healthy">Health of the exporter itself</a></li>
</ul></body></html>
""".encode()


class Scraper(Protocol):
    def scrape(self) -> bytes: ...

    def contexts(self) -> list[Context]: ...


def serve(runner: Scraper, settings: ExporterSettings, threads: int = 4) -> Server:
    """Only requests that each have a thread can wait together, and so share a collection."""
    status = StatusReader(runner.contexts)
    routes = {
        "/": Route(lambda _: Response(_LANDING_PAGE, "text/html; charset=utf-8")),
        "/metrics": Route(lambda _: Response(runner.scrape(), CONTENT_TYPE)),
        "/status": Route(lambda _: Response(msgspec.json.encode(status.read()), "application/json")),
        "/-/healthy": HEALTHY,
    }
    server = Server(settings.listen, "exporter.listen", guarded(routes, settings), threads=threads)
    log.info("serving metrics on http://%s/metrics", server.address)
    return server


def guarded(routes: Mapping[str, Route], settings: ExporterSettings) -> dict[str, Route]:
    """The routes, behind the token that the settings name now."""
    token = read_secret(settings.token_file, "exporter.token_file") if settings.token_file else None
    if not token and not is_loopback(settings.listen.host):
        log.warning("anyone who can reach %s can read the metrics; set exporter.token_file", settings.listen)
    return {**routes, **{path: replace(routes[path], token=token) for path in ("/metrics", "/status")}}
