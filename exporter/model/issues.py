"""Declaring issue kinds, and raising issues of them."""

import difflib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from functools import partial
from typing import NamedTuple, Protocol

import msgspec

from exporter.base.clean import clean, clean_id
from exporter.model.metrics import declaring_source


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


class Cause(StrEnum):
    """Why a turn, a job or a model call failed."""

    OUT_OF_CREDIT = "out_of_credit"
    KEY_REFUSED = "key_refused"
    MODEL_GONE = "model_gone"
    RATE_LIMITED = "rate_limited"
    CONTEXT_TOO_LONG = "context_too_long"
    PROVIDER_ERROR = "provider_error"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    CONFIG = "config"
    CRASH = "crash"
    SCRIPT = "script"
    OTHER = "other"


class Diagnosis(NamedTuple):
    cause: Cause
    provider: str = ""
    evidence: str = ""
    """Such as `HTTP 402, acme/large-1`: statuses, classes, models and places in the code, and never free text."""
    updated_at: float | None = None
    """Of a crash: when Hermes' code changed under the gateway that still runs."""


class Issue(msgspec.Struct, frozen=True):
    kind: str
    severity: Severity
    subject: str = ""
    name: str = ""
    reason: str = ""
    since: float | None = None
    diagnosis: Diagnosis | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


class Firing(Protocol):
    """An issue as the bridge sees it."""

    @property
    def source(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def severity(self) -> Severity: ...
    @property
    def subject(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def cause(self) -> str: ...
    @property
    def provider(self) -> str: ...


def has_the_same_cause(cause: Firing, issue: Firing) -> bool:
    """One provider that fails in changing ways is one cause, and a chat's own length is never another's."""
    if cause.cause in ("", Cause.OTHER, Cause.CONTEXT_TOO_LONG) or issue.cause == Cause.CONTEXT_TOO_LONG:
        return False
    return cause.provider == issue.provider if cause.provider and issue.provider else cause.cause == issue.cause


def is_about_the_same(cause: Firing, issue: Firing) -> bool:
    """Diagnoses must agree. Else a cause with a subject explains only issues of that subject, provider or source."""
    if cause.cause and issue.cause and (issue.subject or issue.cause != Cause.OTHER):
        return has_the_same_cause(cause, issue)
    return cause.subject in ("", issue.subject, issue.provider, issue.source)


class Case(NamedTuple):
    """Words for one reason or `Cause` of a kind. What is left empty stays the kind's."""

    title: str = ""
    hint: str = ""
    planned: bool = False
    """The owner did it: it rings once, and is no flap."""


UPDATE, ANY_SECTION = "Hermes itself", "*"
KINDS: dict[str, "Kind"] = {}
"""Every issue kind, complete once `exporter.sources` has loaded the sources."""


@dataclass(frozen=True, eq=False)
class Kind:
    """Declare one with `critical`, `warning` or `info`. It belongs to the source whose folder does so."""

    severity: Severity
    name: str
    title: str
    """What broke; the issue's name and reason follow it."""
    _: KW_ONLY
    rule: str
    """When it is raised, for the manual."""
    cost: str
    """What the owner loses meanwhile."""
    hint: str
    """The first thing to try. It may hold `{id}` and `{name}`, and of a card `{board}` and `{task}`."""
    recovery: str = ""
    """Good news that is true however the issue ended, such as `Gateway is back`; the name follows it."""
    normal: str = ""
    """The label of a button by which the owner says, for good, that this is no fault for that subject."""
    by_reason: Mapping[str, Case] = field(default_factory=dict)
    subject: str = ""
    """What there is one issue for, such as `job id`."""
    by_age: bool = False
    """It goes by an age, so it is held back after the clock has jumped."""
    asks: bool = False
    """Though only a note, it is sent once and silently, as a question that only the owner can answer."""
    under: tuple[str, ...] = ()
    """The kinds that can explain it, deepest first: while one of them fires, this one is folded under it."""
    follows: tuple[str, ...] = ()
    """The changes that can cause it: `UPDATE`, or a section of Hermes' config. A `Cause` knows better."""
    remedies: tuple[str, ...] = ()
    """The names of those that may cure it. Its alert offers the first that fits its cause and would help."""
    explains: Callable[[Firing, Firing], bool] = is_about_the_same
    """Whether an issue of this kind explains another, whose kind has this one in `under`."""
    source: str = field(default_factory=declaring_source)

    def __post_init__(self) -> None:
        if KINDS.setdefault(self.name, self) is not self:
            raise ValueError(f"{self.name} is declared twice")

    def __call__(
        self,
        subject: str = "",
        *,
        name: str = "",
        reason: str = "",
        since: float | None = None,
        critical: bool = False,
        diagnosis: Diagnosis | None = None,
    ) -> Issue:
        """An issue about `subject`, a stable id. Without `since`, its onset is when it was first seen."""
        severity = Severity.CRITICAL if critical else self.severity
        return Issue(self.name, severity, clean_id(subject), clean(name), clean(reason), since, diagnosis)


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
    if not chosen:
        return default
    typed = [(key.partition(":")[2], word) for key, word in chosen.items() if key.startswith(f"{kind}:")]
    matching = (word for name in (subject, *names) for typed_name, word in typed if is_called(typed_name, name))
    word = chosen.get(f"{kind}:{subject}") or next(matching, None) or chosen.get(kind) or default
    return None if word == "ignore" else Severity(word)


critical = partial(Kind, Severity.CRITICAL)
warning = partial(Kind, Severity.WARNING)
info = partial(Kind, Severity.INFO)

SOURCE_CRASHED = warning(
    "source_crashed",
    "A part of the monitor crashed",
    rule="A source hit a bug in the exporter. The name is the source, the reason the error's class.",
    cost="This is a bug in the exporter, not a fault of Hermes. That source is not checked, but the others still are.",
    hint="Hermes needs nothing. Run `hermes-exporter --once --log-level debug` and report the traceback.",
    recovery="That part of the monitor works again",
    source="any",
)
EXPORTER_DOWN = critical(
    "exporter_down",
    "Unreachable",
    rule="The bridge got no usable answer from the exporter.",
    cost="Nothing about the agent is known. The exporter (or Prometheus), its machine or the way there is down.",
    hint="Write to the agent to see whether its machine is up. Then run `hermes-bridge doctor`.",
    recovery="Reachable again",
    subject="instance",
    source="bridge",
)
NOT_CHECKED = warning(
    "source_unknown",
    "Not checked",
    rule="The bridge announces a source, or a whole profile, that stays unknown. It is no series of `hermes_issue`.",
    cost="The monitor cannot read this part of Hermes, so a fault there would go unseen.",
    hint="Write to the agent to see that it still answers. Run `hermes-bridge doctor` to see why it cannot be read.",
    recovery="Checked again",
    subject="source",
    source="bridge",
)
