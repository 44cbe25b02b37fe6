"""The flags that bridge commands share."""

from exporter.base.errors import SetupError
from exporter.console.commandline import F, common_flags, setting_flag
from exporter.settings import values


def bridge_flags(command: F) -> F:
    for option in (
        setting_flag(
            "--use-hermes-bot",
            "bridge.telegram.use_hermes_bot",
            is_flag=True,
            help="Post as the agent's own bot, with the token from the Hermes .env.",
        ),
        setting_flag("--prometheus", "bridge.prometheus.url", metavar="URL", help="Read from this Prometheus."),
        setting_flag(
            "--exporter",
            "bridge.exporters",
            metavar="URL",
            multiple=True,
            help="Scrape this exporter instead of the embedded one; repeat it for a fleet.",
        ),
    ):
        command = option(command)
    return common_flags(command)


def duration_of(flag: str, typed: str, *, least: float) -> float:
    try:
        return values.duration(least)(typed)
    except ValueError as error:
        raise SetupError(f"{flag} must be {error}") from None
