"""The events that show as a difference between two looks at a profile."""

from collections.abc import Iterator

import msgspec

from bridge.history.records import EventKind, HistoryEvent
from bridge.model.measures import by_label, value_of, word_of
from exporter.base.clock import MINUTE
from exporter.probes.version.number import order
from exporter.screen.snapshot import Profile

WHILE_UNSEEN = " while nobody watched"
"""Ends the text of a change whose time is only that of its discovery."""
_SAME_START = 1.5
_MOST_SECTIONS = 8


class Marks(msgspec.Struct, omit_defaults=True):
    """What was last known of a profile. A source that is unread changes none of it."""

    gateway_seen_at: float | None = None
    gateway_up_at: float = 0
    started_at: float = 0
    version: str | None = None
    model: str | None = None
    config_changed_at: float | None = None


def notice_changes(
    marks: Marks, instance: str, profile: Profile, now: float, *, after_gap: bool
) -> Iterator[HistoryEvent]:
    """Brings `marks` up to date. What is seen for the first time is no change."""
    facts, when = profile.facts, WHILE_UNSEEN if after_gap else ""
    found = [*_start(marks, profile, now), *_config(marks, profile)]
    number, model = word_of("version", facts), word_of("model", facts)
    if number and marks.version not in (None, number):
        verb = "downgraded" if order(number) < order(marks.version or "") else "updated"
        found.append((now, EventKind.VERSION, f"Hermes was {verb} to {number}{when}"))
    if model and marks.model not in (None, model):
        found.append((now, EventKind.MODEL, f"The model was changed to {model}{when}"))
    marks.version, marks.model = number or marks.version, model or marks.model
    return (HistoryEvent(min(at, now), kind, text, instance, profile.name) for at, kind, text in found)


def _start(marks: Marks, profile: Profile, now: float) -> Iterator[tuple[float, EventKind, str]]:
    if (source := profile.sources.get("gateway")) is None or source.is_unread:
        return
    started_at = value_of("gateway_start", profile.facts)
    if started_at and abs(started_at - marks.started_at) > _SAME_START:
        # Setting the clock moves an old process's start too, but not to after the last look.
        if marks.gateway_seen_at and started_at > marks.gateway_seen_at - MINUTE:
            yield started_at, EventKind.GATEWAY_START, "The gateway started"
        marks.started_at = started_at
    marks.gateway_seen_at = now
    if value_of("gateway_up", profile.facts) == 1:
        marks.gateway_up_at = now


def _config(marks: Marks, profile: Profile) -> Iterator[tuple[float, EventKind, str]]:
    if not profile.answers("config"):
        return
    times, known = by_label("config_changed", profile.facts, "section"), marks.config_changed_at
    for at in sorted({at for at in times.values() if known is not None and at > known}):
        sections = [section for section in times if times[section] == at]
        more = ", …" if len(sections) > _MOST_SECTIONS else ""
        yield at, EventKind.CONFIG, f"The config was changed ({', '.join(sections[:_MOST_SECTIONS])}{more})"
    marks.config_changed_at = max(times.values(), default=0)
