"""Delivery to Telegram. Importing this package does not load the Telegram library; opening a channel does."""

import os
from collections.abc import Iterator

from bridge.channels.registry import Endpoint, Service
from bridge.channels.telegram.account import TOKEN_VARIABLE, find_account, is_hermes_bot_forced, names_a_bot
from bridge.channels.telegram.causes import ADVICE
from bridge.channels.telegram.record import RECORD_FORMAT
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.sdk.checkup import Checkup


def _open(settings: Settings, state: StateFolder, clock: Clock) -> Iterator[Endpoint]:
    if account := find_account(settings, os.environ):
        from bridge.channels.telegram.channel import Telegram
        from bridge.channels.telegram.client import BotApi

        telegram = Telegram(BotApi(account), account, state, clock, settings.bridge.period)
        address = f"{account.api_url} {account.bot_id} {account.status.chat} {account.status.thread_id}"
        yield Endpoint(SERVICE.name, telegram, telegram, address=address)


def _check(settings: Settings) -> list[Checkup]:
    from bridge.channels.telegram.checks import check_telegram

    return check_telegram(settings)


SERVICE = Service(
    "Telegram",
    _open,
    _check,
    lambda _: () if is_hermes_bot_forced() else (TOKEN_VARIABLE,),
    lambda settings: names_a_bot(settings, os.environ),
    RECORD_FORMAT,
    ADVICE,
    rank=0,
)
