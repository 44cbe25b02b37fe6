"""Quotas that a service on this machine reports, and the logins behind them."""

from collections.abc import Iterator

import msgspec

from exporter.base.clock import DAY, MINUTE
from exporter.base.errors import Unknown
from exporter.sdk.background import Answer, Slow, answer_key
from exporter.sdk.remote import ask
from exporter.sdk.source import Context, Finding
from exporter.sources.limits import contract
from exporter.sources.limits.account import LOGIN_EXPIRY, Account
from exporter.sources.limits.contract import LocalAnswer
from exporter.sources.limits.issues import LOGIN_EXPIRED, LOGIN_EXPIRING
from exporter.sources.limits.quota import NAMES, provider_id
from exporter.sources.limits.settings import LimitSource, LimitsSettings

EVERY = 15 * MINUTE
_WARN_BEFORE = 3 * DAY
_LARGEST_ANSWER = 64 * 1024
_LONGEST_TIMEOUT = 120.0

LOCAL = Slow("limit-source", LocalAnswer, _LONGEST_TIMEOUT + 2)


def local_accounts(context: Context) -> list[tuple[Account, list[Finding]]]:
    """Each source's account, with what there is to say of its login."""
    accounts: list[tuple[Account, list[Finding]]] = []
    for place, source in enumerate(context.settings.of(LimitsSettings).sources, 1):
        answer = _answer(context, source)
        said = answer.value
        provider = provider_id(said.provider) if said else f"source-{place}"
        name = NAMES.get(provider, said.provider) if said else f"Local source {place}"
        if any(earlier.provider == provider for earlier, _ in accounts):
            provider, name = f"{provider}-{place}", f"{name} {place}"
        fetched_at = min(filter(None, (answer.answered_at, said.fetched_at if said else None)), default=None)
        quota = said.quota if said else None
        account = Account.judged(provider, name, quota, fetched_at, answer.failure, context.now - 2 * EVERY)
        accounts.append((account, list(_login(account, said, context.now)) if said else []))
    return accounts


def _login(account: Account, said: LocalAnswer, now: float) -> Iterator[Finding]:
    expiry = said.login_expires_at
    yield LOGIN_EXPIRY(expiry, provider=account.provider)
    if said.state == contract.LOGIN_EXPIRED or (expiry and expiry <= now):
        yield LOGIN_EXPIRED(account.provider, name=account.name)
    elif expiry and expiry - now <= _WARN_BEFORE:
        yield LOGIN_EXPIRING(account.provider, name=account.name)


def _answer(context: Context, source: LimitSource) -> Answer[LocalAnswer]:
    def fetch() -> LocalAnswer:
        new = _ask(context, source)
        last = _answer(context, source).value  # while this runs, that is still the one before
        if last is None or new.state != contract.UNAVAILABLE:
            return new
        # A source that cannot reach its provider has learnt nothing new about the login.
        state = last.state if last.state == contract.LOGIN_EXPIRED else new.state
        return msgspec.structs.replace(new, state=state, login_expires_at=new.login_expires_at or last.login_expires_at)

    return context.slow(LOCAL, fetch, every=EVERY, key=answer_key(source.url))


def _ask(context: Context, source: LimitSource) -> LocalAnswer:
    key, headers = "", {"Accept": "application/json"}
    if source.key_env:
        key = (context.environment.get(source.key_env) or context.env.get(source.key_env, "")).strip()
        if not key:
            raise Unknown("the variable that key_env names is not set")
        headers["Authorization"] = f"Bearer {key}"
    reply = ask(source.url, headers, deadline=source.timeout, limit=_LARGEST_ANSWER, now=context.now)
    return contract.parse_answer(reply.body, key, context.settings.log_timezone)
