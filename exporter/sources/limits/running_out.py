"""A quota or a credit that is used up, or soon will be."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf

import msgspec

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.base.errors import Unknown, Unsupported
from exporter.base.store import Format
from exporter.hermes.sqlite import Database
from exporter.model.issues import Cause, Diagnosis
from exporter.model.metrics import gauge
from exporter.probes import state_db
from exporter.probes.providers import model_is_failing
from exporter.probes.providers.logins import fallback_providers, main_provider
from exporter.sdk.profiles import watched_profiles
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.limits.account import Account, State
from exporter.sources.limits.issues import CREDIT_LOW, NO_CREDIT, QUOTA_EXHAUSTED
from exporter.sources.limits.quota import Window
from exporter.sources.limits.settings import LimitsSettings

_WARN_WITHIN, _WARNING_ENDS_BEYOND, _SHORT_BY = 3 * DAY, 4 * DAY, DAY / 2
_USUAL_DAYS, _FEWEST_DAYS = 14, 3
_LENGTHS = {"week": 7 * DAY, "month": 30 * DAY}
_LAST_CALL_TAKES = 2 * MINUTE
_ROWS_AT_ONCE = 4000

BACK_AT = gauge("limit_back_timestamp_seconds", "When a used-up quota returns.", "provider", detail=True)
RUNS_OUT_AT = gauge(
    "limit_runs_out_timestamp_seconds",
    "When a credit or quota runs out at the usual pace; no sample if it lasts until its reset.",
    "provider",
)


class _Exhaustion(msgspec.Struct, frozen=True):
    since: float
    windows: tuple[Window, ...]


class _Exhaustions(msgspec.Struct):
    """They stand while there are no figures: a login that gets no answers is soon idle."""

    by_provider: dict[str, _Exhaustion] = {}


EXHAUSTIONS_FORMAT = Format("quotas-exhausted", 1, _Exhaustions)


def judge(context: Context, accounts: Sequence[Account]) -> Iterator[Finding]:
    stored = context.stored(EXHAUSTIONS_FORMAT)
    earlier, exhausted = stored.value.by_provider, {}
    for account in accounts:
        before = earlier.get(account.provider, _Exhaustion(context.now, ()))
        windows = before.windows if _lacks_figures(account) else _windows(account)
        if full := tuple(each for each in windows if _is_full(each, context.now)):
            exhausted[account.provider] = _Exhaustion(before.since, full)
    if exhausted != earlier:
        stored.value = _Exhaustions(exhausted)
        stored.save()
    spent = {provider for provider, each in exhausted.items() if not all(window.scope for window in each.windows)}
    for account in accounts:
        if account.provider in exhausted:
            yield from _exhausted(context, account, exhausted[account.provider], spent)
        if _lacks_figures(account):
            yield KeepFiring(CREDIT_LOW(account.provider, name=account.name))
        else:
            yield from _low(context, account)


def _lacks_figures(account: Account) -> bool:
    return account.state in (State.NO_DATA, State.STALE) and not account.quota.unfit_login


def _windows(account: Account) -> tuple[Window, ...]:
    """A balance is a window that is never reset."""
    balance = account.quota.balance_usd
    credit = () if balance is None else (Window(NO_CREDIT, None if balance else 100, left_usd=balance),)
    return *credit, *account.quota.windows


def _is_full(window: Window, now: float) -> bool:
    return (window.used_percent or 0) >= 100 and (window.resets_at or inf) > now


def _holders(context: Context, account: Account) -> list[Context]:
    return [context.of(each) for each in watched_profiles(context) if each.name in (account.holders or (each.name,))]


def _exhausted(context: Context, account: Account, exhaustion: _Exhaustion, spent: set[str]) -> Iterator[Finding]:
    provider = account.provider
    stopping = [each for holder in _holders(context, account) for each in _stopping(holder, account, exhaustion, spent)]
    window = max(stopping or exhaustion.windows, key=lambda each: each.resets_at or inf)
    yield BACK_AT(window.resets_at, provider=provider)
    yield QUOTA_EXHAUSTED(
        provider,
        name=account.name,
        reason=window.label,
        # Failed calls can show it sooner than we ask, and are still its consequence.
        since=exhaustion.since - context.settings.of(LimitsSettings).every,
        critical=bool(stopping),
        diagnosis=Diagnosis(Cause.OUT_OF_CREDIT, provider) if window.label == NO_CREDIT else None,
    )


def _stopping(context: Context, account: Account, exhaustion: _Exhaustion, spent: set[str]) -> list[Window]:
    """The windows that leave this profile with no answers."""
    with suppress(Unknown):  # `config` tells of that
        model = context.config.model.lower()
        windows = [each for each in exhaustion.windows if each.scope.lower().partition(" ")[0] in model]
        if windows and main_provider(context) == account.provider:
            has_other = account.has_spare or account.quota.credits or fallback_providers(context) - spent
            if model_is_failing(context) or not (has_other or _answered(context, exhaustion.since + _LAST_CALL_TAKES)):
                return windows
    return []


def _answered(context: Context, since: float) -> bool:
    with suppress(Unknown, Unsupported):
        return any(is_main for *_, is_main in state_db.query(context, _use, since) or ())
    return False


def _low(context: Context, account: Account) -> Iterator[Finding]:
    now, provider = context.now, account.provider
    ends = [
        (now + lasts, window)
        for window in _windows(account)
        if not _is_full(window, now) and now + (lasts := _lasts(context, account, window)) < (window.resets_at or inf)
    ]
    if ends:
        at, window = min(ends, key=lambda end: end[0])
        yield RUNS_OUT_AT(at // HOUR * HOUR + HOUR, provider=provider)
        low = CREDIT_LOW(provider, name=account.name, reason="credit" if window.label == NO_CREDIT else window.label)
        if at - now <= _WARN_WITHIN and at + _SHORT_BY <= (window.resets_at or inf):
            yield low
        elif at - now <= _WARNING_ENDS_BEYOND:
            yield KeepFiring(low)


def _lasts(context: Context, account: Account, window: Window) -> float:
    """Seconds, at the usual pace."""
    if window.left_usd is not None:
        counted = sum(_paces(holder).get(account.provider, 0) for holder in _holders(context, account))
        pace = max(counted, account.quota.daily_usd or 0)
        return window.left_usd / pace * DAY if pace else inf
    length = next((length for word, length in _LENGTHS.items() if word in window.label.lower()), None)
    if not (length and window.resets_at and window.used_percent):
        return inf
    # A busy first day is no pace, so what is used counts as that of half the window at least.
    return (
        (100 - window.used_percent) / window.used_percent * max(length - (window.resets_at - context.now), length / 2)
    )


def _paces(context: Context) -> dict[str, float]:
    """Dollars a day by provider, over the last whole days. The dearest day counts as the second dearest."""
    today = int(context.now // DAY)

    def compute() -> dict[str, float]:
        days: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        since = (today - _USUAL_DAYS) * DAY
        for provider, first, last, usd, _ in (
            context.files.read(context.path / state_db.FILE, lambda db: _use(db, since)) or ()
        ):
            span = range(int(min(first, last) // DAY), int(last // DAY) + 1)
            for day in range(max(span.start, today - _USUAL_DAYS), min(span.stop, today)):
                days[provider][day] += usd / len(span)
        ranked = {name: sorted(spent.values()) for name, spent in days.items() if len(spent) >= _FEWEST_DAYS}
        return {name: (sum(usd[:-1]) + usd[-2]) / (today - min(days[name])) for name, usd in ranked.items()}

    with suppress(Unknown, Unsupported):
        return context.files.remember((context.path, _paces), today, compute)
    return {}


def _use(database: Database, since: float) -> list[tuple[str, float, float, float, int]]:
    """`last_seen` has no index, so the table is read in short steps."""
    following = "SELECT min(rowid) FROM session_model_usage WHERE rowid >= ?"
    rows, start = [], database.rows(following, (0,))[0][0]
    while start is not None:
        rows += database.rows(
            "SELECT lower(billing_provider), max(0, CAST(coalesce(first_seen, last_seen) AS REAL)), last_seen,"
            " max(0, coalesce(CAST(estimated_cost_usd AS REAL), 0)), task = '' AND api_call_count > 0"
            " FROM session_model_usage WHERE rowid >= ? AND rowid < ? AND last_seen BETWEEN ? AND 1e11",
            (start, start + _ROWS_AT_ONCE, since),
        )
        start = database.rows(following, (start + _ROWS_AT_ONCE,))[0][0]
    return rows
