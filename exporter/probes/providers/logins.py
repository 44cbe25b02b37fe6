"""Which providers Hermes uses, and the logins that it has given up on. Of `auth.json`, no token is kept."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from exporter.hermes.fields import Fields, to_time
from exporter.model.issues import Issue
from exporter.probes.providers.issues import LOGIN_DEAD
from exporter.sdk.source import Context

_FILE = "auth.json"
_ALIASES = {"claude": "anthropic", "claude-code": "anthropic", "codex": "openai-codex", "google": "gemini"}
_KEYS = dict.fromkeys(("OPENAI_API_KEY", "OPENROUTER_API_KEY"), "openrouter") | dict.fromkeys(
    ("ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN"), "anthropic"
)


@dataclass(frozen=True)
class _Logins:
    """Those of one provider."""

    deaths: tuple[float | None, ...]
    living: int


@dataclass(frozen=True)
class _AuthFile:
    by_provider: Mapping[str, _Logins]
    active: str = ""


def main_provider(context: Context) -> str:
    """Empty if it cannot be told. With none chosen, Hermes goes by the keys that it finds, then by its login."""
    if chosen := _provider(context.config.text("model.provider")):
        return chosen
    keyed = (provider for variable, provider in _KEYS.items() if context.env.get(variable))
    active = (_read(context, folder).active for folder in (context.path, context.home.root.path))
    return next(keyed, "") or next(filter(None, active), "")


def fallback_providers(context: Context) -> set[str]:
    chains = map(context.config.get, ("fallback_providers", "fallback_model"))
    return _providers_of(entry for chain in chains for entry in (chain if isinstance(chain, list) else [chain]))


def configured_providers(context: Context) -> set[str]:
    """For the main model, a fallback, delegated work or side calls."""
    tasks = context.config.get("auxiliary")
    sections = (context.config.get("delegation"), *(tasks.values() if isinstance(tasks, Mapping) else ()))
    return {main_provider(context)} | fallback_providers(context) | _providers_of(sections)


def _providers_of(sections: Iterable[object]) -> set[str]:
    return {_provider(str(each.get("provider") or "")) for each in sections if isinstance(each, Mapping)} - {""}


def _provider(typed: str) -> str:
    name = typed.strip().lower()
    return "" if name == "auto" else _ALIASES.get(name, name)


def dead_logins(context: Context) -> Iterator[Issue]:
    own = _read(context, context.path)
    root = own if context.profile.is_root else _read(context, context.home.root.path)
    if not any(logins.deaths for store in (own, root) for logins in store.by_provider.values()):
        return
    in_use = main_provider(context)
    # A profile borrows the root's login for a provider that it has none for.
    borrowed = {name: logins for name, logins in root.by_provider.items() if name == in_use}
    for provider, logins in {**borrowed, **own.by_provider}.items():
        if logins.deaths:
            yield LOGIN_DEAD(
                provider,
                name=provider,
                reason="another login is left" if logins.living else "",
                since=min(filter(None, logins.deaths), default=None),
                critical=provider == in_use and not logins.living,
            )


def _read(context: Context, folder: Path) -> _AuthFile:
    return context.files.parse(folder / _FILE, _parse) or _AuthFile({})


def _parse(data: bytes) -> _AuthFile:
    store = Fields.from_json(data, _FILE)
    pool, states = store.child("credential_pool"), store.child("providers")
    by_provider = {}
    for name in dict.fromkeys((*pool.names(), *states.names())):
        entries = pool.raw(name)
        if not isinstance(entries, list | None):
            raise store.bad("credential_pool")
        logins = _logins([Fields(entry, _FILE) for entry in entries or ()], states.child(name))
        if logins.deaths or logins.living:
            by_provider[name.lower()] = logins
    return _AuthFile(by_provider, (store.text("active_provider") or "").lower())


def _logins(entries: list[Fields], state: Fields) -> _Logins:
    living = [entry for entry in entries if entry.text("last_status") != "dead"]
    deaths = [to_time(entry.raw("last_status_at")) for entry in entries if entry.text("last_status") == "dead"]
    has_tokens = any(
        holder.raw(key) for holder in (state, state.child("tokens")) for key in ("access_token", "refresh_token")
    )
    error = state.child("last_auth_error")
    failed_at = to_time(error.raw("at"))
    # Hermes removes the tokens when it records the error, and leaves the error there after the next login.
    if has_tokens:
        obtained_at = _obtained_at(state)
        mended = not (failed_at and obtained_at and obtained_at < failed_at)
    else:
        mended = any(failed_at and (_obtained_at(entry) or 0) > failed_at for entry in living)
    if error.names() and error.flag("relogin_required") is not False and not mended:
        return _Logins((*deaths, failed_at), len(living))
    # The pool holds a copy of the provider's own login, so that one counts only where there is no pool.
    return _Logins(tuple(deaths), len(living) if entries else int(has_tokens))


def _obtained_at(login: Fields) -> float | None:
    return max(filter(None, (to_time(login.raw(key)) for key in ("last_refresh", "obtained_at"))), default=None)
