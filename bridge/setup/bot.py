"""Which bot posts, and to whom."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import click

from bridge.channels.credentials import find_hermes_bot
from bridge.channels.telegram.account import TOKEN_SHAPE, TOKEN_VARIABLE, Bot, find_account, find_proxy
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi
from bridge.channels.telegram.pairing import pair
from bridge.channels.telegram.settings import TelegramSettings
from bridge.control.access import refuse_hermes_bot
from bridge.control.buttons import CONTROL_FORMAT
from bridge.host.state import bridge_folder
from bridge.settings import Settings
from bridge.setup.questions import Questions
from exporter.base.clean import clean
from exporter.base.clock import MINUTE
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.base.store import Stored
from exporter.service.draft import Draft
from exporter.service.manager import wait_until
from exporter.settings import values
from exporter.settings.secrets import read_secret

T = TypeVar("T")

_TO_PAIR, _TO_TRY = 10 * MINUTE, 3 * MINUTE
_UNSIGNED = (
    "\n! That came from an anonymous admin or as a channel's post, and Telegram does not say who wrote those.\n"
    "Turn off Remain Anonymous, and send this new code. For a channel, which takes no commands, use --chat-id."
)
_WHY_ITS_OWN = (
    "A bot of its own is recommended: it answers commands even when the agent is dead.\n"
    "The agent's bot works at once, but only sends."
)
_AT_BOTFATHER = (
    "1. Open https://t.me/BotFather and send /newbot.\n"
    "2. Give the bot a name, and a user name that ends in `bot`.\n"
    "3. Copy the token from the answer, and paste it here. It is not shown."
)


class _BadToken(SetupError):
    pass


def choose_bot(questions: Questions, draft: Draft, settings: Settings, token_file: Path | None) -> Bot | None:
    """`None` for the agent's."""
    telegram = settings.bridge.of(TelegramSettings)
    token = read_secret(token_file, "--token-file") if token_file else os.environ.get(TOKEN_VARIABLE, "").strip()
    suggested = bool(token or telegram.token_file or not telegram.use_hermes_bot)
    if not questions.confirm("own-bot", _WHY_ITS_OWN, "Use a bot of its own?", suggested=suggested):
        _use_hermes_bot(questions, draft, settings)
        return None
    saved = _saved_token(settings)
    if (bot := _checked_bot(token, settings) if token else _saved_bot(saved, settings)) is None:
        bot = questions.ask("token", _AT_BOTFATHER, "Token", lambda it: _checked_bot(it, settings), None)
    if bot.token != saved:
        draft.set("bridge.telegram.token_file", draft.keep_secret("telegram.token", bot.token))
    if telegram.use_hermes_bot:
        draft.set("bridge.telegram.use_hermes_bot", False)
    # A bot cannot write to a person who never wrote to it, so a chat that another bot used proves nothing.
    is_new = not saved.startswith(f"{bot.bot_id}:")
    if not _given_chat(questions) and (is_new or not _has_chat(settings)):
        _pair(questions, bot)
    _set_chat(questions, draft, settings)
    return bot


def allow_owner(questions: Questions, draft: Draft, settings: Settings, bot: Bot) -> bool:
    """In a group nobody may give commands until they are listed. False if nobody is."""
    telegram = settings.bridge.of(TelegramSettings)
    listed, is_group = telegram.allowed_users, _is_group(_given_chat(questions) or telegram.chat_id)
    if is_group and not listed and not questions.given["allowed-user"]:
        if not questions.has_person:
            return False
        _pair(questions, bot)
        _set_chat(questions, draft, settings)
    user = _given(questions, "allowed-user", values.positive_integer)
    if user and (is_group or listed) and user not in (listed or ()):
        draft.set("bridge.telegram.allowed_users", [*(listed or ()), user])
    return True


def prove_commands(settings: Settings) -> bool:
    """In a group, where a bot may not hear or may not be allowed. The bridge is running."""
    if not _is_group(settings.bridge.of(TelegramSettings).chat_id):
        return True
    file, asked_at = bridge_folder(settings) / CONTROL_FORMAT.file_name(), time.time()
    click.echo("\nTo try commands, send /status in the group now.")
    if wait_until(lambda: Stored(file, CONTROL_FORMAT, writable=False).value.heard_at > asked_at, _TO_TRY):
        click.echo("✓ The bridge takes your commands.")
        return True
    click.echo("✗ No command of yours came. Make the bot an admin, and do not write anonymously. Then try again.")
    return False


def _is_group(chat: str | None) -> bool:
    return chat is not None and not chat.isdecimal()


