"""One provider's line: what is known of it now, and its metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from exporter.model.metrics import Sample, gauge
from exporter.sdk.remote import NO_ANSWER_YET
from exporter.sources.limits.quota import Quota

_WINDOW = ("provider", "window", "scope")

USED = gauge("limit_used_ratio", "The share of a quota that is spent, by the provider's own figure.", *_WINDOW)
RESET = gauge("limit_reset_timestamp_seconds", "When the quota starts afresh.", *_WINDOW)
WINDOW = gauge(
    "limit_window_info",
    "A window's place in its line, and the provider's severity.",
    *_WINDOW,
    "position",
    "severity",
    detail=True,
)
PROVIDER = gauge(
    "limit_provider_info",
    "A provider's display name, plan and state (ok, stale, no_data or not_configured), and why figures are missing.",
    *("provider", "name", "plan", "state", "reason"),
)
BALANCE = gauge("limit_balance_usd", "Credit left with the provider.", "provider")
CREDITS = gauge("limit_balance_credits", "Credits left with a provider that does not count in money.", "provider")
KEY_SPEND = gauge("limit_key_month_usd", "What the key has spent this month, by the provider.", "provider", detail=True)
FETCHED = gauge("limit_fetched_timestamp_seconds", "When the provider last gave figures.", "provider")
LOGIN_EXPIRY = gauge("limit_login_expiry_timestamp_seconds", "When a local source's login runs out.", "provider")


class State(StrEnum):
    OK = "ok"
    STALE = "stale"
    NO_DATA = "no_data"
    NOT_CONFIGURED = "not_configured"


@dataclass(frozen=True)
class Account:
    provider: str
    name: str
    state: State
    reason: str = ""
    quota: Quota = field(default_factory=Quota)
    fetched_at: float | None = None
    holders: tuple[str, ...] = ()
    """The profiles that have this login; empty where that is not known."""
    has_spare: bool = False
    is_login_unread: bool = False

    @classmethod
    def judged(
        cls, provider: str, name: str, quota: Quota | None, fetched_at: float | None, failure: str | None, oldest: float
    ) -> "Account":
        """Figures outlast a failed attempt, until they are from before `oldest`."""
        if quota is None or fetched_at is None:
            return cls(provider, name, State.NO_DATA, failure or NO_ANSWER_YET)
        if quota.is_empty:
            return cls(provider, name, State.NO_DATA, failure or quota.remark or "no quota reported", quota)
        if fetched_at < oldest:
            return cls(provider, name, State.STALE, failure or "figures too old", Quota(plan=quota.plan), fetched_at)
        return cls(provider, name, State.OK, failure or quota.remark, quota, fetched_at)

    def samples(self) -> Iterator[Sample]:
        provider, quota = self.provider, self.quota
        yield PROVIDER(1, provider=provider, name=self.name, plan=quota.plan, state=self.state, reason=self.reason)
        yield FETCHED(self.fetched_at, provider=provider)
        yield BALANCE(quota.balance_usd, provider=provider)
        yield KEY_SPEND(quota.month_usd, provider=provider)
        yield CREDITS(quota.credits, provider=provider)
        for position, window in enumerate(quota.windows, 1):
            which = {"provider": provider, "window": window.label, "scope": window.scope}
            yield WINDOW(1, position=str(position), severity=window.severity, **which)
            yield USED(None if window.used_percent is None else round(window.used_percent / 100, 8), **which)
            yield RESET(window.resets_at, **which)
