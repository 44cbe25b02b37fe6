"""What a source is: one function from a context to facts and issues."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from exporter.base.clean import clean_id
from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes.logpattern import Pattern
from exporter.hermes.logtail import Watch
from exporter.model.issues import Issue, Kind
from exporter.model.metrics import Measure, Sample
from exporter.model.verdicts import SourceState
from exporter.sdk.context import Context as Context


@dataclass(frozen=True)
class PartlyRead:
    """The source read only part: its state is not ok, but what it yielded is still served."""

    state: SourceState
    reason: str


@dataclass(frozen=True)
class Unchecked:
    """The subject and those under it (`subject/…`) could not be judged, so their earlier issues stand. `""` is all."""

    subject: str

    def covers(self, subject: str) -> bool:
        own = clean_id(self.subject)  # as an issue's is
        return own in ("", subject) or subject.startswith(f"{own}/")


@dataclass(frozen=True)
class KeepFiring:
    """An issue that goes on if it stood before, but may not begin now."""

    issue: Issue


class Pending:
    """Something is not well yet, and it is too early for an issue. The status is unknown, and nothing rings."""


@dataclass(frozen=True)
class Store:
    """Something that was read. Once a reading lacks it, the source is unknown and the issues of `subject` stand."""

    name: str
    subject: str = ""
    retired: bool = False
    """It was put away on purpose, so it is missed no longer."""


Finding = Sample | Issue | PartlyRead | Unchecked | KeepFiring | Pending | Store


def unknown_part(reason: str, subject: str = "") -> tuple[PartlyRead, Unchecked]:
    """A part gave no answer: the source is unknown, and the earlier issues of `subject`, or all, stand."""
    return PartlyRead(SourceState.UNKNOWN, reason), Unchecked(subject)


def each_part(context: Context, *parts: Callable[[Context], Iterable[Finding]]) -> Iterator[Finding]:
    """A part that gives no answer leaves the source unknown, and the other parts are still read."""
    for part in parts:
        try:
            yield from part(context)
        except (Unknown, SchemaMissing) as error:
            yield from unknown_part(str(error))


class Symptoms(NamedTuple):
    """The errors that Hermes logs during a fault. While its issue stands, they raise none of their own."""

    loggers: str = ""
    """A regular expression for the start of the logger's name, as the next is for that of the exception's class."""
    exceptions: str = ""
    texts: tuple[Pattern, ...] = ()


class Section(Enum):
    """The headings of the details, in order."""

    CHAT = "💬 Chat"
    MODELS = "🧠 Models"
    WORK = "🗓 Work"
    MACHINE = "🖥 Machine"


@dataclass(frozen=True, eq=False)
class Source:
    """`read` raises `Unknown` or `Unsupported` when it has no answer at all. It has no clock and no threads."""

    name: str
    read: Callable[[Context], Iterable[Finding]]
    title: str = ""
    rank: int = 1000
    """Its place on the message: the lowest comes first."""
    section: Section = Section.MACHINE
    root_wide: bool = False
    """Read once, as `default`, and not for each profile."""
    advisory: bool = False
    """Its gaps never grey the status."""
    watches: tuple[Watch[Any], ...] = ()
    symptoms: Mapping[tuple[Kind, ...], Symptoms] = field(default_factory=dict, compare=False)
    stores: tuple[str, ...] = ()
    """Paths in the profile that Hermes never deletes. Each that exists counts as a `Store`."""
    measures: tuple[Measure, ...] = ()
    last: bool = False
    """Read after all the others, so that `Context.open_kinds` holds their issues."""
