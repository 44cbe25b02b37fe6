"""The bridge's settings. Those of a channel lie beside the channel."""

import pkgutil
import re
from dataclasses import dataclass, replace
from datetime import time
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

from bridge.settings.times import (
    DailyWindow,
    WeeklyTime,
    WeeklyWindow,
    daily_window,
    time_of_day,
    weekly_time,
    weekly_window,
)
from exporter.base.clock import DAY, HOUR
from exporter.base.errors import SetupError
from exporter.console.commandline import start_with
from exporter.console.settings import load_as, parse_as
from exporter.hermes.timezone import zone_named
from exporter.model.issues import KINDS
from exporter.screen.snapshot import LOCAL
from exporter.settings import values as v
from exporter.settings.fields import (
    About,
    ProgramSettings,
    entries,
    named,
    optional,
    refuse_both,
    required,
    section,
    setting,
)
from exporter.settings.parsing import check_known
from exporter.settings.schema import BridgeAddress, CommonSettings


@dataclass(frozen=True)
class Action:
    command: tuple[str, ...] = required(v.command, "What runs, as a list of arguments. There is no shell.", secret=True)
    label: str | None = optional(v.text, "The words on its button; by default its name.")
    installation: str | None = optional(
        v.text, "In a fleet, the name of the one that it acts on; by default the local one."
    )
    for_: tuple[str, ...] = setting("", v.list_of(v.lower), "The issue kinds whose alerts carry its button.")
    pass_env: tuple[str, ...] = setting("", v.list_of(v.variable), "Further variables that the command inherits.")
    timeout: float = setting("2m", v.duration(0.1, HOUR), "When it is killed, with its process group.")


@dataclass(frozen=True)
class AlertSettings:
    enabled: bool = setting("true", v.flag, "Send the bridge's own alerts.")
    chat_id: str | None = optional(v.chat, "Chat for alerts; by default that of the pinned message.")
    thread_id: int | None = optional(v.positive_integer, "Topic for alerts.")
    after: float = setting("45s", v.duration(), "How long an issue stands, or is gone, before you are told.")
    remind_every: float = setting("1h", v.duration(0.2), "First reminder of a critical issue; it doubles up to a day.")
    quiet_hours: DailyWindow | None = optional(daily_window, "When nothing rings, such as `22:00-07:00`.")
    maintenance: tuple[WeeklyWindow, ...] = setting(
        "", v.list_of(weekly_window), "When all alerts are muted, such as `sun 03:00-04:00`."
    )
    ring: tuple[str, ...] = setting(
        "agent_waiting, message_unanswered, usage_unusual",
        v.list_of(v.text),
        "Warnings that ring once, each as `KIND` or `KIND:SUBJECT`.",
    )
    fallback_after: float = setting("2m", v.duration(), "How long an alert waits before a fallback channel gets it.")


@dataclass(frozen=True)
class HistorySettings:
    enabled: bool = setting("true", v.flag, "Keep incidents, events and series in the state folder.")
    keep: float = setting("400d", v.duration(DAY), "How long they are kept; at least a day.")


@dataclass(frozen=True)
class ReportSettings:
    daily: time | None = optional(time_of_day, "When to send the daily report, such as `08:00`.")
    weekly: WeeklyTime | None = optional(weekly_time, "When to send the weekly report, such as `mon 08:00`.")


_NOTIFY_STATES = ("idle", "busy", "attention", "degraded", "offline", "error")


def _container(value: object) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9][\w.-]*", name := v.text(value), re.ASCII):
        raise ValueError("a container's name, as `docker ps` shows it")
    return name


def file_of_url(value: object) -> Path:
    """A URL typed where its file belongs would show in every message that names the path."""
    if "://" in v.text(value):
        raise ValueError("the path of a file that holds the URL, and not the URL itself, which is a secret")
    return v.path(value)


@dataclass(frozen=True)
class DeadManSettings:
    ntfy_url_file: Path | None = optional(file_of_url, "File with an ntfy topic's URL, to hear of a dead machine.")
    # The bounds are those of ntfy's scheduled messages.
    after: float = setting("1h", v.duration(10, 3 * DAY), "The longest that ntfy takes to tell of a dead monitor.")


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

    def __post_init__(self) -> None:
        refuse_both("bridge.prometheus.token_file", "username", self.token_file and self.username)
        if bool(self.username) != bool(self.password_file):
            raise SetupError("`bridge.prometheus.username` and `password_file` go together; set both or neither")


