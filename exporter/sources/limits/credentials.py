"""The files that hold logins. They are only read: a refresh from here could revoke the agent's own login."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from exporter.base.errors import Unknown
from exporter.hermes.fields import Fields, to_number
from exporter.sdk.script_json import to_typed_time
from exporter.sources.limits.quota import CODEX, NAMES

_AUTH = "auth.json"


@dataclass(frozen=True)
class Login:
    token: str = field(repr=False)
    expires_at: float | None = None
    base_url: str = field(default="", repr=False)
    """Set when the token belongs to another host than the provider's own."""
    account: str = field(default="", repr=False)
    plan: str = ""
    refreshable: bool = False
    dead: bool = False
    resting_until: float | None = None
    """Hermes found it exhausted, and uses the next one until then."""
    has_spare: bool = False
    """Hermes has another to go on with."""


@dataclass(frozen=True)
class AuthStore:
    codex: Login | None = None
    pools: Mapping[str, tuple[Login, ...]] = field(default_factory=dict)
    """By provider, in the order in which Hermes tries them. A pool whose rows hold no token is here, but empty."""


def parse_auth_store(data: bytes) -> AuthStore:
    store = Fields.from_json(data, _AUTH)
    pools = store.child("credential_pool")
    return AuthStore(
        _codex_login(store.child("providers").child(CODEX)),
        {provider: _pool(rows) for provider in NAMES if (rows := pools.items(provider))},
    )


def parse_codex_file(data: bytes) -> Login | None:
    return _codex_login(Fields.from_json(data, "Codex's login file"))


def parse_claude_code_file(data: bytes) -> Login | None:
    return _claude_login(Fields.from_json(data, "Claude Code's login file").child("claudeAiOauth"))


def parse_hermes_claude_file(data: bytes) -> Login | None:
    return _claude_login(Fields.from_json(data, ".anthropic_oauth.json"))


def bare_login(token: str | None) -> Login | None:
    token = (token or "").strip()
    return Login(token, _expiry(token, None)) if token else None


def claims(token: str) -> Fields:
    """What a JWT says of itself, unverified; nothing for any other token."""
    with suppress(Unknown, ValueError, IndexError):
        return Fields.from_json(base64.urlsafe_b64decode(token.split(".")[1] + "=="), "the token")
    return Fields({}, "the token")


def _codex_login(holder: Fields) -> Login | None:
    tokens = holder.child("tokens")
    token = (tokens.text("access_token") or "").strip()
    return Login(token, _expiry(token, None), account=tokens.text("account_id") or "") if token else None


def _claude_login(record: Fields) -> Login | None:
    token = (record.text("accessToken") or "").strip()
    plan, refreshable = record.text("subscriptionType") or "", bool(record.raw("refreshToken"))
    return Login(token, _expiry(token, record.raw("expiresAt")), plan=plan, refreshable=refreshable) if token else None


def _pool(items: list[object]) -> tuple[Login, ...]:
    rows = [Fields(item, _AUTH) for item in items if isinstance(item, dict)]
    return tuple(
        Login(
            token,
            _expiry(token, row.raw("expires_at_ms") or row.raw("expires_at")),
            row.text("base_url") or "",
            dead=row.raw("last_status") == "dead",
            resting_until=to_typed_time(row.raw("last_error_reset_at")),
        )
        for row in sorted(rows, key=lambda row: to_number(row.raw("priority")) or 0)
        # A `claude_code` row only mirrors that program's file, which is the newer of the two.
        if (token := (row.text("access_token") or "").strip()) and row.raw("source") != "claude_code"
    )


def _expiry(token: str, stated: object) -> float | None:
    for value in (stated, claims(token).raw("exp")):
        # A small number is no date, but it is long past all the same.
        if expiry := to_typed_time(value) or to_number(value):
            return expiry
    return None