def _set_chat(questions: Questions, draft: Draft, settings: Settings) -> None:
    telegram, thread = settings.bridge.of(TelegramSettings), _given(questions, "thread-id", values.positive_integer)
    if chat := _given_chat(questions):
        draft.set("bridge.telegram.chat_id", chat)
    if thread or (telegram.thread_id and (chat not in (None, telegram.chat_id) or questions.given["thread-id"] == "")):
        draft.set("bridge.telegram.thread_id", thread)


def _use_hermes_bot(questions: Questions, draft: Draft, settings: Settings) -> None:
    telegram = settings.bridge.of(TelegramSettings)
    if not (hermes := find_hermes_bot(settings, os.environ)).token():
        raise SetupError("the agent has no Telegram bot; run `hermes-bridge setup` again and choose a bot of its own")
    _set_chat(questions, draft, settings)
    if not (_given_chat(questions) or telegram.chat_id or hermes.home_channel() or hermes.only_user()):
        raise SetupError("the agent has no home channel; send it /sethome and run this again, or add --chat-id")
    draft.set("bridge.telegram.use_hermes_bot", True)
    if telegram.token_file:  # it would beat the setting above
        draft.set("bridge.telegram.token_file", None)
    if telegram.commands:
        draft.set("bridge.telegram.commands", False)


def _given_chat(questions: Questions) -> str | None:
    return _given(questions, "chat-id", values.chat, os.environ.get("HERMES_BRIDGE_TELEGRAM_CHAT_ID"))


def _given(questions: Questions, flag: str, parse: Callable[[object], T], otherwise: str | None = None) -> T | None:
    typed = questions.given[flag] or otherwise
    try:
        return parse(typed) if typed else None
    except ValueError as error:
        raise SetupError(f"--{flag} must be {error}") from None


def _has_chat(settings: Settings) -> bool:
    with suppress(SetupError):
        return find_account(settings, os.environ) is not None
    return False


def _saved_token(settings: Settings) -> str:
    file = settings.bridge.of(TelegramSettings).token_file
    with suppress(SetupError):
        return read_secret(file, "bridge.telegram.token_file") if file else ""
    return ""


def _saved_bot(token: str, settings: Settings) -> Bot | None:
    """`None` also for a token that was revoked, so that a new one is asked for."""
    try:
        return _checked_bot(token, settings) if token else None
    except _BadToken as error:
        click.echo(f"! The saved token: {error}.")
        return None


def _checked_bot(token: str, settings: Settings) -> Bot:
    keep_secret(token)
    if not TOKEN_SHAPE.fullmatch(token):
        raise _BadToken("that is no bot token; copy the whole of it from BotFather: digits, `:`, letters")
    bot = Bot(token, settings.bridge.of(TelegramSettings).api_url)
    try:
        refuse_hermes_bot(bot, settings, os.environ)
    except SetupError:
        raise _BadToken("that is the agent's own bot; make a new one at BotFather, or use --use-hermes-bot") from None
    bot = replace(bot, proxy=find_proxy(bot, settings, os.environ))
    asyncio.run(_greet(bot))
    return bot


async def _greet(bot: Bot) -> None:
    try:
        async with BotApi(bot) as api:
            click.echo(f"✓ The bot is @{clean(await api.username())}.")
    except BotRefused as refused:
        raise _explained(refused) from None


def _pair(questions: Questions, bot: Bot) -> None:
    def show(name: str, code: str, came_unsigned: bool) -> None:
        click.echo(_UNSIGNED if came_unsigned else "\nWhoever sends this code first is the owner.")
        click.echo(f"Open this link on your phone and press Start: https://t.me/{clean(name)}?start={code}")
        click.echo(f"Or, for a group or topic, make the bot an admin and send there: /start@{clean(name)} {code}")

    try:
        owner = asyncio.run(pair(bot, show, _TO_PAIR))
    except BotRefused as refused:
        raise _explained(refused) from None
    if owner is None:
        raise SetupError("nobody sent the code in 10 minutes, and nothing was changed; run this again for a new link")
    questions.note("allowed-user", str(owner.user))
    questions.note("thread-id", str(owner.place.thread_id or ""))
    questions.note("chat-id", owner.place.chat)
    click.echo("✓ Paired." if owner.is_private else "✓ Paired with the group. Only you may give commands there.")


def _explained(refused: BotRefused) -> SetupError:
    if refused.cause is BotError.BAD_TOKEN:
        return _BadToken("Telegram refuses that token; copy it again from BotFather")
    if refused.cause is BotError.CONFLICT:
        return SetupError("another program reads this bot's messages; stop it, make a new bot, or add --chat-id")
    return SetupError(refused.cause.advice)
