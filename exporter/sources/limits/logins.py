"""Which login Hermes would use now, for each provider. Another program's is read only for a provider in use."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from pathlib import Path

from exporter.base.errors import Unknown
from exporter.probes.providers.logins import configured_providers
from exporter.probes.version import hermes_version, installed_code
from exporter.probes.version.number import order
from exporter.sdk.source import Context
from exporter.sources.limits import credentials
from exporter.sources.limits.credentials import AuthStore, Login, bare_login
from exporter.sources.limits.quota import CLAUDE, CODEX, OPENROUTER, provider_id
from exporter.sources.limits.settings import LimitsSettings

_OTHER_PROGRAMS = {
    CLAUDE: ("CLAUDE_CONFIG_DIR", ".claude/.credentials.json", credentials.parse_claude_code_file),
    CODEX: ("CODEX_HOME", ".codex/auth.json", credentials.parse_codex_file),
}
_FILES = ("anthropic_credentials.py", "anthropic_adapter.py")
_RESOLVER = re.compile(rb"^def resolve_anthropic_token\(.*?(?=^def |\Z)", re.MULTILINE | re.DOTALL)
_REMARKS = re.compile(rb'""".*?"""|#[^\n]*', re.DOTALL)


class LoginPlace(Enum):
    """By the name under which Hermes' resolver looks there."""

    API_KEY = b"ANTHROPIC_API_KEY"
    POOL = b"_resolve_anthropic_pool_token"
    CLAUDE_CODE = b"_resolve_claude_code_token_from_credentials"


def _claude_order(context: Context) -> tuple[LoginPlace, ...]:
    """It changed twice, so the installed code is read if it can be."""
    if code := installed_code(context):
        for file in _FILES:
            with suppress(Unknown):
                if found := context.files.parse(code.folder / "agent" / file, _order_in):
                    return found
    version = hermes_version(context)
    if version and order(version.number) < (0, 20, 1):
        return LoginPlace.CLAUDE_CODE, LoginPlace.POOL, LoginPlace.API_KEY
    if version and order(version.number) <= (0, 21, 0):
        return LoginPlace.API_KEY, LoginPlace.CLAUDE_CODE, LoginPlace.POOL
    return tuple(LoginPlace)


def _order_in(source: bytes) -> tuple[LoginPlace, ...]:
    resolver = _RESOLVER.search(source)
    code = _REMARKS.sub(b"", resolver[0]) if resolver else b""
    is_known = all(place.value in code for place in LoginPlace)
    return tuple(sorted(LoginPlace, key=lambda place: code.index(place.value))) if is_known else ()


def is_claude_subscription(token: str) -> bool:
    paid_by_token = token.startswith(("sk-ant-api", "sk-ant-usr", "sk-ant-svc", "sk-ant-admin"))
    return token.startswith(("sk-ant-", "eyJ", "cc-")) and not paid_by_token


def _claude(context: Context) -> Login | None:
    def borrowed() -> Login | None:
        return _external(context, CLAUDE)

    def own() -> Login | None:
        pooled = _choose(context, (login for login in _pool(context, CLAUDE) if is_claude_subscription(login.token)))
        file = context.path / ".anthropic_oauth.json"
        return pooled or context.files.parse(file, credentials.parse_hermes_claude_file)

    def api_key() -> Login | None:
        return bare_login(context.env.get("ANTHROPIC_API_KEY"))

    if fixed := bare_login(context.env.get("ANTHROPIC_TOKEN") or context.env.get("CLAUDE_CODE_OAUTH_TOKEN")):
        other = borrowed() if is_claude_subscription(fixed.token) else None
        return other if other and other.refreshable else fixed
    places = {LoginPlace.API_KEY: api_key, LoginPlace.POOL: own, LoginPlace.CLAUDE_CODE: borrowed}
    return next(filter(None, (places[place]() for place in _claude_order(context))), None)


def _codex(context: Context) -> Login | None:
    login = (
        next(filter(None, (store.codex for store in _stores(context))), None)
        or _choose(context, _pool(context, CODEX))
        or _external(context, CODEX)
    )
    return login and _routed(context, login, CODEX, "HERMES_CODEX_BASE_URL")


def _openrouter(context: Context) -> Login | None:
    legacy = context.env.get("OPENAI_API_KEY", "")
    login = (
        _choose(context, _pool(context, OPENROUTER))
        or bare_login(context.env.get("OPENROUTER_API_KEY"))
        or bare_login(legacy if legacy.startswith("sk-or-") and not context.env.get("OPENAI_BASE_URL") else None)
    )
    return login and _routed(context, login, OPENROUTER, "OPENROUTER_BASE_URL")


FINDERS: dict[str, Callable[[Context], Login | None]] = {CLAUDE: _claude, CODEX: _codex, OPENROUTER: _openrouter}


def _stores(context: Context) -> Iterable[AuthStore]:
    """A profile falls back on the root's store, provider by provider. It never sees the root's `.env`."""
    for folder in dict.fromkeys((context.path, context.home.root.path)):
        yield context.files.parse(folder / "auth.json", credentials.parse_auth_store) or AuthStore()


def _pool(context: Context, provider: str) -> tuple[Login, ...]:
    return next((store.pools[provider] for store in _stores(context) if provider in store.pools), ())


def _choose(context: Context, pool: Iterable[Login]) -> Login | None:
    """With every login exhausted, the first one's figures are just what the operator wants to see."""

    def unfit(login: Login) -> tuple[bool, bool]:
        return login.dead, (login.resting_until or 0) > context.now

    logins = sorted(pool, key=unfit)
    return replace(logins[0], has_spare=any(not any(unfit(each)) for each in logins[1:])) if logins else None


def _routed(context: Context, login: Login, provider: str, variable: str) -> Login:
    """A key for a gateway or a mirror must never be sent to the provider itself."""
    configured = context.config.text("model.base_url") if context.config.text("model.provider") == provider else ""
    base_url = context.env.get(variable, "").strip() or configured
    return replace(login, base_url=base_url) if base_url else login


def _external(context: Context, provider: str) -> Login | None:
    """The login of Claude Code or the Codex CLI, which Hermes borrows."""
    user = context.environment.get("HOME") or context.environment.get("USERPROFILE")
    if not user or not context.config.flag("auth.adopt_external_logins", True):
        return None
    listed = map(provider_id, context.settings.of(LimitsSettings).providers or ())
    if provider not in {*listed, *configured_providers(context)}:
        return None
    variable, usual, parse = _OTHER_PROGRAMS[provider]
    file = Path(user, usual)
    if folder := (context.env.get(variable) or context.environment.get(variable, "")).strip():
        file = Path(user, folder.removeprefix("~/"), file.name)
    return context.files.parse(file, parse)
