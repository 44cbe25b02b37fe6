"""Which bot posts, and to whom."""

import asyncio
import os
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from bridge.channels.credentials import find_hermes_bot
from bridge.channels.telegram.account import TOKEN_SHAPE, TOKEN_VARIABLE, Bot, find_account, find_proxy
from bridge.channels.telegram.causes import Cause, Refused
from bridge.channels.telegram.client import BotApi
from bridge.channels.telegram.pairing import pair
from bridge.channels.telegram.settings import TelegramSettings
from bridge.control.access import refuse_hermes_bot
from bridge.settings import Settings
from bridge.setup.questions import Questions
from exporter.base.clean import clean
from exporter.base.clock import MINUTE
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.service.draft import Draft
from exporter.settings import values
from exporter.settings.secrets import read_secret

_TO_PAIR = 10 * MINUTE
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


def choose_bot(questions: Questions, draft: Draft, settings: Settings, token_file: Path | None) -> bool:
    """True for a bot of its own."""
    telegram = settings.bridge.of(TelegramSettings)
    token = read_secret(token_file, "--token-file") if token_file else os.environ.get(TOKEN_VARIABLE, "").strip()
    suggested = bool(token or telegram.token_file or not telegram.use_hermes_bot)
    if not questions.confirm("own-bot", _WHY_ITS_OWN, "Use a bot of its own?", suggested=suggested):
        _use_hermes_bot(questions, draft, settings)
        return False
    saved = _saved_token(settings)
    if (bot := _checked_bot(token, settings) if token else _saved_bot(saved, settings)) is None:
        bot = questions.ask(
            "token-file", _AT_BOTFATHER, "Token", lambda it: _checked_bot(it, settings), None, hidden=True
        )
    if bot.token != saved:
        draft.set("bridge.telegram.token_file", draft.keep_secret("telegram.token", bot.token))
    if telegram.use_hermes_bot:
        draft.set("bridge.telegram.use_hermes_bot", False)
    # A bot cannot write to a person who never wrote to it, so a chat that another bot used proves nothing.
    is_new = not saved.startswith(f"{bot.bot_id}:")
    if chat := _given_chat(questions) or (_paired(bot) if is_new or not _has_chat(settings) else None):
        if telegram.thread_id and chat != telegram.chat_id:
            draft.set("bridge.telegram.thread_id", None)
        draft.set("bridge.telegram.chat_id", chat)
    return True


def _use_hermes_bot(questions: Questions, draft: Draft, settings: Settings) -> None:
    telegram = settings.bridge.of(TelegramSettings)
    if not (hermes := find_hermes_bot(settings, os.environ)).token():
        raise SetupError("the agent has no Telegram bot; run `hermes-bridge setup` again and choose a bot of its own")
    if chat := _given_chat(questions):
        draft.set("bridge.telegram.chat_id", chat)
    elif not (telegram.chat_id or hermes.home_channel() or hermes.only_user()):
        raise SetupError("the agent has no home channel; send it /sethome and run this again, or add --chat-id")
    draft.set("bridge.telegram.use_hermes_bot", True)
    if telegram.token_file:  # it would beat the setting above
        draft.set("bridge.telegram.token_file", None)
    if telegram.commands:
        draft.set("bridge.telegram.commands", False)


def _given_chat(questions: Questions) -> str | None:
    typed = questions.given["chat-id"] or os.environ.get("HERMES_BRIDGE_TELEGRAM_CHAT_ID")
    try:
        return values.chat(typed) if typed else None
    except ValueError as error:
        raise SetupError(f"--chat-id must be {error}") from None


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
    except Refused as refused:
        raise _explained(refused) from None


def _paired(bot: Bot) -> str:
    def show(link: str) -> None:
        click.echo(f"\nOpen this link on your phone and press Start. Whoever does so first is the owner.\n{link}")

    try:
        owner = asyncio.run(pair(bot, secrets.token_urlsafe(16), show, _TO_PAIR))
    except Refused as refused:
        raise _explained(refused) from None
    if owner is None:
        raise SetupError("nobody pressed Start in 10 minutes, and nothing was changed; run this again for a new link")
    click.echo("✓ Paired.")
    return str(owner)


def _explained(refused: Refused) -> SetupError:
    if refused.cause is Cause.BAD_TOKEN:
        return _BadToken("Telegram refuses that token; copy it again from BotFather")
    if refused.cause is Cause.CONFLICT:
        return SetupError("another program reads this bot's messages; stop it, make a new bot, or add --chat-id")
    return SetupError(refused.cause.advice)
