"""The providers that we ask ourselves: once for each login, however many profiles share it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from exporter.base.errors import Unknown
from exporter.model.issues import Cause
from exporter.probes.causes.calls import FAILED_CALLS
from exporter.sdk.background import Slow, answer_key
from exporter.sdk.profiles import is_main_profile, watched_profiles
from exporter.sdk.source import Context
from exporter.sources.limits.account import Account, State
from exporter.sources.limits.credentials import Login
from exporter.sources.limits.logins import FINDERS, is_claude_subscription
from exporter.sources.limits.quota import CLAUDE, NAMES, Quota, provider_id
from exporter.sources.limits.services import DEADLINE, fetch_quota
from exporter.sources.limits.settings import LimitsSettings

QUOTA = Slow("limits", Quota, DEADLINE + 2)

_FOR_QUOTA = (Cause.RATE_LIMITED, Cause.OUT_OF_CREDIT)
_PASSIVE = "gemini"  # it has no figure to ask for; the `providers` source shows its refusals


def builtin_accounts(context: Context, taken: Collection[str]) -> Iterator[Account]:
    """`taken` are the providers whose line a local source has."""
    listed = context.settings.of(LimitsSettings).providers
    for provider in NAMES if listed is None else dict.fromkeys(map(provider_id, listed)):
        if provider in taken or provider == _PASSIVE:
            continue
        name = NAMES.get(provider, provider)
        try:
            login = context.shared(FINDERS[provider]) if provider in FINDERS else None
        except Unknown as error:
            yield Account(provider, name, State.NO_DATA, str(error), is_login_unread=True)
            continue
        if login and (holders := _holders(context, provider, login.token))[0] == context.profile.name:
            account = _account(context, provider, login, wanted=listed is not None)
            yield replace(account, holders=tuple(holders), has_spare=login.has_spare)
        elif not login and is_main_profile(context) and not _holders(context, provider, None):
            reason = "no login" if provider in FINDERS else "not one of claude, codex and openrouter"
            yield Account(provider, name, State.NOT_CONFIGURED if listed is None else State.NO_DATA, reason)


def _holders(context: Context, provider: str, token: str | None) -> list[str]:
    """The watched profiles that have this login, or any login for `None`. The first of them reports it."""
    names = []
    for profile in watched_profiles(context) if provider in FINDERS else ():
        with suppress(Unknown):  # that profile says so itself
            login = context.of(profile).shared(FINDERS[provider])
            if login and token in (None, login.token):
                names.append(profile.name)
    return names or ([context.profile.name] if token else [])


def _refused_since(context: Context, provider: str, pause: float) -> float:
    """When its latest run of refusals began. Asked then, it tells the cause before the failing calls ring alone."""
    since = 0.0
    with suppress(Unknown):
        for call in reversed(context.log(FAILED_CALLS).recent):
            if (since or context.now) - call.time > pause:
                break
            if call.provider == provider and call.cause in _FOR_QUOTA and call.time <= context.now:
                since = call.time
    return since


def _account(context: Context, provider: str, login: Login, *, wanted: bool) -> Account:
    name, settings = NAMES[provider], context.settings.of(LimitsSettings)
    if provider == CLAUDE and not is_claude_subscription(login.token):
        return Account(provider, name, State.NO_DATA if wanted else State.NOT_CONFIGURED, "an API key has no quota")
    if login.dead:
        return Account(provider, name, State.NO_DATA, "login dead")
    if login.expires_at is not None and login.expires_at <= context.now:
        return Account(provider, name, State.NO_DATA, "login idle")
    url = next((url for key, url in settings.api_urls.items() if provider_id(key) == provider), None)

    def fetch() -> Quota:
        last = context.slow(QUOTA, fetch, every=settings.every, key=provider).value  # still the one before
        is_unfit = last is not None and last.unfit_login == answer_key(login.token)
        return last if last and is_unfit else fetch_quota(provider, login, url, context.now)

    refused_at = _refused_since(context, provider, settings.every)
    answer = context.slow(QUOTA, fetch, every=settings.every, key=provider, outdated_at=refused_at)
    oldest = context.now - 2 * settings.every
    return Account.judged(provider, name, answer.value, answer.answered_at, answer.failure, oldest)
