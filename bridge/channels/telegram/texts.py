"""Getting a document accepted: as HTML if possible, else plain, and shorter if need be."""

import contextlib
import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from bridge.channels.telegram.account import ChatPlace
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi, Text
from bridge.text.render import TELEGRAM_LENGTH, as_html, as_plain
from exporter.screen.document import Document

T = TypeVar("T")

_SHORTEST = TELEGRAM_LENGTH // 8
_LONGEST_CAPTION = 1024
_INVISIBLE_DIGITS = "\u2061\u2062\u2063\u2064"


def marker_of(watcher: str) -> str:
    """Invisible characters that tell our message from a gateway's reply, even one that quotes our screen."""
    return "".join(
        _INVISIBLE_DIGITS[byte % 4] for byte in hashlib.sha256(watcher.encode(errors="replace")).digest()[:16]
    )


async def post(
    api: BotApi, place: ChatPlace, document: Document, *, ring: bool = False, reply_to: int | None = None
) -> int:
    """Send a new message, and return its id. A picture that Telegram refuses costs only the picture."""
    picture = document.picture
    if picture and len(as_plain(document)) <= _LONGEST_CAPTION:
        try:
            caption = Text(as_html(document), True, document.buttons)
            return await api.send(place, caption, ring=ring, reply_to=reply_to, photo=picture)
        except BotRefused as refused:
            if refused.cause not in (BotError.REFUSED, BotError.SHUT_OUT, BotError.BAD_MARKUP, BotError.TOO_LONG):
                raise
            picture = None
    message_id, _ = await deliver(document, lambda text: api.send(place, text, ring=ring, reply_to=reply_to))
    if picture:
        with contextlib.suppress(BotRefused):
            await api.send(place, Text("", False), reply_to=message_id, photo=picture)
    return message_id


async def deliver(
    document: Document, call: Callable[[Text], Awaitable[T]], *, html: bool = True, marker: str = ""
) -> tuple[T, bool]:
    """What `call` returned, and whether that was for HTML. The marker ends the top line."""
    length = TELEGRAM_LENGTH
    while True:
        top, newline, rest = (as_html if html else as_plain)(document, length - len(marker)).partition("\n")
        try:
            return await call(Text(top + marker + newline + rest, html, document.buttons)), html
        except BotRefused as refused:
            if refused.cause is BotError.TOO_LONG and length > _SHORTEST:
                length //= 2
            elif html and refused.cause in (
                BotError.BAD_MARKUP,
                BotError.REFUSED,
            ):  # an unknown refusal may be of a tag
                html = False
            else:
                raise
