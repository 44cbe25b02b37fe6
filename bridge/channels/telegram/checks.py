"""The Telegram side: the token, the chats, and the bot's rights in them."""

import asyncio
import contextlib
import os

from bridge.channels.credentials import find_hermes_bot
from bridge.channels.telegram.account import BotAccount, ChatPlace, find_account
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi
from bridge.channels.telegram.proxy import GENERIC_VARIABLES, SETTING, hermes_proxy
from bridge.settings import Settings
from exporter.base.clean import clean
from exporter.base.errors import SetupError
from exporter.sdk.checkup import Checkup, Level


def check_telegram(settings: Settings) -> list[Checkup]:
    if (account := find_account(settings, os.environ)) is None:
        return []
    try:
        return asyncio.run(_ask_telegram(account))
    except BotRefused as refused:
        if refused.cause is BotError.NETWORK:
            text = f"Telegram gave no answer: {refused.detail}; {_what_to_check(account, settings)}"
            return [Checkup(Level.FAILED, "Connection", text)]
        return [_failure("Token", refused.cause)]


async def _ask_telegram(account: BotAccount) -> list[Checkup]:
    async with BotApi(account) as api:
        findings = [Checkup(Level.PASSED, "Token", f"the bot is @{clean(await api.username())}")]
        if account.proxy:
            findings.append(Checkup(Level.PASSED, "Proxy", f"Telegram answers through that of {account.proxy.origin}"))
        findings += await _check_chat(api, account.status, "Chat", needs_pin=True)
        if account.alerts.chat != account.status.chat:
            findings += await _check_chat(api, account.alerts, "Alert chat", needs_pin=False)
        return findings


def _what_to_check(account: BotAccount, settings: Settings) -> str:
    variables = (name for name in GENERIC_VARIABLES if os.environ.get(name))
    if origin := account.proxy.origin if account.proxy else next(variables, None):
        return f"check the proxy of {origin}"
    with contextlib.suppress(SetupError):
        if theirs := hermes_proxy(find_hermes_bot(settings, os.environ).folder, os.environ, account.api_url):
            return f"Hermes goes through the proxy of {theirs.origin}, so set `{SETTING}` to the same"
    return f"check the network and `bridge.telegram.api_url`, and where Telegram is blocked set `{SETTING}`"


async def _check_chat(api: BotApi, place: ChatPlace, topic: str, *, needs_pin: bool) -> list[Checkup]:
    try:
        rights = await api.rights(place.chat)
    except BotRefused as refused:
        return [_failure(topic, refused.cause)]
    if not rights.post:
        return [_failure(topic, BotError.SHUT_OUT)]
    # Only a message would show that a topic is open, or that a user has not blocked the bot.
    findings = [Checkup(Level.PASSED, topic, "the bot finds it; `hermes-bridge test-alert` proves delivery")]
    if needs_pin:
        findings.append(
            Checkup(Level.PASSED, "Pin", "the bot may pin") if rights.pin else _failure("Pin", BotError.CANNOT_PIN)
        )
    return findings


def _failure(topic: str, cause: BotError) -> Checkup:
    return Checkup(Level.FAILED, topic, cause.advice)
