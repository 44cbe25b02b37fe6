"""The `bridge:` settings. They live here because one file serves both programs, and each checks all of it."""

from dataclasses import dataclass
from pathlib import Path

from exporter.base.addresses import Address
from exporter.settings import values as v
from exporter.settings.bridge.actions import Action
from exporter.settings.bridge.alerts import AlertSettings
from exporter.settings.bridge.channels import ChannelSettings, DeadManSettings
from exporter.settings.bridge.discord import DiscordSettings
from exporter.settings.bridge.history import HistorySettings, ReportSettings
from exporter.settings.bridge.telegram import TelegramSettings
from exporter.settings.fields import entries, named, optional, required, section, setting

_NOTIFY_STATES = ("idle", "busy", "attention", "degraded", "offline", "error")


@dataclass(frozen=True)
class ExporterTarget:
    url: str = required(v.url, "The exporter's `/metrics`.")
    name: str | None = optional(v.text, "Its name in the message; by default its host and port.")
    token_file: Path | None = optional(v.path, "File with its bearer token.")


@dataclass(frozen=True)
class PrometheusSettings:
    url: str | None = optional(v.url, "A Prometheus to read the installations from.")
    job: str = setting("hermes", v.text, "The job that scrapes the exporters.")
    token_file: Path | None = optional(v.path, "File with a bearer token for it.")
    username: str | None = optional(v.text, "User name for basic authentication.")
    password_file: Path | None = optional(v.path, "File with that user's password.")


@dataclass(frozen=True)
class ScreenSettings:
    jobs: bool = setting("false", v.flag, "Add a second quoted block, which lists every cron job.")


@dataclass(frozen=True)
class AlertmanagerSettings:
    token_file: Path | None = optional(v.path, "File with the bearer token for `POST /alertmanager`.")


@dataclass(frozen=True)
class NotifySettings:
    method: str = setting("none", v.choice("none", "desktop", "bell", "both"), "`desktop`, `bell` or `both`.")
    states: tuple[str, ...] = setting(
        "attention, error, degraded", v.list_of(v.choice(*_NOTIFY_STATES)), "The agent's states to announce."
    )
    command: tuple[str, ...] | None = optional(
        v.command, "Runs on every change of state, as a list of arguments.", secret=True
    )


@dataclass(frozen=True)
class BridgeSettings:
    exporters: tuple[ExporterTarget, ...] = entries(ExporterTarget, "Exporters to scrape; by default an embedded one.")
    prometheus: PrometheusSettings = section(PrometheusSettings)
    period: float = setting("60s", v.duration(0.2), "Time between edits of the message while nothing changes.")
    look_every: float = setting(
        "5s", v.duration(0.2), "Time between looks; a change is shown at once. With Prometheus it is the period."
    )
    listen: Address = setting("127.0.0.1:19120", v.address, "Where the bridge serves its own routes.")
    state_dir: Path | None = optional(v.path, "The bridge's state folder; by default one for each thing watched.")
    heartbeat_url: str | None = optional(v.url, "A URL that gets a GET after each confirmed edit.", secret=True)
    telegram: TelegramSettings = section(TelegramSettings)
    channels: tuple[ChannelSettings, ...] = entries(
        ChannelSettings, "Other services that get alerts, through Apprise.", most=10
    )
    dead_man: DeadManSettings = section(DeadManSettings)
    actions: dict[str, Action] = named(Action, "Commands that you can confirm from the phone, by name.", v.word)
    screen: ScreenSettings = section(ScreenSettings)
    alerts: AlertSettings = section(AlertSettings)
    history: HistorySettings = section(HistorySettings)
    report: ReportSettings = section(ReportSettings)
    alertmanager: AlertmanagerSettings = section(AlertmanagerSettings)
    discord: DiscordSettings = section(DiscordSettings)
    notify: NotifySettings = section(NotifySettings)
