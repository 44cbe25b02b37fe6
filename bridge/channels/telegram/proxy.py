"""The proxy on the way to Telegram. Where Telegram is blocked, the agent has one already."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from bridge.channels.telegram.settings import proxy_url
from exporter.base.addresses import is_loopback
from exporter.base.errors import SetupError, Unknown
from exporter.base.logs import keep_secret
from exporter.hermes.config import HermesConfig, read_config, read_env
from exporter.hermes.files import Files

SETTING = "bridge.telegram.proxy_url"
GENERIC_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_KEYS = ("telegram.proxy_url", "platforms.telegram.proxy_url", "platforms.telegram.extra.proxy_url")


@dataclass(frozen=True)
class Proxy:
    url: str = field(repr=False)
    origin: str
    """Where a person would go to change it."""


def hermes_proxy(profile: Path, environment: Mapping[str, str], api_url: str) -> Proxy | None:
    """The one that the engine would choose. Its `.env` beats the environment that it was started in."""
    dotenv: Mapping[str, str] = {}
    config = HermesConfig({}, dict)
    with contextlib.suppress(Unknown):  # a broken file must not stop the bridge that would report it
        dotenv = read_env(Files(), profile)
        config = read_config(Files(), profile)
    variables, host = {**environment, **dotenv}, urlsplit(api_url).hostname or ""
    if proxy_bypass_environment(host, {"no": variables.get("NO_PROXY") or variables.get("no_proxy", "")}):
        return None
    for origin, value in _candidates(variables, config, generic=not is_loopback(host)):
        if value.strip():
            keep_secret(value.strip())
            origin += " in the Hermes .env" if origin in dotenv else ""
            try:
                return Proxy(proxy_url(value), origin)
            except ValueError as error:
                raise SetupError(f"{origin} must be {error}; correct it, or set `{SETTING}`") from None
    return None


def _candidates(variables: Mapping[str, str], config: HermesConfig, *, generic: bool) -> Iterator[tuple[str, str]]:
    yield "TELEGRAM_PROXY", variables.get("TELEGRAM_PROXY", "")
    with contextlib.suppress(Unknown):
        yield from ((f"`{key}` in the Hermes config.yaml", config.text(key)) for key in _KEYS)
        generic = generic and config.flag("gateway.trust_env", True)
    if generic:
        yield from ((name, variables.get(name, "")) for name in GENERIC_VARIABLES)
