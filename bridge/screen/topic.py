"""What a source brings to the screen: the wording of its issues, and its lines."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import NamedTuple, TypeVar

from bridge.model.snapshot import Facts, Installation, OpenIssue, Profile
from bridge.text import humanize
from bridge.text.document import BLANK, Line, Part, line, name
from exporter.model.issues import Kind

T = TypeVar("T")
BROKEN = "❔ could not be shown (a bug in the bridge)"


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
        return line("[", name(self.profile.name), "] ") if len(self.installation.profiles) > 1 else BLANK

    def ago(self, time: float | None) -> str:
        return humanize.NO_DATA if time is None else f"{humanize.duration(self.now - time)} ago"

    def at(self, time: float) -> str:
        return humanize.moment(time, self.zone)


@dataclass(frozen=True)
class Wording:
    title: str
    """What broke; the issue's name and reason follow it."""
    meaning: str
    """For the runbook: what it costs the operator."""
    hint: str
    """The first thing to try, in the alert and in the runbook."""
    figure: Callable[[View, OpenIssue], Part] | None = None
    """A fact to add to the reason, such as `3 in a row`. A fleet's view has no facts."""


class Check(NamedTuple):
    """An item of the ✓ row. With `trouble` it gets a line of its own instead."""

    label: str
    trouble: Part = None


def guarded(words: Callable[..., Iterable[T]], *about: object, instead: Iterable[T] = ()) -> tuple[T, ...]:
    """Every call into a topic goes through here, so that its bug costs only its own words."""
    try:
        return tuple(words(*about))
    except Exception:
        logging.getLogger(__name__).exception("a topic's wording crashed")
        return tuple(instead)


def _nothing(_: object) -> tuple[()]:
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
