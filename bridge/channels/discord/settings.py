"""The `bridge.discord` settings."""

import re
from dataclasses import dataclass
from pathlib import Path

from bridge.settings import file_of_url
from exporter.settings import values as v
from exporter.settings.fields import channel_settings, optional, pairs, section, setting

_CARD_FIELDS = ("status", "step", "tools", "elapsed", "model", "tokens")


def _colour(value: object) -> int:
    if not (match := re.fullmatch(r"(?:#|0x)?([0-9a-f]{6})", v.lower(value))):
        raise ValueError('a colour in quotes, such as "#2ecc71"')
    return int(match[1], 16)


@dataclass(frozen=True)
class CardSettings:
    title: str = setting("Hermes", v.text, "A turn card's title.")
    fields: tuple[str, ...] = setting(
        "status, step, tools, elapsed", v.list_of(v.choice(*_CARD_FIELDS)), "Its fields; also `model` and `tokens`."
    )
    colours: dict[str, int] = pairs(
        v.map_of(_colour, v.choice("busy", "attention", "done", "failed")),
        'Its colour when `busy`, `attention`, `done` or `failed`, such as `"#2ecc71"`.',
    )


@channel_settings("discord")
class DiscordSettings:
    webhook_url_file: Path | None = optional(file_of_url, "File with a webhook URL, for the status message and alerts.")
    turn_cards: bool = setting("false", v.flag, "Keep a live card for each turn in its thread.")
    use_hermes_bot: bool = setting(
        "false", v.flag, "For cards, take the token from the Hermes `.env`, not `HERMES_BRIDGE_DISCORD_TOKEN`."
    )
    card: CardSettings = section(CardSettings)
    api_url: str = setting("https://discord.com/api/v10", v.url, "Discord's API.")
