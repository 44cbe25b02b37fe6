"""The `exporter.limits` settings."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from exporter.base.addresses import is_loopback
from exporter.settings import values as v
from exporter.settings.fields import entries, optional, pairs, required, setting, source_settings


def _loopback_url(value: object) -> str:
    parts = urlsplit(typed := v.url(value))
    if parts.scheme != "http" or not is_loopback(parts.hostname or "") or "@" in parts.netloc:
        raise ValueError("an http:// URL on loopback (127.0.0.1, ::1 or localhost) with no credentials in it")
    return typed


def _key_variable(value: object) -> str:
    name = v.text(value)
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.upper().endswith(("_BOT_TOKEN", "_TELEGRAM_TOKEN")):
        raise ValueError("the name of an environment variable that holds no bot token (none ending in _BOT_TOKEN)")
    return name


@dataclass(frozen=True)
class LimitSource:
    url: str = required(_loopback_url, "Where it answers; `http` on loopback only.")
    key_env: str | None = optional(_key_variable, "Environment variable whose value is sent as a bearer token.")
    timeout: float = setting("20s", v.duration(0.1, 120), "How long it may take to answer.")


@source_settings("limits")
class LimitsSettings:
    providers: tuple[str, ...] | None = optional(
        v.list_of(v.lower), "Providers to ask; by default those with a login of Hermes' own, or in use."
    )
    every: float = setting("5m", v.duration(1), "How often a provider is asked.")
    sources: tuple[LimitSource, ...] = entries(LimitSource, "Local services that report a quota; up to 4.", most=4)
    api_urls: dict[str, str] = pairs(v.map_of(v.url, v.lower), "Base URL by provider, for a proxy or a stand-in.")
