"""Declaring issue kinds, and raising issues of them."""

from collections.abc import Mapping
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


def chosen_severity(chosen: Mapping[str, str], kind: str, subject: str, default: Severity) -> Severity | None:
    """By the `severity` setting; `None` if the issue is to be ignored."""
    word = chosen.get(f"{kind}:{subject}") or chosen.get(kind) or default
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
