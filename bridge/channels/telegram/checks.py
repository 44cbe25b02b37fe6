"""The Telegram side: the token, the chats, and the bot's rights in them."""

import asyncio
import os

from bridge.channels.telegram.account import Account, Place, find_account
from bridge.channels.telegram.causes import ADVICE, Cause, Refused
from bridge.channels.telegram.client import BotApi
from bridge.model.finding import Finding, Level
from exporter.base.clean import clean
from exporter.settings.schema import Settings


def check_telegram(settings: Settings) -> list[Finding]:
    account = find_account(settings, os.environ)
    return asyncio.run(_ask_telegram(account)) if account else []


async def _ask_telegram(account: Account) -> list[Finding]:
    api = BotApi(account)
    try:
        findings = [Finding(Level.PASSED, "Token", f"the bot is @{clean(await api.username())}")]
        findings += await _check_chat(api, account.status, "Chat", needs_pin=True)
        if account.alerts.chat != account.status.chat:
            findings += await _check_chat(api, account.alerts, "Alert chat", needs_pin=False)
        return findings
    except Refused as refused:
        return [_failure("Token", refused.cause)]
    finally:
        await api.close()


async def _check_chat(api: BotApi, place: Place, topic: str, *, needs_pin: bool) -> list[Finding]:
    try:
        rights = await api.rights(place.chat)
    except Refused as refused:
        return [_failure(topic, refused.cause)]
    if not rights.post:
        return [_failure(topic, Cause.SHUT_OUT)]
    # Only a message would show that a topic is open, or that a user has not blocked the bot.
    findings = [Finding(Level.PASSED, topic, "the bot finds it; `hermes-bridge test-alert` proves delivery")]
    if needs_pin:
        findings.append(
            Finding(Level.PASSED, "Pin", "the bot may pin") if rights.pin else _failure("Pin", Cause.CANNOT_PIN)
        )
    return findings


def _failure(topic: str, cause: Cause) -> Finding:
    return Finding(Level.FAILED, topic, ADVICE.get(cause, cause.value))
