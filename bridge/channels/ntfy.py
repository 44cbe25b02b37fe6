"""One ntfy topic, for what Apprise cannot do with it: scheduled messages, and a trial that publishes nothing."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from bridge.channels.credentials import read_url
from bridge.channels.interface import Confirmed, Delivery, Failed
from bridge.settings import Settings
from bridge.text.render import as_text
from exporter.base.errors import SetupError
from exporter.base.files import MB
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.logs import keep_secret
from exporter.screen.document import Document
from exporter.settings import values

PUBLIC_HOST = "ntfy.sh"
DEAD_MAN_KEY = "bridge.dead_man.ntfy_url_file"
LOUD, QUIET = "high", "low"

_DEADLINE = 10.0
_SCHEMES = {"http": "http", "https": "https", "ntfy": "http", "ntfys": "https"}
_TOPIC = re.compile(r"/[\w-]{1,64}", re.ASCII)
_DENIED = ("denied", "ntfy denies access to the topic; put a user and password, or a token, in its URL")
_USED_UP = (
    "limit",
    "ntfy's limit is used up, which all senders at this IP address share and which starts anew at 00:00 UTC; "
    "raise `bridge.dead_man.after` on each monitor here, or use your own server",
)
_REFUSALS = {
    400: ("refused", "ntfy refuses the message; its server needs a message cache, and a delay within its limit"),
    401: _DENIED,
    403: _DENIED,
    404: ("too_old", "the server has no sequence ids; it must be ntfy 2.16 or later"),
    429: _USED_UP,
}
_NOT_NTFY = Failed("bad_answer", "the answer was not ntfy's; check the topic's URL and any proxy")


class Allowance(msgspec.Struct):
    messages: int
    messages_remaining: int


class _NtfyAccount(msgspec.Struct):
    stats: Allowance


@dataclass(frozen=True, repr=False)
class NtfyTopic:
    url: str
    """For HTTP, and without credentials."""
    login: tuple[str, str] | None = None
    query: tuple[tuple[str, str], ...] = ()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        return await self.publish(as_text(message), ring=ring)

    async def publish(self, text: str, *, ring: bool, sequence_id: str = "", delay: float = 0) -> Delivery:
        """It replaces the waiting message of the same `sequence_id`."""
        headers = {"Title": "Hermes", "Priority": LOUD if ring else QUIET} | ({"In": f"{delay:.0f}s"} if delay else {})
        return await self._call("POST", sequence_id, headers, text)

    async def withdraw(self, sequence_id: str) -> Delivery:
        return await self._call("DELETE", sequence_id, {})

    async def rehearse(self, sequence_id: str = "") -> Delivery:
        """ntfy checks the route and the rights, then refuses a delay that it cannot read, and only then counts."""
        outcome = await self._call("POST", sequence_id, {"In": "never"}, expected=400)
        allowance = await self.allowance() if isinstance(outcome, Confirmed) else None
        return Failed(*_USED_UP) if allowance and not allowance.messages_remaining else outcome

    async def allowance(self) -> Allowance | None:
        """Today's count, which is the IP address's unless the user has a plan. `None` if the server does not tell."""
        url = f"{self.url.rpartition('/')[0]}/v1/account"
        with suppress(FetchFailed, msgspec.MsgspecError):
            reply = await fetch(url, deadline=_DEADLINE, limit=MB, auth=self.login, params=self.query)
            return msgspec.json.decode(reply.body, type=_NtfyAccount).stats
        return None

    async def _call(
        self, method: str, sequence_id: str, headers: dict[str, str], text: str = "", expected: int = 200
    ) -> Delivery:
        url = f"{self.url}/{sequence_id}".rstrip("/")
        request: dict[str, Any] = {"auth": self.login, "params": self.query}
        try:
            reply = await fetch(
                url, deadline=_DEADLINE, method=method, headers=headers, limit=MB, content=text, **request
            )
        except FetchFailed as error:
            return Failed("network", f"ntfy gave no answer ({error.cause}); check the topic's URL and the network")
        # A captive portal answers 200 too.
        if reply.status == expected and reply.body.startswith((b'{"id"', b'{"code"')):
            return Confirmed()
        refusal = _REFUSALS.get(reply.status) if sequence_id or reply.status != 404 else None
        return Failed(*refusal, needs_a_person=True) if refusal else _NOT_NTFY


def parse_topic(typed: str) -> NtfyTopic | None:
    """As a browser or as Apprise spells it, so that one file can serve a channel and the dead-man."""
    try:
        parts = urlsplit(typed)
        scheme, server, path = _SCHEMES[parts.scheme], parts.netloc.rpartition("@")[2], parts.path.rstrip("/")
        if parts.scheme.startswith("ntfy") and (not path or server.lower() == PUBLIC_HOST):
            scheme, server, path = "https", PUBLIC_HOST, path or f"/{server}"
        url = values.url(f"{scheme}://{server}{path}")
    except (KeyError, ValueError):
        return None
    if not _TOPIC.fullmatch(path):
        return None
    query = dict(parse_qsl(parts.query))
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    # ntfy takes a token as the password of no user.
    token = query.get("token") or ("" if password else user)
    login = ("", token) if token else (user, password) if password else None
    own = (("auth", query["auth"]),) if "auth" in query and not login else ()
    keep_secret(url)
    return NtfyTopic(url, login, own)


def push_every(settings: Settings) -> float:
    """Each push is one of the day's messages. What is left of `after` is for an outage, and for a second try."""
    after = settings.bridge.dead_man.after
    return min(after * 2 / 3, after - 2 * settings.bridge.period)


def find_dead_man_topic(settings: Settings) -> NtfyTopic | None:
    dead_man = settings.bridge.dead_man
    if dead_man.ntfy_url_file is None:
        return None
    if (topic := parse_topic(read_url(dead_man.ntfy_url_file, DEAD_MAN_KEY))) is None:
        raise SetupError(f"`{DEAD_MAN_KEY}` must hold the URL of one ntfy topic, like https://ntfy.sh/TOPIC")
    if dead_man.after < 2 * settings.bridge.period:
        raise SetupError(
            "`bridge.dead_man.after` must be at least twice `bridge.period`, or it would fire while the bridge lives"
        )
    return topic
