"""How much of each provider's quota is spent. A figure is always the provider's own, never our count of tokens."""

from collections.abc import Iterator, Sequence

from exporter.model.verdicts import SourceState
from exporter.sdk.profiles import leads, watched_profiles
from exporter.sdk.source import Context, Finding, Gap, Source
from exporter.sources.limits.account import Account, State
from exporter.sources.limits.builtin import builtin_accounts
from exporter.sources.limits.local import local_accounts
from exporter.sources.limits.settings import LimitsSettings


def read(context: Context) -> Iterator[Finding]:
    local = []
    if context.settings.of(LimitsSettings).sources:
        local = context.of(watched_profiles(context)[0]).shared(local_accounts)
    taken = {account.provider for account, _ in local}
    accounts = [] if context.settings.offline else list(builtin_accounts(context, taken))
    for account, login in local if leads(context) else ():
        accounts.append(account)
        yield from login
    for account in accounts:
        yield from account.samples()
    if context.settings.offline and not accounts:
        yield Gap(SourceState.OFF, "offline")
    else:
        yield from _gap([account for account in accounts if account.state is not State.NOT_CONFIGURED])


def _gap(accounts: Sequence[Account]) -> Iterator[Gap]:
    """One provider that gives no answer costs only its own line, as long as another does."""
    stale = next((account for account in accounts if account.state is State.STALE), None)
    if not accounts:
        yield Gap(SourceState.UNSUPPORTED, "no login")
    elif stale:
        yield Gap(SourceState.STALE, f"{stale.name}: {stale.reason}")
    elif all(account.state is State.NO_DATA for account in accounts):
        yield Gap(SourceState.UNKNOWN, accounts[0].reason)


SOURCE = Source("limits", read, advisory=True)
