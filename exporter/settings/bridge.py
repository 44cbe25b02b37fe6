"""The `bridge:` settings. They live here because one file serves both programs, and each checks all of it."""

from dataclasses import dataclass
from pathlib import Path

from exporter.base.addresses import Address
from exporter.settings import values as v
from exporter.settings.fields import entries, optional, pairs, required, section, setting

_NOTIFY_STATES = ("idle", "busy", "attention", "degraded", "offline", "error")
_CARD_FIELDS = ("status", "step", "tools", "elapsed", "model", "tokens")


@dataclass(frozen=True)
class ExporterTarget:
    url: str = required(v.url, "The exporter's `/metrics`.")
    name: str | None = optional(v.text, "Its name on the screen; by default its host and port.")
    token_file: Path | None = optional(v.path, "File with its bearer token.")


@dataclass(frozen=True)
class PrometheusSettings:
    url: str | None = optional(v.url, "A Prometheus to read the installations from.")
    job: str = setting("hermes", v.text, "The job that scrapes the exporters.")
    token_file: Path | None = optional(v.path, "File with a bearer token for it.")
    username: str | None = optional(v.text, "User name for basic authentication.")
    password_file: Path | None = optional(v.path, "File with that user's password.")


@dataclass(frozen=True)
class TelegramSettings:
    chat_id: str | None = optional(v.chat, "By default the Hermes home channel, else its only allowed user.")
    thread_id: int | None = optional(v.positive_integer, "The topic, in a forum.")
    token_file: Path | None = optional(v.path, "File with the bot token; or set `HERMES_BRIDGE_TELEGRAM_TOKEN`.")
    use_hermes_bot: bool = setting("false", v.flag, "Take the token from the Hermes `.env`.")
    api_url: str = setting("https://api.telegram.org", v.url, "The Bot API server.")


@dataclass(frozen=True)
class ScreenSettings:
    jobs: bool = setting("false", v.flag, "Add a second fold that lists every cron job.")


@dataclass(frozen=True)
class AlertSettings:
    enabled: bool = setting("true", v.flag, "Send the bridge's own alerts.")
    chat_id: str | None = optional(v.chat, "Chat for alerts; by default that of the pinned message.")
    thread_id: int | None = optional(v.positive_integer, "Topic for alerts.")
    after: float = setting("45s", v.duration(), "How long an issue stands, or is gone, before you are told.")
    remind_every: float = setting("1h", v.duration(0.2), "First reminder of a critical issue; it doubles up to a day.")
    quiet_hours: v.DailyWindow | None = optional(v.daily_window, "When nothing rings, such as `22:00-07:00`.")


@dataclass(frozen=True)
class AlertmanagerSettings:
    token_file: Path | None = optional(v.path, "File with the bearer token for `POST /alertmanager`.")


@dataclass(frozen=True)
class CardSettings:
    title: str = setting("Hermes", v.text, "A turn card's title.")
    fields: tuple[str, ...] = setting(
        "status, step, tools, elapsed", v.list_of(v.choice(*_CARD_FIELDS)), "Its fields; also `model` and `tokens`."
    )
    colours: dict[str, int] = pairs(
        v.map_of(v.colour, v.choice("busy", "attention", "done", "failed")),
        'Its colour when `busy`, `attention`, `done` or `failed`, such as `"#2ecc71"`.',
    )


@dataclass(frozen=True)
class DiscordSettings:
    webhook_url_file: Path | None = optional(v.path, "File with a webhook URL, for the screen and alerts.")
    turn_cards: bool = setting("false", v.flag, "Keep a live card for each turn in its thread.")
    use_hermes_bot: bool = setting(
        "false", v.flag, "For cards, take the token from the Hermes `.env`, not `HERMES_BRIDGE_DISCORD_TOKEN`."
    )
    card: CardSettings = section(CardSettings)
    api_url: str = setting("https://discord.com/api/v10", v.url, "Discord's API.")


@dataclass(frozen=True)
class NotifySettings:
    method: str = setting("none", v.choice("none", "desktop", "bell", "both"), "`desktop`, `bell` or `both`.")
    states: tuple[str, ...] = setting(
        "attention, error, degraded", v.list_of(v.choice(*_NOTIFY_STATES)), "The agent's states to announce."
    )
    command: tuple[str, ...] | None = optional(v.command, "Runs on every change of state, as a list of arguments.")


@dataclass(frozen=True)
class BridgeSettings:
    exporters: tuple[ExporterTarget, ...] = entries(ExporterTarget, "Exporters to scrape; by default an embedded one.")
    prometheus: PrometheusSettings = section(PrometheusSettings)
    period: float = setting("60s", v.duration(0.2), "Time between ticks; at least 0.2s.")
    listen: Address = setting("127.0.0.1:19120", v.address, "Where the bridge serves its own routes.")
    state_dir: Path | None = optional(v.path, "Its record; by default in your state folder, one per thing watched.")
    heartbeat_url: str | None = optional(v.url, "Gets a GET after each confirmed edit.")
    telegram: TelegramSettings = section(TelegramSettings)
    screen: ScreenSettings = section(ScreenSettings)
    alerts: AlertSettings = section(AlertSettings)
    alertmanager: AlertmanagerSettings = section(AlertmanagerSettings)
    discord: DiscordSettings = section(DiscordSettings)
    notify: NotifySettings = section(NotifySettings)
