"""The calls for a bot that no gateway shares: on Hermes' bot they would take the agent's messages and its menu.

Strangers can write to any bot, so of an update only a few fields are read, and none is trusted.
"""

import contextlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import telegram
from telegram.warnings import PTBUserWarning

from bridge.channels.telegram.account import ChatPlace
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi
from exporter.screen.document import Button, Buttons

LONGEST_POLL = 50
FULL_BATCH = 100

warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'", PTBUserWarning)


@dataclass(frozen=True, repr=False)
class Sender:
    user: int
    name: str
    place: ChatPlace
    chat_name: str
    """Such as `@news`, if the chat is public."""
    is_private: bool


@dataclass(frozen=True, repr=False)
class Said:
    sender: Sender
    message_id: int
    text: str
    at: float


@dataclass(frozen=True, repr=False)
class Tap:
    """It has no time of its own, but Telegram drops one that was not fetched within 150 seconds."""

    sender: Sender
    message_id: int
    id: str
    data: str
    html: str
    """The tapped message; empty if Telegram no longer has it."""
    buttons: Buttons


class UpdateBatch(NamedTuple):
    updates: list[Said | Tap | None]
    """`None` stands for one that is neither a person's own message nor a tap."""
    offset: int
    """Given to the next fetch, it makes Telegram forget these."""
    unsigned: str = ""
    """All that was said in a chat's name: by an anonymous admin, or as a channel's post."""


class OwnBot(BotApi):
    async def fetch(self, offset: int = 0, wait: int = LONGEST_POLL, *, posts: bool = False) -> UpdateBatch:
        """Waits up to `wait` seconds for an update. Raises a `CONFLICT` if another program has this bot's updates."""
        kinds = ["message", "callback_query", *(["channel_post"] if posts else ())]
        asked = {"offset": offset, "timeout": wait, "allowed_updates": kinds}

        async def call() -> UpdateBatch:
            # Not `get_updates`: one update that it cannot parse would lose the batch and its ids, for ever.
            found = await self._bot.do_api_request("getUpdates", asked, read_timeout=wait + self._timeout)
            # Ids start anew at random after a quiet week, so only those just below the offset are repeats.
            new = [each for each in found if not offset - FULL_BATCH <= each["update_id"] < offset]
            return UpdateBatch(
                [_read(each) for each in new],
                new[-1]["update_id"] + 1 if new else offset,
                " ".join(map(_unsigned, new)),
            )

        return await self._guarded(call, wait)

    async def answer_tap(self, tap: Tap, text: str) -> None:
        await self._guarded(lambda: self._bot.answer_callback_query(tap.id, text))

    async def remove_buttons(self, chat: str, message_id: int) -> None:
        try:
            await self._guarded(lambda: self._bot.edit_message_reply_markup(chat, message_id))
        except BotRefused as refused:
            if refused.cause is not BotError.NOT_MODIFIED:
                raise

    async def set_menu(self, chat: str, commands: Mapping[str, str]) -> None:
        """For that chat alone, so that strangers see none."""
        await self._guarded(
            lambda: self._bot.set_my_commands(list(commands.items()), telegram.BotCommandScopeChat(chat))
        )

    async def has_webhook(self) -> bool:
        return bool((await self._guarded(self._bot.get_webhook_info)).url)


def _read(fields: dict[str, Any]) -> Said | Tap | None:
    with contextlib.suppress(Exception):  # a wrong shape fails inside the library, as any kind of error
        update = telegram.Update.de_json(fields)
        if (query := update.callback_query) and (tapped := query.message):
            sender, data = _sender(query.from_user, tapped), str(query.data)
            if not isinstance(tapped, telegram.Message) or not tapped.text:
                return Tap(sender, int(tapped.message_id), str(query.id), data, "", ())
            rows = tapped.reply_markup.inline_keyboard if tapped.reply_markup else ()
            buttons = tuple(tuple(Button(each.text, str(each.callback_data)) for each in row) for row in rows)
            return Tap(sender, int(tapped.message_id), str(query.id), data, tapped.text_html, buttons)
        message = update.message
        # What is forwarded, or sent through another bot or in a chat's name, is not that person's own word.
        if message and message.from_user and not (message.forward_origin or message.via_bot or message.sender_chat):
            sender = _sender(message.from_user, message)
            return Said(sender, int(message.message_id), str(message.text or ""), message.date.timestamp())
    return None


def _unsigned(fields: dict[str, Any]) -> str:
    message = fields.get("message") or fields.get("channel_post")
    return str(message.get("text")) if isinstance(message, dict) and "sender_chat" in message else ""


def _sender(user: telegram.User, message: telegram.MaybeInaccessibleMessage) -> Sender:
    # Outside a forum, a reply has a thread id too, which cannot be sent to.
    topic = message.message_thread_id if isinstance(message, telegram.Message) and message.is_topic_message else None
    chat = message.chat
    place = ChatPlace(str(int(chat.id)), int(topic) if topic else None)
    return Sender(int(user.id), str(user.first_name), place, f"@{chat.username or ''}".lower(), chat.type == "private")
