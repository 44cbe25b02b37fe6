"""One call to Discord, and its answer in our own words. None of Discord's text goes further than this file."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from exporter import __version__
from exporter.base.clock import DAY
from exporter.base.files import MB
from exporter.base.http_client import FetchFailed, Reply, fetch
from exporter.hermes.fields import to_number

_DEADLINE = 15.0
_UNNAMED_WAIT = 5.0
_USER_AGENT = f"DiscordBot (hermes-exporter, {__version__})"

SILENT_FLAG = 4096
"""A message with this flag notifies nobody."""

GREEN, YELLOW, RED, BLUE, GREY = 0x2ECC71, 0xF1C40F, 0xE74C3C, 0x3498DB, 0x95A5A6


class ApiError(StrEnum):
    MESSAGE_GONE = "message_gone"
    WEBHOOK_GONE = "webhook_gone"
    BAD_TOKEN = "bad_token"
    CHANNEL_GONE = "channel_gone"
    SHUT_OUT = "shut_out"
    THREAD_CLOSED = "thread_closed"
    NEEDS_THREAD = "needs_thread"
    FLOOD = "flood"
    OLD_MESSAGE_FLOOD = "edit_limit"
    NETWORK = "network"
    BAD_ANSWER = "bad_answer"
    REFUSED = "refused"


ADVICE = {
    ApiError.MESSAGE_GONE: "the message was deleted",
    ApiError.WEBHOOK_GONE: (
        "the webhook was deleted, so nothing more is sent to it; "
        "put a new one's URL in `bridge.discord.webhook_url_file` and restart the bridge"
    ),
    ApiError.BAD_TOKEN: "the token was refused; copy the webhook's URL or the bot's token again and restart the bridge",
    ApiError.CHANNEL_GONE: "the channel or thread is gone; check any `thread_id` in the webhook's URL",
    ApiError.SHUT_OUT: "rights are missing; allow View Channel, Send Messages in Threads and Embed Links there",
    ApiError.THREAD_CLOSED: "the thread is archived or locked; open it again",
    ApiError.NEEDS_THREAD: "a forum takes messages only in a post; add `?thread_id=ID` to the webhook's URL",
    ApiError.FLOOD: "calls wait out Discord's rate limit; if it recurs, raise `bridge.period`",
    ApiError.OLD_MESSAGE_FLOOD: "edits wait out Discord's limit for old messages; if it recurs, raise `bridge.period`",
    ApiError.NETWORK: "Discord gave no answer; check the network and any proxy",
    ApiError.BAD_ANSWER: "the answer was not Discord's; check any proxy, the webhook URL and `bridge.discord.api_url`",
    ApiError.REFUSED: "Discord refused the message for a reason unknown to this release; please report it",
}

# The status alone cannot tell a deleted message from a deleted webhook: both are 404.
_BY_CODE = {
    10003: ApiError.CHANNEL_GONE,
    10008: ApiError.MESSAGE_GONE,
    10015: ApiError.WEBHOOK_GONE,
    30046: ApiError.OLD_MESSAGE_FLOOD,
    50027: ApiError.BAD_TOKEN,
    50083: ApiError.THREAD_CLOSED,
    160005: ApiError.THREAD_CLOSED,
    220001: ApiError.NEEDS_THREAD,
}
_BY_STATUS = {
    400: ApiError.REFUSED,
    401: ApiError.BAD_TOKEN,
    403: ApiError.SHUT_OUT,
    413: ApiError.REFUSED,
    429: ApiError.FLOOD,
}


class DiscordRefused(Exception):
    def __init__(self, cause: ApiError, *, maybe_done: bool = False, wait: float = 0) -> None:
        super().__init__(cause.value)
        self.cause = cause
        self.maybe_done = maybe_done
        self.wait = wait


class Posted(NamedTuple):
    message_id: str
    wait: float
    """How long until Discord takes another such call."""


class Hold(msgspec.Struct, frozen=True):
    """A wait that Discord asked for. It is stored, since `once` and a restart must keep it too."""

    start: float = 0
    seconds: float = 0

    def holds(self, now: float) -> bool:
        return 0 <= now - self.start < self.seconds


class _DiscordAnswer(msgspec.Struct):
    id: str | None = None
    code: int | None = None
    retry_after: float | None = None


async def call(
    method: str,
    url: str,
    message: Mapping[str, object],
    *,
    query: Mapping[str, str] | None = None,
    token: str | None = None,
    picture: bytes | None = None,
) -> Posted:
    """Create or edit a message. Raises `DiscordRefused`."""
    headers = {"User-Agent": _USER_AGENT} | ({"Authorization": f"Bot {token}"} if token else {})
    body = {**message, "allowed_mentions": {"parse": []}}  # an edit does not inherit it
    sent: dict[str, Any] = {"json": body}
    if picture:
        sent = {"data": {"payload_json": json.dumps(body)}, "files": {"files[0]": ("chart.png", picture, "image/png")}}
    try:
        reply = await fetch(url, deadline=_DEADLINE, method=method, headers=headers, limit=MB, params=query, **sent)
    except FetchFailed as error:
        raise DiscordRefused(ApiError.NETWORK, maybe_done=error.maybe_received) from None
    return _understand(reply)


def _understand(reply: Reply) -> Posted:
    try:
        answer = msgspec.json.decode(reply.body, type=_DiscordAnswer)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        answer = _DiscordAnswer()
    headers = reply.headers
    if reply.status == 200 and answer.id and answer.id.isascii() and answer.id.isdigit():
        spent = to_number(headers.get("X-RateLimit-Remaining")) == 0
        return Posted(answer.id, _seconds(headers.get("X-RateLimit-Reset-After")) if spent else 0)
    if reply.status >= 500:
        raise DiscordRefused(ApiError.NETWORK, maybe_done=True)
    cause = _BY_CODE.get(answer.code or 0) or _BY_STATUS.get(reply.status, ApiError.BAD_ANSWER)
    if cause in (ApiError.FLOOD, ApiError.OLD_MESSAGE_FLOOD):
        raise DiscordRefused(
            cause, wait=_seconds(answer.retry_after) or _seconds(headers.get("Retry-After")) or _UNNAMED_WAIT
        )
    raise DiscordRefused(cause, maybe_done=200 <= reply.status < 300)


def _seconds(value: object) -> float:
    return min(max(to_number(value) or 0, 0), DAY)
