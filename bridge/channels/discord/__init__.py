"""Delivery to Discord: the screen and alerts through a webhook, and turn cards through a bot."""

from bridge.channels.discord.credentials import find_webhook
from bridge.channels.interface import Destination
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.settings.schema import Settings


def open_discord(settings: Settings, state: StateFolder, clock: Clock) -> Destination | None:
    """`None` if no webhook is set up. Raises `SetupError` if one is, but badly. Makes no call."""
    webhook = find_webhook(settings)
    if webhook is None:
        return None
    from bridge.channels.discord.channel import Discord

    return Discord(webhook, state, clock, settings.bridge.period)
