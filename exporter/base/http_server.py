"""The HTTP server of both programs: who may ask, and how much."""

import contextlib
import errno
import hmac
import re
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from exporter.base.addresses import Address, is_loopback
from exporter.base.errors import NotReady, SetupError

PLAIN_TEXT = "text/plain; charset=utf-8"
ANY_HOST = "*"
_CONNECTIONS = 100
_IDLE_SECONDS = 60


@dataclass(frozen=True, repr=False)
class Request:
    environ: WSGIEnvironment

    @property
    def method(self) -> str:
        return str(self.environ["REQUEST_METHOD"])

    @property
    def path(self) -> str:
        return str(self.environ["PATH_INFO"]).encode("latin-1").decode(errors="replace")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.environ.get("QUERY_STRING", "")))

    @property
    def host(self) -> str:
        """Without its port. Only programs send none, never a browser."""
        return re.sub(r":\d*\Z", "", self.header("Host") or "localhost").strip("[]").lower()

    def header(self, name: str) -> str:
        return str(self.environ.get("HTTP_" + name.upper().replace("-", "_"), ""))

    def read_body(self) -> bytes:
        return bytes(self.environ["wsgi.input"].read())

    def bears(self, token: str | None) -> bool:
        scheme, _, given = self.header("Authorization").partition(" ")
        is_same = hmac.compare_digest(given.strip().encode("latin-1"), (token or "").encode())
        return bool(token) and scheme.lower() == "bearer" and is_same


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str = PLAIN_TEXT
    status: HTTPStatus = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Route:
    answer: Callable[[Request], Response]
    methods: tuple[str, ...] = ("GET",)
    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    """With no token it answers only to these names and loopback's, since a web page can point its own name at us."""


def refusal(status: HTTPStatus, advice: str = "", headers: Mapping[str, str] | None = None) -> Response:
    return Response(f"{status.phrase}. {advice}".strip().encode() + b"\n", status=status, headers=headers or {})


NEEDS_TOKEN = refusal(
    HTTPStatus.UNAUTHORIZED, "Send the token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
)


def public(response: Response, token: str | None) -> Route:
    """What tells nothing of the agent. A server that has a token may be asked under any name, as by a health check."""
    return Route(lambda _: response, hosts=(ANY_HOST,) if token else ())


def require_token(listen: Address, token: str | None, section: str) -> None:
    if not token and not is_loopback(listen.host):
        raise SetupError(
            f"anyone who can reach {listen} could read the agent's status; "
            f"set `{section}.token_file` to a file with a secret, or `{section}.listen` to 127.0.0.1:{listen.port}"
        )


class _Listener(socket.socket):
    """Makes room for a new client by dropping the oldest, so that those who stall or drip keep nobody out."""

    clients: tuple[socket.socket, ...] = ()

    def accept(self) -> tuple[socket.socket, Any]:
        client, address = super().accept()
        self.drop_clients(keep=_CONNECTIONS - 1)
        self.clients += (client,)
        return client, address

    def drop_clients(self, keep: int) -> None:
        connected = [client for client in self.clients if client.fileno() >= 0]
        while len(connected) > keep:
            with contextlib.suppress(OSError):
                connected.pop(0).shutdown(socket.SHUT_RDWR)
        self.clients = tuple(connected)


class Server:
    """Binds at once, and serves in the background until it is closed. `routes` may be replaced meanwhile."""

    def __init__(
        self, listen: Address, key: str, routes: Mapping[str, Route], max_body: int = 1024, threads: int = 4
    ) -> None:
        """`key` is the setting behind `listen`, for error messages. A path may hold `*`; the first that fits wins."""
        from waitress.server import create_server

        self.routes = routes
        self._listener = _Listener(fileno=_bind(listen, key).detach())
        self.address = Address(listen.host, self._listener.getsockname()[1])
        self._server: Any = create_server(
            self._application,
            sockets=[self._listener],
            threads=threads,
            connection_limit=2 * _CONNECTIONS,
            channel_timeout=_IDLE_SECONDS,
            asyncore_loop_timeout=_IDLE_SECONDS,
            asyncore_use_poll=True,
            max_request_header_size=16 * 1024,
            max_request_body_size=max_body + 1,  # waitress refuses a body of exactly its limit
            inbuf_overflow=max_body + 1,  # beyond these it spools to a disk, which may be full
            outbuf_overflow=64 * 1024 * 1024,
            ident="hermes-exporter",
        )
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        def hang_up() -> None:
            self._listener.drop_clients(keep=0)
            self._server.close()

        self._server.task_dispatcher.shutdown(timeout=0.5)
        self._server.trigger.pull_trigger(hang_up)  # in the server's thread, which holds the port while it waits
        self._thread.join(5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _application(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self._respond(request := Request(environ))
        headers = {"Content-Type": response.content_type, "Content-Length": str(len(response.body)), **response.headers}
        start_response(f"{response.status.value} {response.status.phrase}", list(headers.items()))
        return [] if request.method == "HEAD" else [response.body]

    def _respond(self, request: Request) -> Response:
        route = next((route for path, route in self.routes.items() if fnmatchcase(request.path, path)), None)
        if route is None:
            return refusal(HTTPStatus.NOT_FOUND)
        if route.token:
            if not request.bears(route.token):
                return NEEDS_TOKEN
        elif not is_loopback(request.host) and {request.host, ANY_HOST}.isdisjoint(route.hosts):
            return refusal(HTTPStatus.FORBIDDEN, "Ask for 127.0.0.1 or localhost. Any other name needs a `token_file`.")
        if request.method.replace("HEAD", "GET") not in route.methods:
            allowed = ", ".join(route.methods)
            return refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"Use {allowed}.", {"Allow": allowed})
        return route.answer(request)


def _bind(listen: Address, key: str) -> socket.socket:
    try:
        return socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise NotReady(f"{listen} is in use; stop what listens there, or set `{key}` to another port") from None
        cause = (error.strerror or "").partition(" (")[0]
        raise NotReady(f"cannot listen on {listen} ({cause}); set `{key}` to an address of this machine") from None
