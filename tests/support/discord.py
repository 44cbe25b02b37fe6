"""A stand-in for Discord's webhook and bot routes, as strict as its documentation.

with FakeDiscord() as discord:
    run_bridge("once", "--home", home, env=discord.webhook_env(tmp_path))
    discord.messages[0].embed["color"]
    discord.fail(429, retry_after=30)        # the next call; also webhook_deleted, drop_next_answer and hang
assert discord.violations == []              # what a well-behaved client never does
"""

import email
import json
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from tests.support.loopback import LoopbackServer, Response

WEBHOOK_ID, WEBHOOK_TOKEN = "1290000000000000001", "stand-in_Webhook-secret"
BOT_TOKEN = "stand-in.bot.secret"
THREAD = "1290000000000000777"

_ROUTE = re.compile(
    r"/api(?P<version>/v\d+)?/(?:webhooks/(?P<hook>\d+)/(?P<token>[^/]+)(?=/messages/|$)(?:/messages)?"
    r"|channels/(?P<channel>\d+)/messages)(?:/(?P<message>\d+))?"
)
_MENTION = re.compile(r"@everyone|@here|<@[!&]?\d+>")
_CALLS_PER_WINDOW = 5


@dataclass
class Message:
    id: str
    channel: str
    by_webhook: bool
    versions: list = field(default_factory=list)
    deleted: bool = False

    @property
    def embed(self):
        (embed,) = self.versions[-1]["embeds"]
        return embed

    @property
    def text(self):
        return "\n".join([self.versions[-1].get("content", ""), *(t for t, _ in _embed_texts(self.versions[-1]))])

    @property
    def silent(self):
        return bool(self.versions[0].get("flags", 0) & 4096)


def _embed_texts(body):
    for embed in body.get("embeds", ()):
        yield embed.get("title", ""), 256
        yield embed.get("description", ""), 4096
        yield embed.get("footer", {}).get("text", ""), 2048
        for each in embed.get("fields", ()):
            yield from ((each["name"], 256), (each["value"], 1024))


def _is_valid(body):
    embeds, texts = body.get("embeds", ()), list(_embed_texts(body))
    fields = [each for embed in embeds for each in embed.get("fields", ())]
    return (
        bool(body.get("content", "").strip() or any(text.strip() for text, _ in texts))
        and len(body.get("content", "")) <= 2000
        and len(body.get("nonce", "")) <= 25
        and len(embeds) <= 10
        and all(len(embed.get("fields", ())) <= 25 and 0 <= embed.get("color", 0) <= 0xFFFFFF for embed in embeds)
        and all(each["name"].strip() and each["value"].strip() for each in fields)
        and all(len(text) <= limit for text, limit in texts)
        and sum(len(text) for text, _ in texts) <= 6000
    )


def _payload(request):
    """The JSON body. A form has it in `payload_json`; its files are added as `files`, by their names."""
    content_type = request.headers.get("Content-Type", "")
    if not content_type.startswith("multipart/form-data"):
        return request.params
    form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + request.body)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
    files = {part.get_filename(): part.get_payload(decode=True) for key, part in parts.items() if key[:6] == "files["}
    return json.loads(parts["payload_json"].get_payload(decode=True)) | {"files": files}


def _error(status, code=0, **more):
    return Response(status, {"message": "PRIVATE-TEXT", "code": code, **more})


