"""Getting a document accepted: as HTML if possible, else plain, and shorter if need be."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from bridge.channels.telegram.causes import Cause, Refused
from bridge.channels.telegram.client import Text
from bridge.text.document import Document
from bridge.text.render import TELEGRAM_LENGTH, as_html, as_plain

T = TypeVar("T")

_SHORTEST = TELEGRAM_LENGTH // 8
_INVISIBLE_DIGITS = "\u2061\u2062\u2063\u2064"


def marker_of(watcher: str) -> str:
    """Invisible characters that tell our message from a gateway's reply, even one that quotes our screen."""
    return "".join(
        _INVISIBLE_DIGITS[byte % 4] for byte in hashlib.sha256(watcher.encode(errors="replace")).digest()[:16]
    )


async def deliver(
    document: Document, post: Callable[[Text], Awaitable[T]], *, html: bool = True, marker: str = ""
) -> tuple[T, bool]:
    """What `post` returned, and whether that was for HTML. The marker ends the top line."""
    length = TELEGRAM_LENGTH
    while True:
        top, newline, rest = (as_html if html else as_plain)(document, length - len(marker)).partition("\n")
        try:
            return await post(Text(top + marker + newline + rest, html)), html
        except Refused as refused:
            if refused.cause is Cause.TOO_LONG and length > _SHORTEST:
                length //= 2
            elif html and refused.cause in (Cause.BAD_MARKUP, Cause.REFUSED):  # an unknown refusal may be of a tag
                html = False
            else:
                raise
