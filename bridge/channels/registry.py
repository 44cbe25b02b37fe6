"""The destinations that the settings name."""

from bridge.channels.discord import open_discord
from bridge.channels.interface import Destination
from bridge.channels.telegram import open_telegram
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.settings.schema import Settings

HOW_TO_ADD_ONE = "add --use-hermes-bot to use the agent's own bot, or set HERMES_BRIDGE_TELEGRAM_TOKEN"


def open_destinations(settings: Settings, state: StateFolder, clock: Clock) -> list[Destination]:
    """Makes no call: a destination first speaks when it is asked to show or alert."""
    return list(filter(None, [open_telegram(settings, state, clock), open_discord(settings, state, clock)]))