class FakeDiscord(LoopbackServer):
    """`now` is the clock of its rate limits: five calls in two seconds for a webhook, in five for a channel."""

    def __init__(self, now=time.monotonic):
        self.now = now
        self.messages, self.requests, self.pings, self.violations = [], [], [], []
        self.webhook_deleted = self.drop_next_answer = self.hang = False
        self._told_of_deletion = False
        self._faults, self._nonces = [], {}
        self._calls, self._closed_until = defaultdict(list), defaultdict(float)
        self._lock = threading.Lock()
        super().__init__()
        self.webhook_url = f"{self.url}/api/webhooks/{WEBHOOK_ID}/{WEBHOOK_TOKEN}"
        self.bot_env = {
            "HERMES_BRIDGE_DISCORD_TURN_CARDS": "true",
            "HERMES_BRIDGE_DISCORD_TOKEN": BOT_TOKEN,
            "HERMES_BRIDGE_DISCORD_API_URL": f"{self.url}/api/v10",
        }

    def webhook_env(self, folder):
        (folder / "webhook").write_text(f"{self.webhook_url}\n")
        return {"HERMES_BRIDGE_DISCORD_WEBHOOK_URL_FILE": str(folder / "webhook")}

    @property
    def standing(self):
        return [message for message in self.messages if not message.deleted]

    def fail(self, status, code=0, **more):
        self._faults.append(_error(status, code, **more))

    def answer(self, request):
        self.requests.append(request)
        if self.hang:
            self.closing.wait()
            return None
        with self._lock:
            response = self._answer(request)
            dropped, self.drop_next_answer = self.drop_next_answer, False
        return None if dropped else response

    def _answer(self, request):
        route = _ROUTE.fullmatch(request.path)
        if route is None or request.method != ("PATCH" if route["message"] else "POST"):
            return self._violation("an unknown route", _error(404))
        if route["version"] != "/v10":
            self.violations.append("a deprecated version of the API")
        if not re.fullmatch(r"DiscordBot \(.+, .+\)", request.headers.get("User-Agent", "")):
            return self._violation("no DiscordBot user agent", _error(403, 40333))
        bucket, window = (route["hook"], 2) if route["hook"] else (route["channel"], 5)
        recent = self._calls[bucket] = [at for at in self._calls[bucket] if at > self.now() - window]
        if self.now() < self._closed_until[bucket] or len(recent) >= _CALLS_PER_WINDOW:
            return self._violation("a call against the rate limit", _error(429, retry_after=window))
        recent.append(self.now())
        if self._faults:
            fault = self._faults.pop(0)
            if fault.status == 429 and fault.body["code"] != 30046:
                self._closed_until[bucket] = self.now() + fault.body["retry_after"]
            if fault.status == 429 and route["version"] in (None, "/v6"):  # the default, which counts milliseconds
                fault.body["retry_after"] *= 1000
            return fault
        response = self._refusal(route, request) or self._write(route, request)
        response.headers["X-RateLimit-Remaining"] = _CALLS_PER_WINDOW - len(recent)
        response.headers["X-RateLimit-Reset-After"] = f"{recent[0] + window - self.now() + 0.001:.3f}"
        return response

    def _refusal(self, route, request):
        if route["hook"] and (self.webhook_deleted or route["hook"] != WEBHOOK_ID):
            if self._told_of_deletion:
                self.violations.append("another call to a deleted webhook")
            self._told_of_deletion = True
            return _error(404, 10015)
        if route["hook"] and route["token"] != WEBHOOK_TOKEN:
            return _error(401, 50027)
        if route["channel"] and request.headers.get("Authorization") != f"Bot {BOT_TOKEN}":
            return _error(401)
        return None if _is_valid(_payload(request)) else self._violation("a bad body", _error(400, 50035))

    def _write(self, route, request):
        body, channel = _payload(request), route["channel"] or request.query.get("thread_id", "main")
        if body.get("allowed_mentions") != {"parse": []}:
            self.violations.append("mentions were allowed")
            self.pings += _MENTION.findall(body.get("content", ""))
        if route["message"]:
            found = (each for each in self.standing if (each.id, each.channel) == (route["message"], channel))
            if (message := next(found, None)) is None:
                return _error(404, 10008)
        elif route["channel"] and body.get("enforce_nonce") and body["nonce"] in self._nonces:
            return Response(200, {"id": self._nonces[body["nonce"]]})
        else:
            message = Message(str(1300000000000000000 + len(self.messages)), channel, bool(route["hook"]))
            self._nonces[body.get("nonce")] = message.id
        message.versions.append(body)
        if message not in self.messages:
            self.messages.append(message)
        if route["hook"] and not route["message"] and request.query.get("wait") != "true":
            return Response(204)
        return Response(200, {"id": message.id, "channel_id": channel})

    def _violation(self, what, response):
        self.violations.append(what)
        return response
