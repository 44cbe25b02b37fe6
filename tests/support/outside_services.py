"""Stand-ins for the model providers' usage endpoints and GitHub's releases, and a server that misbehaves.

with FakeProviders() as providers:
    providers.answers["/api/oauth/usage"]["five_hour"]["utilization"] = 95
    watch = providers.watch(home, now=NOW)          # not offline, and every URL is on loopback

with Misbehaving("huge") as server:                 # see FAULTS
    ...
"""

import base64
import contextlib
import json
import socket
import threading
import zlib
from datetime import UTC, datetime

from tests.support.homes import STORES_NOW
from tests.support.loopback import Canned, LoopbackServer, Response
from tests.support.scraping import Watch

RELEASES_PATH = "/repos/NousResearch/hermes-agent/releases"


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


def jwt(expires_at, account="acct-1"):
    claims = {"exp": expires_at, "https://api.openai.com/auth": {"chatgpt_account_id": account}}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({"a": 1}, claims))
    return ".".join((*parts, "SIGNATURE"))


# Short enough to pass the general cleaner, so that a leak would show.
CLAUDE_TOKEN, OPENROUTER_KEY = "sk-ant-oat-mine", "sk-or-mine"
CODEX_TOKEN = jwt(4_000_000_000)


def log_in(home):
    """A login to each provider, where Hermes keeps them."""
    home.mkdir(parents=True, exist_ok=True)
    (home / ".env").write_text(f"ANTHROPIC_TOKEN={CLAUDE_TOKEN}\nOPENROUTER_API_KEY={OPENROUTER_KEY}\n")
    codex = {"tokens": {"access_token": CODEX_TOKEN, "refresh_token": "refresh-mine"}}
    (home / "auth.json").write_text(json.dumps({"version": 1, "providers": {"openai-codex": codex}}))
    return home


def claude_limit(kind, percent, resets_at=None, model=None, severity="normal"):
    scope = model and {"model": {"id": None, "display_name": model}, "surface": None}
    return {"kind": kind, "percent": percent, "severity": severity, "resets_at": resets_at, "scope": scope}


def usual_answers(now=STORES_NOW):
    return {
        "/api/oauth/usage": {
            "five_hour": {"utilization": 31.0, "resets_at": iso(now + 3870.5)},
            "seven_day": {"utilization": 64.0, "resets_at": iso(now + 183000)},
            "seven_day_opus": None,
            "seven_day_sonnet": None,
            "limits": [
                claude_limit("session", 31, iso(now + 3870.5)),
                claude_limit("weekly_all", 64, iso(now + 183000)),
                claude_limit("weekly_scoped", 12.5, model="Opus"),
            ],
        },
        "/api/codex/usage": {
            "plan_type": "pro_lite",
            "rate_limit": {
                "primary_window": {"used_percent": 94, "reset_at": now + 2400, "limit_window_seconds": 18000},
                "secondary_window": {"used_percent": 51, "reset_at": now + 432000, "limit_window_seconds": 604800},
            },
            "credits": {"has_credits": False, "balance": "0"},
        },
        "/credits": {"data": {"total_credits": 50, "total_usage": 37.66}},
        "/key": {"data": {"limit": 20, "limit_remaining": 15, "limit_reset": "monthly", "usage": 5}},
    }


class FakeProviders(LoopbackServer):
    """All three on one port. An answer is a JSON value or a `Response`."""

    def __init__(self):
        self.answers = usual_answers()
        self.requests = []
        super().__init__()

    def answer(self, request):
        self.requests.append(request)
        if request.method != "GET" or request.path not in self.answers:
            return Response(404, {"error": "not found"})
        oauth = request.path != "/api/oauth/usage" or request.headers["anthropic-beta"] == "oauth-2025-04-20"
        if not oauth or not request.headers.get("Authorization", "").startswith("Bearer "):
            return Response(401, {"error": "unauthorized"})
        answer = self.answers[request.path]
        return answer if isinstance(answer, Response) else Response(200, answer)

    def tokens(self, path):
        return [each.headers["Authorization"].removeprefix("Bearer ") for each in self.requests if each.path == path]

    def watch(self, home, *, limits=None, api_urls=None, **settings):
        urls = dict.fromkeys(("anthropic", "openai-codex", "openrouter"), self.url) | (api_urls or {})
        limits = {"api_urls": urls, **(limits or {})}
        return Watch(home, offline=False, disabled=["release"], limits=limits, **settings)


def release(tag, name=None, published_at=STORES_NOW - 30 * 86400, **more):
    stamp = iso(published_at).replace("+00:00", "Z")
    return {"tag_name": tag, "name": name, "published_at": stamp, "draft": False, "prerelease": False, **more}


class FakeGitHub(LoopbackServer):
    def __init__(self, releases):
        self.releases = releases
        self.refusal = None
        self.requests = []
        self.statuses = []
        super().__init__()

    def answer(self, request):
        response = self.refusal or self._respond(request)
        self.requests.append(request)
        self.statuses.append(response.status)
        return response

    def _respond(self, request):
        if not request.headers.get("User-Agent"):
            return Response(403, "Request forbidden by administrative rules.", "text/html")
        stable = [each for each in self.releases if not each["draft"] and not each["prerelease"]]
        page = self.releases[: min(100, int(request.query.get("per_page", 30)))]
        body = {f"{RELEASES_PATH}/latest": next(iter(stable), None), RELEASES_PATH: page}.get(request.path)
        if body is None:
            return Response(404, {"message": "Not Found"})
        headers = {"ETag": f'W/"{zlib.crc32(json.dumps(body).encode())}"', "x-ratelimit-remaining": "59"}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(304, headers=headers)
        return Response(200, body, headers=headers)


FAULTS = ("redirect", "garbage", "huge", "cut", "error")
STALLS = ("hang", "drip")


class Misbehaving:
    """`elsewhere` is where it redirects to, and `sent` how many bytes of its gigabyte were taken."""

    def __init__(self, fault):
        self._fault = fault
        self._closing = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.elsewhere = Canned(Response(200, {}))
        self.connections = self.sent = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        with self._listener, contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self.elsewhere.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, connection):
        self.connections += 1
        with connection, contextlib.suppress(OSError):
            connection.recv(65536)
            for chunk in self._chunks():
                connection.sendall(chunk)
                self.sent += len(chunk)

    def _chunks(self):
        status, length, body = {
            "redirect": (f"302 Found\r\nLocation: {self.elsewhere.url}", 0, b""),
            "garbage": ("200 OK", 22, b"<html>PRIVATE-TEXT\xff\xfe\0>"),
            "error": ("500 Oops", 12, b"PRIVATE-TEXT"),
        }.get(self._fault, ("200 OK", 2**30, b"["))
        if self._fault == "hang":
            self._closing.wait()
            return
        yield f"HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n".encode() + body
        while self._fault == "drip" and not self._closing.wait(0.02):
            yield b" "
        if self._fault == "huge":
            yield from (b" " * 2**16 for _ in range(2**14))
