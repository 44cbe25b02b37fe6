"""Delivery to Discord: the screen and alerts through a webhook, and turn cards through a bot."""

from bridge.destination import Destination
from bridge.discord.credentials import find_webhook
from exporter.clock import Clock
from exporter.settings.schema import Settings
from exporter.state import StateFolder


def open_discord(settings: Settings, state: StateFolder, clock: Clock) -> Destination | None:
    """`None` if no webhook is set up. Raises `SetupError` if one is, but badly. Makes no call."""
    webhook = find_webhook(settings)
    if webhook is None:
        return None
    from bridge.discord.destination import Discord

    return Discord(webhook, state, clock, settings.bridge.period)
