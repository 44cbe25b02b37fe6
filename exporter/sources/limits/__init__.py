"""How much of each provider's quota is spent. A figure is always the provider's own, never our count of tokens."""

from collections.abc import Iterator, Sequence

from exporter.model.metrics import Measure
from exporter.model.verdicts import SourceState
from exporter.probes.causes.calls import FAILED_CALLS
from exporter.sdk.profiles import is_main_profile, watched_profiles
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source
from exporter.sources.limits.account import BALANCE, PROVIDER, RESET, USED, Account, State
from exporter.sources.limits.builtin import builtin_accounts
from exporter.sources.limits.local import local_accounts
from exporter.sources.limits.running_out import RUNS_OUT_AT, judge
from exporter.sources.limits.settings import LimitsSettings


def read(context: Context) -> Iterator[Finding]:
    local = []
    if context.settings.of(LimitsSettings).sources:
        local = context.of(watched_profiles(context)[0]).shared(local_accounts)
    taken = {account.provider for account, _ in local}
    accounts = [] if context.settings.offline else list(builtin_accounts(context, taken))
    for account, login in local if is_main_profile(context) else ():
        accounts.append(account)
        yield from login
    for account in accounts:
        yield from account.samples()
    yield from judge(context, accounts)
    if context.settings.offline and not accounts:
        yield PartlyRead(SourceState.OFF, "offline")
    else:
        yield from _gap([account for account in accounts if account.state is not State.NOT_CONFIGURED])


def _gap(accounts: Sequence[Account]) -> Iterator[PartlyRead]:
    """One provider that gives no answer costs only its own line, as long as another does."""
    stale = next((account for account in accounts if account.state is State.STALE), None)
    if not accounts:
        yield PartlyRead(SourceState.UNSUPPORTED, "no login")
    elif unread := next((account for account in accounts if account.is_login_unread), None):
        yield PartlyRead(SourceState.UNKNOWN, unread.reason)
    elif stale:
        yield PartlyRead(SourceState.STALE, f"{stale.name}: {stale.reason}")
    elif all(account.state is State.NO_DATA for account in accounts):
        yield PartlyRead(SourceState.UNKNOWN, accounts[0].reason)


_MEASURES = (
    Measure("provider", PROVIDER, is_kept=False),
    Measure("limit_reset", RESET, is_kept=False),
    Measure("credit", BALANCE, is_kept=False),
    Measure("credit_runs_out", RUNS_OUT_AT, is_kept=False),
    Measure("limit_used", USED, by=("provider", "scope", "window"), named_by="provider"),
)
SOURCE = Source(
    "limits",
    read,
    title="Quotas",
    rank=60,
    section=Section.MODELS,
    advisory=True,
    watches=(FAILED_CALLS,),
    measures=_MEASURES,
)
