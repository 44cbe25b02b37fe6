"""The `exporter.limits` settings."""

from dataclasses import dataclass

from exporter.settings import values as v
from exporter.settings.fields import entries, optional, pairs, required, setting, source_settings


@dataclass(frozen=True)
class LimitSource:
    url: str = required(v.loopback_url, "Where it answers; `http` on loopback only.")
    key_env: str | None = optional(v.key_variable, "Environment variable whose value is sent as a bearer token.")
    timeout: float = setting("20s", v.duration(0.1, 120), "How long it may take to answer.")


@source_settings("limits")
class LimitsSettings:
    providers: tuple[str, ...] | None = optional(v.list_of(v.lower), "Providers to ask; by default all with a login.")
    every: float = setting("5m", v.duration(1), "How often a provider is asked.")
    sources: tuple[LimitSource, ...] = entries(LimitSource, "Local services that report a limit; up to 4.", most=4)
    api_urls: dict[str, str] = pairs(v.map_of(v.url, v.lower), "Base URL by provider, for a proxy or a stand-in.")
