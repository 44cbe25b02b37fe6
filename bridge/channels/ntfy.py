"""One ntfy topic, for what Apprise cannot do with it: scheduled messages, and a trial that publishes nothing."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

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
_DENIED = Failed("denied", "ntfy denies access to the topic; put a user and password, or a token, in its URL")
_REFUSALS = {
    400: Failed("refused", "ntfy refuses the message; its server needs a message cache, and a delay within its limit"),
    401: _DENIED,
    403: _DENIED,
    404: Failed("too_old", "the server has no sequence ids; it must be ntfy 2.16 or later"),
    429: Failed("limit", "ntfy's limit of messages is used up; raise `bridge.dead_man.after`, or use your own server"),
}
_NOT_NTFY = Failed("bad_answer", "the answer was not ntfy's; check the topic's URL and any proxy")


@dataclass(frozen=True, repr=False)
class Topic:
    url: str
    """For HTTP, and without credentials."""
    login: tuple[str, str] | None = None
    query: tuple[tuple[str, str], ...] = ()

    @property
    def is_public(self) -> bool:
        return urlsplit(self.url).hostname == PUBLIC_HOST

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
        """ntfy checks the route and the rights first, and only then refuses a delay that it cannot read."""
        return await self._call("POST", sequence_id, {"In": "never"}, expected=400)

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
        return _REFUSALS.get(reply.status, _NOT_NTFY) if sequence_id or reply.status != 404 else _NOT_NTFY


def parse_topic(typed: str) -> Topic | None:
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
    return Topic(url, login, own)


def find_dead_man_topic(settings: Settings) -> Topic | None:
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
