"""The destinations that the settings name."""

from bridge.destination import Destination
from bridge.discord import open_discord
from bridge.telegram import open_telegram
from exporter.clock import Clock
from exporter.settings.schema import Settings
from exporter.state import StateFolder

HOW_TO_ADD_ONE = "add --use-hermes-bot to use the agent's own bot, or set HERMES_BRIDGE_TELEGRAM_TOKEN"


def open_destinations(settings: Settings, state: StateFolder, clock: Clock) -> list[Destination]:
    """Makes no call: a destination first speaks when it is asked to show or alert."""
    return list(filter(None, [open_telegram(settings, state, clock), open_discord(settings, state, clock)]))
