"""The bridge's own routes."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from bridge.alertmanager.webhook import BadBody, parse_webhook
from bridge.daemon.monitor import Monitor
from bridge.page.site import VIEWS_AT_ONCE, PageSite
from exporter.base.addresses import is_loopback
from exporter.base.errors import SetupError, Unknown
from exporter.base.files import MB, read_bytes
from exporter.base.http_server import (
    ANY_HOST,
    NEEDS_TOKEN,
    Request,
    Response,
    Route,
    Server,
    public,
    refusal,
    require_token,
)
from exporter.hermes.home import find_home
from exporter.model.exposition import NO_PROFILE, Exposition, batched, scrape_response
from exporter.plugin.record import TOKEN_FILE
from exporter.probes.plugin.files import plugin_folder
from exporter.settings.secrets import read_secret

log = logging.getLogger(__name__)

_NO_RELAY = refusal(HTTPStatus.FORBIDDEN, "Set `bridge.alertmanager.token_file`, and send its token.")


def serve(monitor: Monitor, on_alerts: Callable[[], None]) -> Server:
    listen = monitor.settings.bridge.listen
    server = Server(
        listen, "bridge.listen", bridge_routes(monitor, on_alerts), max_body=1 * MB, threads=VIEWS_AT_ONCE + 2
    )
    log.info("serving the bridge's own metrics on http://%s/metrics", server.address)
    return server


def bridge_routes(monitor: Monitor, on_alerts: Callable[[], None]) -> dict[str, Route]:
    settings = monitor.settings.bridge
    token = read_secret(settings.token_file, "bridge.token_file") if settings.token_file else None
    relay_file = settings.alertmanager.token_file
    relay_token = read_secret(relay_file, "bridge.alertmanager.token_file") if relay_file else None
    if not is_loopback(settings.listen.host):
        token = token or relay_token
    require_token(settings.listen, token, "bridge")

    def take_alerts(request: Request) -> Response:
        is_admitted, now = request.bears(relay_token), monitor.clock.now()
        turned_away = NEEDS_TOKEN if relay_token else _NO_RELAY
        try:
            alerts, left_out = parse_webhook(request.read_body())
        except BadBody as error:
            bad_body = refusal(HTTPStatus.BAD_REQUEST, f"This is not an Alertmanager webhook: {error}.")
            return bad_body if is_admitted else turned_away
        if not is_admitted:
            if not request.header("Origin"):  # only a web page sends that, and it is owed no word to the owner
                monitor.inbox.note_refusal(now, had_token=bool(relay_token))
            return turned_away
        saved = monitor.inbox.accept(alerts, left_out, now)
        on_alerts()
        return Response(b"OK\n") if saved else refusal(HTTPStatus.SERVICE_UNAVAILABLE, "Not saved; send it again.")

    def show_screen(request: Request) -> Response:
        if token and not any(map(request.bears, (token, *_plugin_tokens(monitor.settings.exporter.home)))):
            return NEEDS_TOKEN
        screen = monitor.plain_screen()
        return Response(screen.encode()) if screen else refusal(HTTPStatus.SERVICE_UNAVAILABLE, "No look has ended.")

    def show_metrics(request: Request) -> Response:
        return scrape_response(Exposition().families({NO_PROFILE: [batched(monitor.samples())]}), request)

    page = monitor.folder and PageSite(monitor.settings, monitor.folder, monitor.clock, lambda: monitor.latest)
    return {
        **(page.routes() if page else {}),
        "/screen": Route(show_screen, hosts=(ANY_HOST,) if token else ()),
        "/metrics": Route(show_metrics, token=token),
        "/-/healthy": public(Response(b"OK\n"), token),
        "/alertmanager": Route(take_alerts, ("POST",), hosts=(ANY_HOST,)),
    }


def _plugin_tokens(home: Path | None) -> Iterator[str]:
    """The plugin's `/health` knows none of our settings, so it shows instead that it can read the home."""
    with suppress(SetupError, Unknown):
        for profile in find_home(home, os.environ).profiles():
            yield (read_bytes(plugin_folder(profile.path) / TOKEN_FILE, MB) or b"").decode(errors="replace").strip()
