"""The page's routes. The views and their template library are loaded when the first visitor comes."""

import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from importlib import resources
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from bridge.page import access
from bridge.settings import Settings
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.http_server import Request, Response, Route, refusal
from exporter.screen import humanize
from exporter.screen.snapshot import Snapshot

VIEWS_AT_ONCE = 4
"""The server needs more threads than this, so that no view holds up a relayed alert."""

_HTML = "text/html; charset=utf-8"
_FILES = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SLOW_LOOK = 30.0


@dataclass(frozen=True)
class PageSite:
    """Its addresses are all relative, so that a proxy may put it under any path."""

    settings: Settings
    folder: Path
    clock: Clock
    latest: Callable[[], Snapshot | None]
    _places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(VIEWS_AT_ONCE))

    def routes(self) -> dict[str, Route]:
        page = self.settings.bridge.page
        hosts = (urlsplit(page.url).hostname or "",) if page.url else ()
        routes = {
            **dict.fromkeys(("/", "/page"), Route(lambda _: _redirect("page/"), hosts=hosts)),
            "/page/sign-in": Route(self._sign_in, ("GET", "POST"), hosts=hosts),
            "/page/sign-out": Route(self._sign_out, ("POST",), hosts=hosts),
            "/page/pulse": Route(self._pulse, hosts=hosts),
            **{f"/page/{file}": Route(_static_file, hosts=hosts) for file in _FILES},
            "/page/*": Route(self._view, hosts=hosts),
        }
        return routes if page.enabled else {}

    @property
    def _cookie_name(self) -> str:
        """A browser keeps cookies by host and not by port, and two bridges may share a host."""
        return f"hermes_page_{hashlib.sha256(bytes(self.folder)).hexdigest()[:8]}"

    def _cookie(self, request: Request) -> str:
        # Not by `http.cookies`, which drops all of them at the first odd one that another local program has set.
        pairs = (each.strip().partition("=") for each in request.header("Cookie").split(";"))
        return next((value for name, _, value in pairs if name == self._cookie_name), "")

    def _is_signed_in(self, request: Request) -> bool:
        return access.is_signed_in(self.folder, self._cookie(request), self.clock.now())

    def _with_cookie(self, request: Request, value: str, seconds: float) -> Response:
        secure = "; Secure" if request.header("Origin").startswith("https:") else ""
        cookie = f"{self._cookie_name}={value}; Max-Age={seconds:.0f}; HttpOnly; SameSite=Lax{secure}"
        return _redirect("./", {"Set-Cookie": cookie})

    def _sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return _door("link", HTTPStatus.OK)
        code = dict(parse_qsl(request.read_body().decode(errors="replace")[:200])).get("code", "")
        try:
            cookie = access.sign_in(self.folder, code, self.clock.now())
        except SetupError as error:
            return _door("problem", HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        if cookie:
            return self._with_cookie(request, cookie, access.COOKIE_LASTS)
        return _redirect("./") if self._is_signed_in(request) else _door("used", HTTPStatus.FORBIDDEN)

    def _sign_out(self, request: Request) -> Response:
        if not self._is_signed_in(request):
            return _redirect("./")
        try:
            access.sign_out(self.folder, self.clock.now(), self._cookie(request))
        except SetupError as error:
            return _door("problem", HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        return self._with_cookie(request, "", 0)

    def _pulse(self, request: Request) -> Response:
        pulse = {"signed_in": True, **self._news(self.latest())} if self._is_signed_in(request) else {}
        return Response(json.dumps(pulse).encode(), "application/json", headers=_HEADERS)

    def _news(self, snapshot: Snapshot | None) -> dict[str, object]:
        """The stamp changes when a view is worth drawing again."""
        bridge, now = self.settings.bridge, self.clock.now()
        interval = bridge.period if bridge.prometheus.url else min(bridge.period, bridge.look_every)
        state = snapshot and (snapshot.health, frozenset((each.key, each.severity) for each in snapshot.issues))
        is_stale = snapshot is not None and now - snapshot.taken_at > 2 * interval + _SLOW_LOOK
        looked_at = humanize.local(snapshot.taken_at if snapshot else now, self.settings.timezone)
        return {
            "stamp": str(hash((state, is_stale, now // MINUTE))),
            "looked_at": f"{looked_at:%b} {looked_at.day} {looked_at:%H:%M:%S}",
            "is_stale": is_stale,
        }

    def _view(self, request: Request) -> Response:
        if not self._is_signed_in(request):
            return _door("closed", HTTPStatus.FORBIDDEN)
        from bridge.page.render import render_view
        from bridge.page.visit import NoSuchPage

        if not self._places.acquire(blocking=False):
            return refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The page is busy; try again.", {"Refresh": "2"})
        try:
            view, snapshot = request.path.removeprefix("/page/"), self.latest()
            html = render_view(view, request.query, self.settings, snapshot, self.clock.now(), self._news(snapshot))
        except NoSuchPage as error:
            return _door("problem", HTTPStatus.NOT_FOUND, str(error))
        finally:
            self._places.release()
        return Response(html.encode(errors="replace"), _HTML, headers=_HEADERS)


def _door(why: str, status: HTTPStatus, problem: str = "") -> Response:
    from bridge.page.render import TEMPLATES

    html = TEMPLATES.get_template("door.html").render(why=why, problem=problem)
    return Response(html.encode(), _HTML, status, _HEADERS)


def _redirect(to: str, headers: dict[str, str] | None = None) -> Response:
    return Response(b"", status=HTTPStatus.SEE_OTHER, headers={**_HEADERS, "Location": to, **(headers or {})})


def _static_file(request: Request) -> Response:
    name = request.path.removeprefix("/page/")
    content = (resources.files("bridge.page") / "static" / name).read_bytes()
    return Response(content, f"{_FILES[name]}; charset=utf-8", headers=_HEADERS | {"Cache-Control": "max-age=600"})
