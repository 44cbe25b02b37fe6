"""Delivery to Telegram. Importing this package does not load the Telegram library; opening a destination does."""

import os

from bridge.channels.interface import Destination
from bridge.channels.telegram.account import find_account
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.settings.schema import Settings


def open_telegram(settings: Settings, state: StateFolder, clock: Clock) -> Destination | None:
    """`None` if no bot is set up. Raises `SetupError` if one is, but badly. Makes no call."""
    account = find_account(settings, os.environ)
    if account is None:
        return None
    from bridge.channels.telegram.channel import Telegram
    from bridge.channels.telegram.client import BotApi

    return Telegram(BotApi(account), account, state, clock, settings.bridge.period)
