"""Asking a service from a slow source's fetch. Whatever goes wrong is `Unknown`, in a few fixed words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from exporter.base.clock import DAY
from exporter.base.errors import Unknown
from exporter.hermes.fields import to_number
from exporter.sdk.background import Throttled
from exporter.sdk.script_json import to_typed_time

if TYPE_CHECKING:
    from exporter.base.http_client import Reply

NOT_MODIFIED = 304
NO_ANSWER_YET = "no answer yet"
_LONGEST_PAUSE = DAY


class Refused(Unknown):
    """A 401 or 403. The body may tell why, and is never shown."""

    def __init__(self, reason: str, body: bytes = b"") -> None:
        super().__init__(reason)
        self.body = body


def get(url: str, *, deadline: float, **options: Any) -> "Reply":
    """With any status. `options` are those of `fetch`."""
    import asyncio

    from exporter.base.http_client import FetchFailed, fetch

    try:
        return asyncio.run(fetch(url, deadline=deadline, **options))
    except FetchFailed as error:
        raise Unknown(error.cause) from None


def ask(url: str, headers: Mapping[str, str], *, deadline: float, limit: int, now: float) -> "Reply":
    """A 200, or a 304 to a request that allowed one."""
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise Unknown("the token holds a character that cannot be sent")
    reply = get(url, deadline=deadline, headers=headers, limit=limit)
    if reply.status == 200 or (reply.status == NOT_MODIFIED and "If-None-Match" in headers):
        return reply
    pause = _pause(reply.headers, now)
    if reply.status == 429 or (reply.status == 403 and pause is not None):
        raise Throttled("rate limited", min(pause or 0, _LONGEST_PAUSE))
    if reply.status in (401, 403):
        raise Refused(f"refused with HTTP {reply.status}", reply.body)
    words = "redirected" if 300 <= reply.status < 400 else "failed"
    raise Unknown(f"{words} with HTTP {reply.status}")


def _pause(headers: Mapping[str, str], now: float) -> float | None:
    if (seconds := to_number(headers.get("retry-after"))) is not None:
        return seconds
    # GitHub sends the reset time with every answer, so it counts only once nothing is left.
    spent = headers.get("x-ratelimit-remaining", "0") == "0"
    until = to_typed_time(headers.get("retry-after") or (headers.get("x-ratelimit-reset") if spent else None))
    return None if until is None else until - now
