"""The `exporter:` settings."""

from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from exporter.base.addresses import Address
from exporter.settings import values as v
from exporter.settings.fields import entries, optional, pairs, required, section, setting


@dataclass(frozen=True)
class GatewaySettings:
    frozen_after: float = setting("3m", v.duration(60), "Heartbeat age at which a live gateway counts as frozen.")
    platform_grace: float = setting("120s", v.duration(), "How long a platform may be disconnected.")


@dataclass(frozen=True)
class TelegramSourceSettings:
    quiet_min: float = setting("6h", v.duration(60), "Shortest silence that can raise `telegram_quiet`.")
    quiet_max: float = setting("48h", v.duration(60), "Silence that always raises `telegram_quiet`.")


@dataclass(frozen=True)
class CronSettings:
    labels: dict[str, str] = pairs(v.map_of(v.text), "Your own name for a job, by job id.")
    overdue_after: float = setting("15m", v.duration(60), "How late a job may be.")
    stuck_after: float = setting("2h", v.duration(60), "How long a run may go without progress.")


@dataclass(frozen=True)
class MemorySettings:
    stuck_after: float = setting("3d", v.duration(60), "How long a write may wait for approval.")


@dataclass(frozen=True)
class DiskSettings:
    low_percent: float = setting("10", v.number(0, 100), "Floor for free space in percent; 0 turns it off.")
    low_gb: float = setting("2", v.number(), "Floor for free space in GB; 0 turns it off.")


@dataclass(frozen=True)
class DatabaseSettings:
    wal_large_mb: float = setting("512", v.number(1), "Size in MB from which the WAL counts as large.")


@dataclass(frozen=True)
class BackupSettings:
    status_file: Path | None = optional(v.path, "JSON file that your backup job writes.")
    directory: Path | None = optional(v.path, "Folder whose newest archive is the last backup.")
    max_age: float = setting("26h", v.duration(1), "How old the last backup may be.")


@dataclass(frozen=True)
class DriftSettings:
    report_file: Path | None = optional(v.path, "JSON report that your own drift check writes.")
    command: tuple[str, ...] | None = optional(v.command, "Your own drift check, as a list of arguments.")
    every: float = setting("15m", v.duration(1), "How often the command runs.")
    ignore: tuple[str, ...] = setting("", v.list_of(v.text), "Config keys that do not count; `*` matches anything.")


@dataclass(frozen=True)
class LimitSource:
    url: str = required(v.loopback_url, "Where it answers; `http` on loopback only.")
    key_env: str | None = optional(v.key_variable, "Environment variable whose value is sent as a bearer token.")
    timeout: float = setting("20s", v.duration(0.1, 120), "How long it may take to answer.")


@dataclass(frozen=True)
class LimitsSettings:
    providers: tuple[str, ...] | None = optional(v.list_of(v.lower), "Providers to ask; by default all with a login.")
    every: float = setting("5m", v.duration(1), "How often a provider is asked.")
    sources: tuple[LimitSource, ...] = entries(LimitSource, "Local services that report a limit; up to 4.", most=4)
    api_urls: dict[str, str] = pairs(v.map_of(v.url, v.lower), "Base URL by provider, for a proxy or a stand-in.")


@dataclass(frozen=True)
class BudgetSettings:
    daily_usd: float | None = optional(v.number(0.0001), "Budget for a day.")
    monthly_usd: float | None = optional(v.number(0.0001), "Budget for a calendar month.")
    near_percent: float = setting("80", v.number(1, 100), "Share of a budget that raises `budget_near`.")


@dataclass(frozen=True)
class UsageSettings:
    runaway_tokens: float = setting("3000000", v.number(1), "Uncached tokens that one session may use in an hour.")


@dataclass(frozen=True)
class KanbanSettings:
    show_titles: bool = setting("false", v.flag, "Name cards by their titles, which may be private.")
    ready_after: float = setting("30m", v.duration(60), "How long a ready card, or a whole board, may stand still.")
    gate_after: float = setting("24h", v.duration(60), "How long a card may stay blocked or in review.")


@dataclass(frozen=True)
class AgentSettings:
    waiting_after: float = setting("10s", v.duration(), "How long a turn may wait for you before `agent_waiting`.")
    hung_after: float = setting("30m", v.duration(1), "How long a turn may go without progress.")


@dataclass(frozen=True)
class ReleaseSettings:
    api_url: str = setting("https://api.github.com", v.url, "GitHub's API, or a mirror of it.")


@dataclass(frozen=True)
class ExporterSettings:
    home: Path | None = optional(v.path, "The Hermes home; by default `HERMES_HOME`, else `~/.hermes`.")
    profiles: tuple[str, ...] | None = optional(v.list_of(v.lower), "Profiles to watch; by default all.")
    log_timezone: ZoneInfo | None = optional(v.zone, "Zone of the times in Hermes' logs; by default the machine's.")
    listen: Address = setting("127.0.0.1:19119", v.address, "Where the exporter serves.")
    state_dir: Path | None = optional(v.path, "Its state; by default in your state folder, one per home.")
    token_file: Path | None = optional(v.path, "File with the bearer token for `/metrics` and `/status`.")
    offline: bool = setting("false", v.flag, "Ask no provider and no GitHub; local limit sources still work.")
    disabled: tuple[str, ...] = setting("", v.list_of(v.lower), "Sources to switch off.")
    required: tuple[str, ...] = setting("", v.list_of(v.lower), "Sources whose absence makes the status unknown.")
    severity: dict[str, str] = pairs(
        v.map_of(v.choice("ignore", "info", "warning", "critical")),
        "By `KIND` or `KIND:SUBJECT`: `ignore`, `info`, `warning` or `critical`.",
    )
    gateway: GatewaySettings = section(GatewaySettings)
    telegram: TelegramSourceSettings = section(TelegramSourceSettings)
    cron: CronSettings = section(CronSettings)
    memory: MemorySettings = section(MemorySettings)
    disk: DiskSettings = section(DiskSettings)
    database: DatabaseSettings = section(DatabaseSettings)
    backup: BackupSettings = section(BackupSettings)
    drift: DriftSettings = section(DriftSettings)
    limits: LimitsSettings = section(LimitsSettings)
    budget: BudgetSettings = section(BudgetSettings)
    usage: UsageSettings = section(UsageSettings)
    kanban: KanbanSettings = section(KanbanSettings)
    agent: AgentSettings = section(AgentSettings)
    release: ReleaseSettings = section(ReleaseSettings)
