"""The base of every stand-in service: a real HTTP server on a free loopback port.

class Releases(LoopbackServer):
    def answer(self, request):
        return Response(200, {"tag_name": "v0.23.0"})      # or text, or bytes; None drops the connection

with Releases() as server:
    httpx.get(server.url)
    with server.outage():                                  # connections are refused
        ...

with Canned(Response(200, "<html>", "text/html")) as page: # one fixed answer; see page.requests
    ...
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def params(self):
        """The query with the JSON or form body."""
        if self.body and "json" in self.headers.get("Content-Type", ""):
            return self.query | json.loads(self.body)
        return self.query | dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))


@dataclass(frozen=True)
class Response:
    status: int
    body: object = b""
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)

    def encoded(self):
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        path, _, query = self.path.partition("?")
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        if len(body) < length:  # the client was killed while sending
            return
        response = self.server.answer(Request(self.command, path, dict(parse_qsl(query)), self.headers, body))
        if response is None:
            return
        data = response.encoded()
        with contextlib.suppress(OSError):  # the client may be gone by now
            self.send_response(response.status)
            for name, value in {
                "Content-Type": response.content_type,
                "Content-Length": len(data),
                **response.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class LoopbackServer:
    def __init__(self):
        self.closing = threading.Event()  # wait on this to hang until the test ends
        self.port = 0
        self._listen()
        self.url = f"http://127.0.0.1:{self.port}"

    def answer(self, request):
        raise NotImplementedError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closing.set()
        self._stop_listening()

    @contextlib.contextmanager
    def outage(self):
        self._stop_listening()
        try:
            with socket.socket() as placeholder:  # keeps the port from being given to another test
                placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                placeholder.bind(("127.0.0.1", self.port))
                yield
        finally:
            self._listen()

    def _listen(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.answer = self.answer
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _stop_listening(self):
        self._server.shutdown()
        self._server.server_close()


class Canned(LoopbackServer):
    def __init__(self, response):
        self.response = response
        self.requests = []
        super().__init__()

    def answer(self, request):
        self.requests.append(request)
        return self.response
