"""The `bridge.telegram` settings."""

from dataclasses import dataclass
from pathlib import Path

from exporter.settings import values as v
from exporter.settings.fields import optional, setting


@dataclass(frozen=True)
class TelegramSettings:
    chat_id: str | None = optional(v.chat, "By default the Hermes home channel, else its only allowed user.")
    thread_id: int | None = optional(v.positive_integer, "The topic, in a forum.")
    token_file: Path | None = optional(v.path, "File with the bot token; or set `HERMES_BRIDGE_TELEGRAM_TOKEN`.")
    use_hermes_bot: bool = setting("false", v.flag, "Take the token from the Hermes `.env`.")
    api_url: str = setting("https://api.telegram.org", v.url, "The Bot API server.")
