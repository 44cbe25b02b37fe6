"""The `bridge.telegram` settings."""

import contextlib
from pathlib import Path

from exporter.settings import values as v
from exporter.settings.fields import channel_settings, optional, setting


def proxy_url(value: object) -> str:
    scheme, _, rest = v.text(value).partition("://")
    scheme = {"socks": "socks5"}.get(scheme.lower(), scheme.lower())  # as Clash and WSL write it
    with contextlib.suppress(ValueError):
        if scheme in ("http", "https", "socks5", "socks5h") and v.url(f"http://{rest}"):
            return f"{scheme}://{rest}"
    raise ValueError("a URL that starts with http://, https:// or socks5://")


@channel_settings("telegram")
class TelegramSettings:
    chat_id: str | None = optional(v.chat, "By default the Hermes home channel, else its only allowed user.")
    thread_id: int | None = optional(v.positive_integer, "The topic, in a forum.")
    token_file: Path | None = optional(v.path, "File with the bot token; or set `HERMES_BRIDGE_TELEGRAM_TOKEN`.")
    use_hermes_bot: bool = setting("false", v.flag, "Take the token from the Hermes `.env`.")
    api_url: str = setting("https://api.telegram.org", v.url, "The Bot API server.")
    proxy_url: str | None = optional(
        proxy_url, "An HTTP or SOCKS5 proxy for Telegram; with Hermes' bot, by default Hermes' own.", secret=True
    )
    commands: bool = setting("false", v.flag, "Answer commands and show buttons. It needs a bot of its own.")
    allowed_users: tuple[int, ...] | None = optional(
        v.list_of(v.positive_integer), "Who may use them, by user id; by default the person of a private chat."
    )
