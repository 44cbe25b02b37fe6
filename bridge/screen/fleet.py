"""Many installations on one screen: counts, then the worst, then those that are unreachable."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bridge.model.causes import events_of
from bridge.screen.attention import MUTED
from bridge.screen.describe import describe, title
from bridge.screen.gaps import not_checked
from bridge.screen.headline import DOTS
from bridge.screen.notes import Notes
from bridge.screen.topics import rank
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import Health, Severity
from exporter.screen.document import Fold, Line, bold, bracketed, joined, line, name, tagged
from exporter.screen.snapshot import Installation, Snapshot

_SHOWN = 5
_IN_DETAILS = 25


def fleet_screen(snapshot: Snapshot, notes: Notes) -> tuple[list[Iterable[Line]], Fold]:
    """The blocks of the main screen, and the groups of the details."""
    unreachable = [each for each in snapshot.installations if each.failure]
    by_health: dict[Health, list[Installation]] = {health: [] for health in Health}
    for installation in snapshot.installations:
        if not installation.failure:
            by_health[installation.health].append(installation)
    unwell = [each for health in Health if health is not Health.HEALTHY for each in by_health[health]]

    counts = [f"{DOTS[health]} {len(members):,}" for health, members in by_health.items() if members]
    counts += [f"📡 {len(unreachable):,}"] if unreachable else []
    blocks: list[Iterable[Line]] = [
        [line(f"{len(snapshot.installations):,} agents: ", joined(" · ", counts))],
        _listing(line("🛠 ", bold("Needs attention")), unwell, _SHOWN, notes),
        _listing(line("📡 ", bold("Unreachable")), unreachable, _SHOWN, notes),
    ]
    groups = (
        tuple(_by_kind(unwell)),
        _listing(line(bold("Also unwell")), unwell[_SHOWN:], _IN_DETAILS, notes),
        _listing(line(bold("Also unreachable")), unreachable[_SHOWN:], _IN_DETAILS, notes),
        _listing(line(bold("Healthy")), by_health[Health.HEALTHY], _IN_DETAILS, notes),
    )
    return blocks, tuple(filter(None, groups))


def _listing(heading: Line, members: Sequence[Installation], most: int, notes: Notes) -> tuple[Line, ...]:
    more = [line(f"… {len(members) - most:,} more")] if len(members) > most else []
    return (heading, *(_member(each, notes) for each in members[:most]), *more) if members else ()


def _member(installation: Installation, notes: Notes) -> Line:
    if installation.failure:
        muted = MUTED if any(map(notes.is_muted, installation.issues)) else None
        return line("- ", name(installation.name), bracketed(name(installation.failure)), muted)
    if installation.health is Health.HEALTHY:
        return line("✓ ", name(installation.name))
    where = line(f"{DOTS[installation.health]} ", name(installation.name), ": ")
    events = events_of(installation)
    if not events:
        gap = next(not_checked(installation), None)
        what = gap and line(": ", name(gap.source.replace("_", " ") or gap.profile), bracketed(name(gap.reason)))
        return line(where, "Not checked" if gap else "Starting or reconnecting", what)
    first = min(events, key=lambda event: (event.severity is not Severity.CRITICAL, rank(event.issue.source))).issue
    profile = tagged(name(first.profile)) if first.profile != DEFAULT_PROFILE else None
    more = f" +{len(events) - 1} more" if len(events) > 1 else None
    return line(where, profile, describe(first), MUTED if notes.is_muted(first) else None, more)


def _by_kind(unwell: Sequence[Installation]) -> Iterator[Line]:
    kinds = Counter(
        kind
        for installation in unwell
        for kind in sorted({issue.kind for issue in installation.issues if issue.is_fault})
    )
    if kinds:
        yield line(bold("Agents by issue"))
    yield from (line(title(kind), f": {count:,}") for kind, count in kinds.most_common(_IN_DETAILS))
