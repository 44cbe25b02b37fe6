"""A small HTTP server with connection, size and time limits, for both programs."""

import contextlib
import errno
import hmac
import logging
import math
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self
from wsgiref.types import StartResponse, WSGIEnvironment

from exporter.base.addresses import Address
from exporter.base.errors import NotReady

log = logging.getLogger(__name__)

PLAIN_TEXT = "text/plain; charset=utf-8"
_CONNECTIONS = 200
_DEADLINE = 15.0
_DEADLINE_IN_A_CROWD = 1.0
_IDLE_WAIT = 3600


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str = PLAIN_TEXT
    status: HTTPStatus = HTTPStatus.OK


@dataclass(frozen=True)
class Route:
    answer: Callable[[bytes], Response]
    """Takes the request's body."""
    method: str = "GET"
    token: str | None = None


def refusal(status: HTTPStatus, advice: str = "") -> Response:
    return Response(f"{status.phrase}. {advice}".strip().encode() + b"\n", status=status)


HEALTHY = Route(lambda _: Response(b"OK\n"))


class Server:
    """Binds at once, and serves in the background until it is closed."""

    def __init__(
        self, listen: Address, key: str, routes: Mapping[str, Route], max_body: int = 1024, threads: int = 4
    ) -> None:
        """`key` is the setting behind `listen`, for error messages."""
        from waitress.channel import HTTPChannel
        from waitress.server import create_server

        class Channel(HTTPChannel):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                self.waiting_since = time.monotonic()
                super().__init__(*arguments, **options)

            def service(self) -> None:
                self.waiting_since = math.inf
                super().service()
                self.waiting_since = time.monotonic()

        self.routes = routes
        listener = _bind(listen, key)
        self.address = Address(listen.host, listener.getsockname()[1])
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            self._application,
            map=self._channels,
            sockets=[listener],
            threads=threads,
            connection_limit=_CONNECTIONS,
            cleanup_interval=1,
            max_request_header_size=16 * 1024,
            max_request_body_size=max_body + 1,  # waitress refuses a body of exactly its limit
            inbuf_overflow=max_body + 1,  # beyond these it spools to a disk, which may be full
            outbuf_overflow=64 * 1024 * 1024,
            ident="hermes-exporter",
        )
        vars(self._server).update(channel_class=Channel, maintenance=self._drop_slow_clients)
        self._thread = threading.Thread(target=self._serve, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        from waitress.wasyncore import close_all

        self._server.task_dispatcher.shutdown(timeout=0.5)
        self._server.trigger.pull_trigger(lambda: close_all(self._channels))
        self._thread.join(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self) -> None:
        from waitress.wasyncore import loop

        while self._channels:  # with no client to time, there is no reason to wake each second
            loop(1 if self._server.active_channels else _IDLE_WAIT, use_poll=True, map=self._channels, count=1)

    def _drop_slow_clients(self, _now: float) -> None:
        """The deadline is for a whole request. Waitress' own starts anew at each byte, so a drip would outlast it."""
        deadline = _DEADLINE_IN_A_CROWD if len(self._channels) >= _CONNECTIONS else _DEADLINE
        for channel in list(self._server.active_channels.values()):
            if not channel.requests and time.monotonic() - channel.waiting_since > deadline and channel.socket:
                with contextlib.suppress(OSError):
                    channel.socket.shutdown(socket.SHUT_RDWR)

    def _application(self, request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        route = self.routes.get(request["PATH_INFO"])
        response = _respond(route, request)
        headers = [("Content-Type", response.content_type), ("Content-Length", str(len(response.body)))]
        if response.status is HTTPStatus.UNAUTHORIZED:
            headers.append(("WWW-Authenticate", "Bearer"))
        if route and response.status is HTTPStatus.METHOD_NOT_ALLOWED:
            headers.append(("Allow", route.method))
        start_response(f"{response.status.value} {response.status.phrase}", headers)
        return [] if request["REQUEST_METHOD"] == "HEAD" else [response.body]


def _respond(route: Route | None, request: WSGIEnvironment) -> Response:
    if route is None:
        return refusal(HTTPStatus.NOT_FOUND)
    if request["REQUEST_METHOD"].replace("HEAD", "GET") != route.method:
        return refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"Use {route.method}.")
    scheme, _, token = request.get("HTTP_AUTHORIZATION", "").partition(" ")
    given = token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    if route.token and not hmac.compare_digest(given, route.token.encode()):
        return refusal(HTTPStatus.UNAUTHORIZED, "Send the token as `Authorization: Bearer TOKEN`.")
    return route.answer(request["wsgi.input"].read())


def _bind(listen: Address, key: str) -> socket.socket:
    try:
        return socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise NotReady(f"{listen} is in use; stop what listens there, or set `{key}` to another port") from None
        cause = (error.strerror or "").partition(" (")[0]
        raise NotReady(f"cannot listen on {listen} ({cause}); set `{key}` to an address of this machine") from None
