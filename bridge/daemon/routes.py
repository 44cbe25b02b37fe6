"""The bridge's own routes."""

import logging
from collections.abc import Callable
from http import HTTPStatus

from bridge.alertmanager.webhook import BadBody, parse_webhook
from bridge.daemon.monitor import Monitor
from exporter.base.addresses import is_loopback
from exporter.base.files import MB
from exporter.base.http_server import HEALTHY, Response, Route, Server, refusal
from exporter.model.exposition import CONTENT_TYPE, NO_PROFILE, Exposition
from exporter.settings.secrets import read_secret

log = logging.getLogger(__name__)

_TOKEN_SETTING = "bridge.alertmanager.token_file"


def serve(monitor: Monitor, on_alerts: Callable[[], None]) -> Server:
    settings = monitor.settings.bridge
    token_file = settings.alertmanager.token_file
    token = read_secret(token_file, _TOKEN_SETTING) if token_file else None
    is_guarded = token is not None or is_loopback(settings.listen.host)

    def take_alerts(body: bytes) -> Response:
        if not is_guarded:
            return refusal(HTTPStatus.FORBIDDEN, f"Beyond loopback this route needs `{_TOKEN_SETTING}`.")
        try:
            alerts, left_out = parse_webhook(body)
        except BadBody as error:
            return refusal(HTTPStatus.BAD_REQUEST, f"This is not an Alertmanager webhook: {error}.")
        saved = monitor.inbox.accept(alerts, left_out, monitor.clock.now())
        on_alerts()
        return Response(b"OK\n") if saved else refusal(HTTPStatus.SERVICE_UNAVAILABLE, "Not saved; send it again.")

    def show_screen(_: bytes) -> Response:
        if not is_loopback(settings.listen.host):
            return refusal(HTTPStatus.FORBIDDEN, "The screen is served only while `bridge.listen` is on loopback.")
        screen = monitor.plain_screen()
        return Response(screen.encode()) if screen else refusal(HTTPStatus.SERVICE_UNAVAILABLE, "No look has ended.")

    routes = {
        "/screen": Route(show_screen),
        "/metrics": Route(lambda _: Response(Exposition().render({NO_PROFILE: monitor.samples()}), CONTENT_TYPE)),
        "/-/healthy": HEALTHY,
        "/alertmanager": Route(take_alerts, "POST", token),
    }
    server = Server(settings.listen, "bridge.listen", routes, max_body=1 * MB, threads=2)
    log.info("serving the bridge's own metrics on http://%s/metrics", server.address)
    if not is_guarded:
        log.warning("%s is beyond loopback, so /alertmanager is refused; set %s", server.address, _TOKEN_SETTING)
    return server
