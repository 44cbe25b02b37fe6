"""The `bridge.discord` settings, and the webhook and bot that they name."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from bridge.channels.credentials import find_hermes_bot, read_url
from bridge.settings import Settings, file_of_url
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.settings import values
from exporter.settings import values as v
from exporter.settings.fields import channel_settings, optional, pairs, section, setting
from exporter.settings.secrets import watch_secret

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


TOKEN_VARIABLE = "HERMES_BRIDGE_DISCORD_TOKEN"
_WEBHOOK_KEY = "bridge.discord.webhook_url_file"
_WEBHOOK_PATH = re.compile(r"(?P<api>.*?)(?:/v[0-9]+)?/webhooks/(?P<id>[0-9]+)/(?P<token>[\w.-]+)", re.ASCII)
_TOKEN = re.compile(r"[\w.-]+", re.ASCII)


@dataclass(frozen=True, repr=False)
class Webhook:
    url: str
    id: str
    thread_id: str | None

    @property
    def query(self) -> dict[str, str]:
        return {"thread_id": self.thread_id} if self.thread_id else {}

    @property
    def fingerprint(self) -> str:
        """Of the place that it posts to."""
        return hashlib.sha256(f"{self.id} {self.thread_id}".encode()).hexdigest()[:16]


def find_webhook(settings: Settings) -> Webhook | None:
    file = settings.bridge.of(DiscordSettings).webhook_url_file
    if file is None:
        return None
    typed = read_url(file, _WEBHOOK_KEY)
    try:
        parts = urlsplit(values.url(typed))
    except ValueError:
        parts = urlsplit("")
    path = _WEBHOOK_PATH.fullmatch(parts.path.rstrip("/"))
    if path is None:
        raise SetupError(
            f"`{_WEBHOOK_KEY}` must hold a URL like https://discord.com/api/webhooks/ID/TOKEN; "
            "copy it from the channel's settings, under Integrations"
        )
    keep_secret(path["token"])
    thread_id = parse_qs(parts.query).get("thread_id", [""])[0]
    # With no version, as Discord's button gives it, a URL reaches v6, whose waits are in milliseconds.
    url = f"{parts.scheme}://{parts.netloc}{path['api']}/v10/webhooks/{path['id']}/{path['token']}"
    return Webhook(url, path["id"], thread_id or None)


def find_bot_token(settings: Settings, environment: Mapping[str, str]) -> str:
    token, origin = environment.get(TOKEN_VARIABLE, "").strip(), TOKEN_VARIABLE
    if settings.bridge.of(DiscordSettings).use_hermes_bot:
        hermes, origin = find_hermes_bot(settings, environment), "DISCORD_BOT_TOKEN"
        watch_secret(hermes.folder / ".env")
        if not (token := hermes.dotenv(origin)):
            raise SetupError(
                f"{hermes.folder / '.env'} has no {origin}; give the agent a bot with `hermes gateway setup`"
            )
    token = token.removeprefix("Bot ")
    if not token:
        raise SetupError(f"turn cards need a bot; set {TOKEN_VARIABLE}, or `bridge.discord.use_hermes_bot: true`")
    if not _TOKEN.fullmatch(token):
        raise SetupError(f"{origin} is not a Discord bot token; copy it again from the Developer Portal")
    keep_secret(token)
    return token
