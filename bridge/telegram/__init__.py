"""Delivery to Telegram. Importing this package does not load the Telegram library; opening a destination does."""

import os

from bridge.destination import Destination
from bridge.telegram.account import find_account
from exporter.clock import Clock
from exporter.settings.schema import Settings
from exporter.state import StateFolder


def open_telegram(settings: Settings, state: StateFolder, clock: Clock) -> Destination | None:
    """`None` if no bot is set up. Raises `SetupError` if one is, but badly. Makes no call."""
    account = find_account(settings, os.environ)
    if account is None:
        return None
    from bridge.telegram.client import BotApi
    from bridge.telegram.destination import Telegram

    return Telegram(BotApi(account), account, state, clock, settings.bridge.period)
