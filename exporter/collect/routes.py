"""The exporter's routes."""

import logging
from functools import lru_cache
from typing import Protocol

import msgspec
from msgspec.structs import replace

from exporter import __version__
from exporter.base.http_server import Response, Route, Server, public, require_token
from exporter.collect.live_status import StatusReader
from exporter.model.exposition import Family, scrape_response
from exporter.model.status import Status
from exporter.sdk.source import Context
from exporter.settings.schema import ExporterSettings
from exporter.settings.secrets import read_secret

log = logging.getLogger(__name__)

REUSE_FOR = 10.0
"""Shorter than any usual scrape interval, so that Prometheus stores no figure twice."""
_status_reader = lru_cache(maxsize=1)(StatusReader)  # or each change of the settings would leave a thread behind

_LANDING_PAGE = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Hermes exporter</title></head>
<body><h1>Hermes exporter {__version__}</h1><ul>
<li><a href="metrics">Metrics</a></li>
<li><a href="status">The agent's live status</a></li>
<li><a href="-/healthy">Health of the exporter itself</a></li>
</ul></body></html>
""".encode()


class Scraper(Protocol):
    def collect(self, reuse_for: float) -> list[Family]: ...

    def contexts(self) -> list[Context]: ...


def serve(runner: Scraper, settings: ExporterSettings, threads: int = 4) -> Server:
    """Only requests that each have a thread can wait together, and so share a collection."""
    server = Server(settings.listen, "exporter.listen", exporter_routes(runner, settings), threads=threads)
    log.info("serving metrics on http://%s/metrics", server.address)
    return server


def exporter_routes(runner: Scraper, settings: ExporterSettings) -> dict[str, Route]:
    token = read_secret(settings.token_file, "exporter.token_file") if settings.token_file else None
    require_token(settings.listen, token, "exporter")
    reader = _status_reader(runner.contexts)

    def show_status(_: object) -> Response:
        status = reader.read()
        return Response(msgspec.json.encode(status if token else _without_excerpts(status)), "application/json")

    return {
        "/": public(Response(_LANDING_PAGE, "text/html; charset=utf-8"), token),
        "/metrics": Route(lambda request: scrape_response(runner.collect(REUSE_FOR), request), token=token),
        "/status": Route(show_status, token=token),
        "/-/healthy": public(Response(b"OK\n"), token),
    }


def _without_excerpts(status: Status) -> Status:
    """They are the owner's own words, and every user of the machine can reach loopback."""
    turns, ended = (tuple(replace(turn, excerpt=None) for turn in each) for each in (status.turns, status.ended))
    return replace(status, turns=turns, ended=ended)