@dataclass(frozen=True)
class PageSettings:
    enabled: bool = setting("true", v.flag, "Serve the page that `hermes-bridge open` shows.")
    url: str | None = optional(v.url, "Where your phone reaches the bridge, such as a tailnet name. `/page` needs it.")


@dataclass(frozen=True)
class ScreenSettings:
    jobs: bool = setting("false", v.flag, "Add a second quoted block, which lists every cron job.")


@dataclass(frozen=True)
class AlertmanagerSettings:
    token_file: Path | None = optional(v.path, "File with the bearer token for `POST /alertmanager`, which needs one.")


@dataclass(frozen=True)
class NotifySettings:
    method: str = setting("none", v.choice("none", "desktop", "bell", "both"), "`desktop`, `bell` or `both`.")
    states: tuple[str, ...] = setting(
        "attention, error, degraded", v.list_of(v.choice(*_NOTIFY_STATES)), "The agent's states to announce."
    )
    command: tuple[str, ...] | None = optional(
        v.command, "Runs on every change of state, as a list of arguments.", secret=True
    )
    pass_env: tuple[str, ...] = setting("", v.list_of(v.variable), "Further variables that the command inherits.")


@dataclass(frozen=True)
class BridgeSettings(BridgeAddress, ProgramSettings):
    program = "bridge"

    exporters: tuple[ExporterTarget, ...] = entries(ExporterTarget, "Exporters to scrape; by default an embedded one.")
    local: bool = setting("false", v.flag, "Beside `exporters`, watch this machine's Hermes too, as `local`.")
    prometheus: PrometheusSettings = section(PrometheusSettings)
    period: float = setting("60s", v.duration(0.2), "Time between edits of the message while nothing changes.")
    look_every: float = setting(
        "5s", v.duration(0.2), "Time between looks; a change is shown at once. With Prometheus it is the period."
    )
    token_file: Path | None = optional(v.path, "File with the bearer token for its `/metrics` and `/screen`.")
    state_dir: Path | None = optional(v.path, "The bridge's state folder; by default one for each thing watched.")
    heartbeat_url: str | None = optional(v.url, "A URL that gets a GET after each confirmed edit.", secret=True)
    dead_man: DeadManSettings = section(DeadManSettings)
    remedies: bool = setting(
        "true", v.flag, "Offer the built-in remedies, and keep a copy of the last config that worked."
    )
    container: str | None = optional(_container, "The Docker container in which the local Hermes runs, for Restart.")
    actions: dict[str, Action] = named(Action, "Commands that you can confirm from the phone, by name.", v.word)
    screen: ScreenSettings = section(ScreenSettings)
    alerts: AlertSettings = section(AlertSettings)
    history: HistorySettings = section(HistorySettings)
    report: ReportSettings = section(ReportSettings)
    page: PageSettings = section(PageSettings)
    alertmanager: AlertmanagerSettings = section(AlertmanagerSettings)
    notify: NotifySettings = section(NotifySettings)

    def __post_init__(self) -> None:
        refuse_both("bridge.exporters", "prometheus.url", self.exporters and self.prometheus.url)
        refuse_both("bridge.local", "prometheus.url", self.local and self.prometheus.url)
        if self.local and any(each.name == LOCAL for each in self.exporters):
            raise SetupError(f"`{LOCAL}` is the name of this machine's Hermes; give that of `bridge.exporters` another")
        for name, action in self.actions.items():
            check_known(f"bridge.actions.{name}.for", "issue kind", action.for_, [*KINDS, "source_unknown"])

    @classmethod
    def declared(cls) -> dict[str, About | type]:
        channel_modules()
        return super().declared()


@dataclass(frozen=True)
class Settings(CommonSettings):
    bridge: BridgeSettings = section(BridgeSettings)

    def in_zone(self, hermes_zone: str | None) -> Self:
        """With the zone of Hermes, unless the owner has set one."""
        return self if self.timezone or not hermes_zone else replace(self, timezone=zone_named(hermes_zone))


@cache
def channel_modules() -> list[ModuleType]:
    """Loading a channel declares its settings."""
    found = pkgutil.iter_modules(import_module("bridge.channels").__path__, "bridge.channels.")
    return [import_module(each.name) for each in found]


load_settings = partial(load_as, Settings)
settings_from = partial(parse_as, Settings)
current_settings = partial(start_with, Settings)
