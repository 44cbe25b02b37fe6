"""What was not checked, and why."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.snapshot import Installation
from bridge.text.document import BLANK, Line, bracketed, joined, line, name, tagged
from exporter.hermes.home import DEFAULT_PROFILE

_SHOWN = 6


class NotChecked(NamedTuple):
    profile: str
    source: str
    """Empty when it is the whole profile."""
    reason: str


def not_checked(installation: Installation) -> Iterator[NotChecked]:
    named_missing: set[str] = set()
    for profile in installation.profiles:
        dark = [source for source in profile.sources.values() if source.is_dark]
        if profile.is_unreadable:
            yield NotChecked(profile.name, "", dark[0].reason if dark else "unreadable")
            continue
        for source in profile.sources.values():
            if source.is_dark or (source.missing and source.name not in named_missing):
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
