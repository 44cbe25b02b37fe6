"""Declaring issue kinds, and raising issues of them."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import msgspec

from exporter.base.clean import clean, clean_id


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


class Health(StrEnum):
    """In order, worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    UNKNOWN = "unknown"
    HEALTHY = "healthy"


class Issue(msgspec.Struct, frozen=True):
    kind: str
    severity: Severity
    subject: str = ""
    name: str = ""
    reason: str = ""
    since: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


@dataclass(frozen=True)
class Kind:
    source: str
    name: str
    severity: Severity
    rule: str
    subject: str
    by_age: bool
    under: tuple[str, ...]
    """The kinds that explain it: while one of them fires, this one is folded under it."""

    def __call__(
        self,
        subject: str = "",
        *,
        name: str = "",
        reason: str = "",
        since: float | None = None,
        critical: bool = False,
    ) -> Issue:
        """An issue about `subject`, a stable id. Without `since`, its onset is when it was first seen."""
        severity = Severity.CRITICAL if critical else self.severity
        return Issue(self.name, severity, clean_id(subject), clean(name), clean(reason), since)


def is_called(typed: str, *names: str) -> bool:
    """Whether what the owner typed is one of an issue's ids or names, in any letter case, masked as they are or not."""
    spellings = {_folded(typed.strip()), _folded(clean(typed))} - {""}
    return any(_folded(name) in spellings for name in names)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def nearest_name(typed: str, names: Iterable[str]) -> str | None:
    known = {_folded(name): name for name in names if name}
    return next((known[close] for close in difflib.get_close_matches(_folded(typed), known, n=1, cutoff=0.5)), None)


def chosen_severity(
    chosen: Mapping[str, str], kind: str, subject: str, default: Severity, *names: str
) -> Severity | None:
    """By the `severity` setting; `None` if the issue is to be ignored. The subject beats `names`, which go in order."""
    typed = [(key.partition(":")[2], word) for key, word in chosen.items() if key.startswith(f"{kind}:")]
    matching = (word for name in (subject, *names) for typed_name, word in typed if is_called(typed_name, name))
    word = chosen.get(f"{kind}:{subject}") or next(matching, None) or chosen.get(kind) or default
    return None if word == "ignore" else Severity(word)


KINDS: dict[str, Kind] = {}
"""Every issue kind, complete once `exporter.sources` has loaded the sources."""


def _declare(
    severity: Severity,
    source: str,
    name: str,
    rule: str,
    *,
    subject: str = "",
    by_age: bool = False,
    under: tuple[str, ...] = (),
) -> Kind:
    """`rule` and `subject` are for the manual; `by_age` kinds are held back after a clock jump."""
    if name in KINDS:
        raise ValueError(f"{name} is declared twice")
    return KINDS.setdefault(name, Kind(source, name, severity, rule, subject, by_age, under))


warning = partial(_declare, Severity.WARNING)
critical = partial(_declare, Severity.CRITICAL)

SOURCE_CRASHED = warning(
    "any", "source_crashed", "A source hit a bug in the exporter. The name is the source, the reason the error's class."
)
EXPORTER_DOWN = critical(
    "bridge", "exporter_down", "The bridge got no usable answer from the exporter.", subject="instance"
)
