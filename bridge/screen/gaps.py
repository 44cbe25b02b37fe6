"""What was not checked, and why."""

from collections.abc import Iterator
from typing import NamedTuple

from exporter.hermes.home import DEFAULT_PROFILE
from exporter.screen.document import BLANK, Line, bracketed, joined, line, name, tagged
from exporter.screen.snapshot import Installation

_SHOWN = 6


class NotChecked(NamedTuple):
    profile: str
    source: str
    """Empty when it is the whole profile."""
    reason: str


def not_checked(installation: Installation) -> Iterator[NotChecked]:
    named_missing: set[str] = set()
    for profile in installation.profiles:
        unread = [source for source in profile.sources.values() if source.is_unread]
        if profile.is_unreadable:
            yield NotChecked(profile.name, "", unread[0].reason if unread else "unreadable")
            continue
        for source in profile.sources.values():
            if source.is_unread or (source.missing and source.name not in named_missing):
                yield NotChecked(profile.name, source.name, source.reason or source.state)
            if source.missing:
                named_missing.add(source.name)


def gaps_line(installation: Installation) -> Line:
    gaps = list(not_checked(installation))
    several = len(installation.profiles) > 1
    by_reason: dict[tuple[str, str], list[Line]] = {}
    for gap in gaps:
        whole = line("the home") if gap.profile == DEFAULT_PROFILE else line("profile ", name(gap.profile))
        what = line(name(gap.source.replace("_", " "))) if gap.source else whole
        by_reason.setdefault((gap.profile if several and gap.source else "", gap.reason), []).append(what)
    parts = [
        line(tagged(name(profile)), joined(", ", what), bracketed(name(reason)))
        for (profile, reason), what in by_reason.items()
    ]
    more = f"{len(parts) - _SHOWN} more" if len(parts) > _SHOWN else None
    return line("❔ Not checked: ", joined("; ", (*parts[:_SHOWN], more))) if parts else BLANK
