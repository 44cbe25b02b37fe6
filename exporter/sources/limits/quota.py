"""What a provider says of an account's quotas. These are stored, so they hold no secret."""

from collections.abc import Iterable
from datetime import UTC

import msgspec

from exporter.base.clean import MAX_LENGTH, clean, printable
from exporter.hermes.fields import Fields
from exporter.sdk.script_json import to_typed_time

CLAUDE, CODEX, OPENROUTER = "anthropic", "openai-codex", "openrouter"
NAMES = {CLAUDE: "Claude", CODEX: "Codex", OPENROUTER: "OpenRouter"}
"""By the id that Hermes has for the provider."""

UNKNOWN_FORM = "a quota came in a form that this release cannot read"

_IDS = {word.lower(): provider for provider, name in NAMES.items() for word in (provider, name)}


class Window(msgspec.Struct, frozen=True):
    label: str
    used_percent: float | None = None
    resets_at: float | None = None
    scope: str = ""
    """The model that it limits; empty for the whole account."""
    severity: str = ""
    left_usd: float | None = None
    """Where it is a limit on money."""


class Quota(msgspec.Struct, frozen=True):
    windows: tuple[Window, ...] = ()
    plan: str = ""
    balance_usd: float | None = None
    remark: str = ""
    """Why the figures, or some of them, are missing."""
    credits: float | None = None
    """A balance in the provider's own unit, which is no money."""
    month_usd: float | None = None
    """What the key has spent this month."""
    daily_usd: float | None = None
    """What the key spends on a day, by the provider's own sums."""
    unfit_login: str = ""
    """The checksum of a token whose kind has no figures."""

    @property
    def is_empty(self) -> bool:
        return not self.windows and self.balance_usd is self.credits is self.month_usd is None


def provider_id(name: str) -> str:
    return _IDS.get(name.lower().replace("_", "-"), name.lower())


def scrubbed(text: str | None, secret: str, limit: int = MAX_LENGTH) -> str:
    """Outside text, in case it echoes the token. That goes first: cutting the text could leave half of it."""
    shown = printable(text or "")
    return clean(shown.replace(secret, "***") if secret else shown, limit)


def window_in(fields: Fields, label: str, used_key: str, reset_key: str, scope: str = "") -> Window | None:
    used = fields.number(used_key)
    if used is not None and used < 0:
        raise fields.bad(used_key)
    return None if used is None else Window(label, min(used, 100), to_typed_time(fields.raw(reset_key), UTC), scope)


def distinct(windows: Iterable[Window]) -> tuple[Window, ...]:
    """Two windows of one name would be one series, and the fuller might be the one lost."""
    named: dict[tuple[str, str], Window] = {}
    for place, window in enumerate(windows, 1):
        label = window.label
        while (label, window.scope) in named:
            label = f"{label} {place}"
        named[label, window.scope] = msgspec.structs.replace(window, label=label)
    return tuple(named.values())
