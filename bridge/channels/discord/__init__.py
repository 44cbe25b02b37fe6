"""Delivery to Discord: the screen and alerts through a webhook, and turn cards through a bot."""

from collections.abc import Iterator

from bridge.channels.discord.api import ADVICE
from bridge.channels.discord.channel import RECORD_FORMAT, Discord
from bridge.channels.discord.settings import TOKEN_VARIABLE, DiscordSettings, find_webhook
from bridge.channels.registry import Endpoint, Service
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.sdk.checkup import Checkup, Level


def _open(settings: Settings, state: StateFolder, clock: Clock) -> Iterator[Endpoint]:
    if webhook := find_webhook(settings):
        discord = Discord(webhook, state, clock, settings.bridge.period)
        yield Endpoint(SERVICE.name, discord, discord, address=webhook.fingerprint)


def _check(settings: Settings) -> Iterator[Checkup]:
    if find_webhook(settings):
        yield Checkup(Level.PASSED, "Discord", "the webhook's URL is well formed; `hermes-bridge test-alert` tries it")


def _secret_variables(settings: Settings) -> Iterator[str]:
    if settings.bridge.of(DiscordSettings).turn_cards and not settings.bridge.of(DiscordSettings).use_hermes_bot:
        yield TOKEN_VARIABLE


SERVICE = Service(
    "Discord",
    _open,
    _check,
    _secret_variables,
    lambda it: it.bridge.of(DiscordSettings).webhook_url_file,
    RECORD_FORMAT,
    ADVICE,
    1,
)
