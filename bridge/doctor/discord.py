"""The Discord side, as far as it can be checked without a call."""

from collections.abc import Iterator

from bridge.channels.discord.credentials import find_webhook
from bridge.doctor.finding import Finding, Level
from exporter.base.errors import SetupError
from exporter.settings.schema import Settings


def check_discord(settings: Settings) -> Iterator[Finding]:
    try:
        if find_webhook(settings):
            yield Finding(
                Level.PASSED, "Discord", "the webhook's URL is well formed; `hermes-bridge test-alert` tries it"
            )
    except SetupError as error:
        yield Finding(Level.FAILED, "Discord", str(error))
