"""The Bot API calls that are harmless beside a gateway that polls with the same token."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple, Self, TypeVar

import httpx
import telegram
from telegram.request import HTTPXRequest

from bridge.channels.telegram.account import Bot, ChatPlace
from bridge.channels.telegram.answers import interpret
from exporter.base.errors import SetupError
from exporter.base.http_client import client_options
from exporter.screen.document import Buttons

T = TypeVar("T")

_TIMEOUT = 10.0
# A send that we give up on may still arrive, and its repeat is then a duplicate.
_SEND_PATIENCE = 3
_NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)


class Text(NamedTuple):
    body: str
    html: bool
    buttons: Buttons = ()

    @property
    def keyboard(self) -> telegram.InlineKeyboardMarkup | None:
        rows = [
            [telegram.InlineKeyboardButton(label, callback_data=data) for label, data in row] for row in self.buttons
        ]
        return telegram.InlineKeyboardMarkup(rows) if rows else None

    @property
    def parse_mode(self) -> str | None:
        return "HTML" if self.html else None


@dataclass(frozen=True)
class Pin:
    message_id: int
    thread_id: int | None
    text: str
    may_be_ours: bool


@dataclass(frozen=True)
class Rights:
    post: bool
    pin: bool


class BotApi:
    """Every method raises `BotRefused` and nothing else."""

    def __init__(self, account: Bot, timeout: float = _TIMEOUT) -> None:
        self._bot_id = account.bot_id
        self._timeout = timeout
        self.answered_at: float | None = None
        """By Telegram's own clock, which also dates its messages. Ours may be wrong."""
        try:
            self._request = HTTPXRequest(
                connect_timeout=timeout,
                read_timeout=timeout,
                write_timeout=timeout,
                proxy=account.proxy.url if account.proxy else None,
                httpx_kwargs=client_options(account.api_url) | {"event_hooks": {"response": [self._note_time]}},
            )
        except (RuntimeError, ImportError, ValueError, OSError):
            raise SetupError(
                "the proxy or certificate variables cannot be used for Telegram; "
                "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None
        # Never initialised: that would cost a call, and its error quotes the token.
        self._bot = telegram.Bot(
            account.token,
            f"{account.api_url.rstrip('/')}/bot",
            request=self._request,
            get_updates_request=self._request,
        )

    async def send(
        self,
        place: ChatPlace,
        text: Text,
        *,
        ring: bool = False,
        reply_to: int | None = None,
        photo: bytes | None = None,
    ) -> int:
        """Under a photo, the text is its caption."""
        reply = telegram.ReplyParameters(reply_to, allow_sending_without_reply=True) if reply_to else None
        options: dict[str, Any] = {
            "parse_mode": text.parse_mode,
            "reply_markup": text.keyboard,
            "message_thread_id": place.thread_id,
            "disable_notification": not ring,
            "reply_parameters": reply,
            "read_timeout": _SEND_PATIENCE * self._timeout,
        }

        async def call() -> int:
            if photo:
                return (await self._bot.send_photo(place.chat, photo, text.body, **options)).message_id
            message = await self._bot.send_message(place.chat, text.body, link_preview_options=_NO_PREVIEW, **options)
            return message.message_id

        return await self._guarded(call)

    async def edit(self, chat: str, message_id: int, text: Text) -> None:
        await self._guarded(
            lambda: self._bot.edit_message_text(
                text.body,
                chat,
                message_id,
                parse_mode=text.parse_mode,
                reply_markup=text.keyboard,
                link_preview_options=_NO_PREVIEW,
            )
        )

    async def pin(self, chat: str, message_id: int) -> None:
        await self._guarded(lambda: self._bot.pin_chat_message(chat, message_id, disable_notification=True))

    async def unpin(self, chat: str, message_id: int) -> None:
        await self._guarded(lambda: self._bot.unpin_chat_message(chat, message_id))

    async def pinned(self, chat: str) -> Pin | None:
        """Of the chat's pins, the one that was sent last."""
        message = (await self._guarded(lambda: self._bot.get_chat(chat))).pinned_message
        if message is None:
            return None
        # A channel's posts do not say who wrote them.
        by_our_bot = message.from_user.id == self._bot_id if message.from_user else message.chat.type == "channel"
        thread_id = message.message_thread_id if message.is_topic_message else None
        return Pin(message.message_id, thread_id, message.text or "", by_our_bot and not message.forward_origin)

    async def username(self) -> str:
        return (await self._guarded(self._bot.get_me)).username or ""

    async def rights(self, chat: str) -> Rights:
        about = await self._guarded(lambda: self._bot.get_chat(chat))
        if about.type == "private":
            return Rights(post=True, pin=True)
        member = await self._guarded(lambda: self._bot.get_chat_member(chat, self._bot_id))
        if isinstance(member, telegram.ChatMemberAdministrator):
            if about.type == "channel":
                return Rights(bool(member.can_post_messages), bool(member.can_edit_messages))
            return Rights(post=True, pin=bool(member.can_pin_messages))
        if isinstance(member, telegram.ChatMemberRestricted):
            return Rights(member.can_send_messages, pin=False)
        may_post = member.status == "member" and about.permissions and about.permissions.can_send_messages
        return Rights(bool(may_post), pin=False)

    async def close(self) -> None:
        await self._request.shutdown()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _note_time(self, response: httpx.Response) -> None:
        date = parsedate_tz(response.headers.get("Date", ""))
        self.answered_at = mktime_tz(date) if date else None

    async def _guarded(self, call: Callable[[], Awaitable[T]], wait: float = 0) -> T:
        try:
            # The library's timeouts are for each read, which an answer that trickles in never reaches.
            async with asyncio.timeout(wait + (_SEND_PATIENCE + 2) * self._timeout):
                await self._request.initialize()  # no call; it lets a closed channel say that the monitor has stopped
                return await call()
        except Exception as error:  # an answer of the wrong shape fails inside the library, as any kind of error
            refused = interpret(error)
        # Raised out here, so that it carries no link to the library's error, whose text and URL hold the token.
        raise refused
