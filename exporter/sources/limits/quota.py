"""What a provider says of an account's limits. These are stored, so they hold no secret."""

from collections.abc import Iterable

import msgspec

from exporter.base.clean import MAX_LENGTH, clean, printable

CLAUDE, CODEX, OPENROUTER = "anthropic", "openai-codex", "openrouter"
NAMES = {CLAUDE: "Claude", CODEX: "Codex", OPENROUTER: "OpenRouter"}
"""By the id that Hermes has for the provider."""

_IDS = {word.lower(): provider for provider, name in NAMES.items() for word in (provider, name)}


class Window(msgspec.Struct, frozen=True):
    label: str
    used_percent: float | None = None
    resets_at: float | None = None
    scope: str = ""
    """The model that it limits; empty for the whole account."""
    severity: str = ""


class Quota(msgspec.Struct, frozen=True):
    windows: tuple[Window, ...] = ()
    plan: str = ""
    balance_usd: float | None = None
    remark: str = ""
    """Why the figures, or some of them, are missing."""


def provider_id(name: str) -> str:
    return _IDS.get(name.lower().replace("_", "-"), name.lower())


def scrubbed(text: str | None, secret: str, limit: int = MAX_LENGTH) -> str:
    """Outside text, in case it echoes the token. That goes first: cutting the text could leave half of it."""
    shown = printable(text or "")
    return clean(shown.replace(secret, "***") if secret else shown, limit)


def distinct(windows: Iterable[Window]) -> tuple[Window, ...]:
    """Two windows of one name would be one series, and the fuller might be the one lost."""
    named: dict[tuple[str, str], Window] = {}
    for place, window in enumerate(windows, 1):
        label = window.label
        while (label, window.scope) in named:
            label = f"{label} {place}"
        named[label, window.scope] = msgspec.structs.replace(window, label=label)
    return tuple(named.values())
