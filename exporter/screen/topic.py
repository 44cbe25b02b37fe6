"""What a source brings to the screen: its lines, and the figures in its issues."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import NamedTuple, TypeVar

from exporter.model.issues import Kind
from exporter.screen import humanize
from exporter.screen.document import BLANK, Fold, Line, Part, name, tagged
from exporter.screen.snapshot import Facts, Installation, OpenIssue, Profile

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
    details: Callable[[View], Iterable[Line]] = _nothing
    """Asked whenever the source gave facts. Its issues and its reason for no data are added for it."""
    checks: Callable[[View], Iterable[Check]] = _nothing
    """Asked only while the source is ok."""
    summary: Callable[[Sequence[View]], Iterable[Line]] = _nothing
    """Lines of the main screen, over all profiles."""
    footer: Callable[[Sequence[View]], Line] = _nothing
    """Its part of the screen's last line."""
    listing: Callable[[Sequence[View]], Iterable[Line]] | None = None
    """The answer to its command, such as `/jobs`; by default its summary and details."""
    fold: Callable[[Sequence[View]], Fold] = _nothing
    """A quoted block of its own, which `bridge.screen.jobs` adds."""
    agent_state: Callable[[Sequence[Profile]], str | None] = lambda _: None
    """What the agent is doing, in a word, for the source that can tell."""
    under_way: Callable[[View], Iterable[tuple[str, float]]] = _nothing
    """What a restart would cut short, as a noun and a count. Of two counts of one noun, the larger holds."""
    merge: Callable[[Sequence[OpenIssue]], Iterable[tuple[Line, Sequence[OpenIssue]]]] = _nothing
    """One event in place of several of a profile's issues: its text, and the issues that it stands for."""
    recovery: Callable[[View, OpenIssue], Line] = _nothing
    """In place of the kind's own, where the facts show that the issue has ended without being mended."""
    question: Callable[[View, OpenIssue], Line] = _nothing
    """In place of the title, in the message of a kind that `asks`."""
    figures: Mapping[Kind, Callable[[View, OpenIssue], Part]] = field(default_factory=dict)
    """A fact to add to an issue's reason, such as `3 in a row`. A fleet's view has no facts."""
    hints: Mapping[Kind, Callable[[View, OpenIssue], str | None]] = field(default_factory=dict)
    """In place of the kind's own, where it depends on facts such as the version of Hermes."""
