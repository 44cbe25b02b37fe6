"""What a source brings to the screen: the wording of its issues, and its lines."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import Enum
from typing import NamedTuple, TypeVar

from bridge.model.snapshot import Facts, Installation, OpenIssue, Profile
from bridge.text import humanize
from bridge.text.document import BLANK, Line, Part, name, tagged
from exporter.model.issues import Kind

T = TypeVar("T")
BROKEN = "❔ could not be shown (a bug in the bridge)"
_logged: set[object] = set()


@dataclass(frozen=True)
class View:
    """One profile, at the time of its scrape."""

    installation: Installation
    profile: Profile
    now: float
    zone: tzinfo | None
    period: float

    @property
    def facts(self) -> Facts:
        return self.profile.facts

    @property
    def tag(self) -> Line:
        """What starts a line that must say which profile it is about; nothing when there is only one."""
        return tagged(name(self.profile.name)) if len(self.installation.profiles) > 1 else BLANK

    def ago(self, time: float | None) -> str:
        return humanize.NO_DATA if time is None else f"{humanize.duration(self.now - time)} ago"

    def at(self, time: float) -> str:
        return humanize.moment(time, self.zone)


class Case(NamedTuple):
    """Words for one reason of a kind. What is left empty stays the kind's."""

    title: str = ""
    hint: str = ""
    planned: bool = False
    """The owner did it: it rings once, and is no flap."""


@dataclass(frozen=True)
class Wording:
    title: str
    """What broke; the issue's name and reason follow it."""
    meaning: str
    """For the runbook: what it costs the operator."""
    hint: str
    """The first thing to try. It may hold `{id}` and `{name}`, and of a card `{board}` and `{task}`."""
    figure: Callable[[View, OpenIssue], Part] | None = None
    """A fact to add to the reason, such as `3 in a row`. A fleet's view has no facts."""
    recovery: str = ""
    """Good news that is true however the issue ended, such as `Gateway is back`; the name follows it."""
    by_reason: Mapping[str, Case] = field(default_factory=dict)
    advice: Callable[[View, OpenIssue], str | None] | None = None
    """A hint that depends on facts, such as the version of Hermes."""


class Section(Enum):
    """The headings of the details, in order."""

    CHAT = "💬 Chat"
    MODELS = "🧠 Models"
    KNOWLEDGE = "📚 Knowledge"
    WORK = "🗓 Work"
    MACHINE = "🖥 Machine"


class Check(NamedTuple):
    """An item of the ✓ row. With `trouble` it gets a line of its own instead."""

    label: str
    trouble: Part = None


def guarded(words: Callable[..., Iterable[T]], *about: object, instead: Iterable[T] = ()) -> tuple[T, ...]:
    """Every call into a topic or a hook goes through here, so that its bug costs only its own words."""
    try:
        return tuple(words(*about))
    except Exception as error:
        if (bug := (getattr(words, "__code__", words), type(error))) not in _logged:
            _logged.add(bug)
            logging.getLogger(__name__).exception("a part of a message could not be worded")
        return tuple(instead)


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Topic:
    source: str
    title: str
    wording: Mapping[Kind, Wording] = field(default_factory=dict)
    details: Callable[[View], Iterable[Line]] = _nothing
    """Asked whenever the source gave facts. Its issues and its reason for no data are added for it."""
    checks: Callable[[View], Iterable[Check]] = _nothing
    """Asked only while the source is ok."""
    summary: Callable[[Sequence[View]], Iterable[Line]] = _nothing
    """Lines of the main screen, over all profiles."""
    footer: Callable[[Sequence[View]], Line] = _nothing
    """Its part of the screen's last line."""
    merge: Callable[[Sequence[OpenIssue]], Iterable[tuple[Line, Sequence[OpenIssue]]]] = _nothing
    """One event in place of several of a profile's issues: its text, and the issues that it stands for."""
    section: Section | None = None
    """Its heading in the details."""
    recovery: Callable[[View, OpenIssue], Line] = _nothing
    """In place of the kind's own, where the facts show that the issue has ended without being mended."""
