"""Many installations on one screen: counts, then the worst, then those that are unreachable."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bridge.model.causes import events_of
from bridge.model.snapshot import Installation, Snapshot
from bridge.screen.attention import MUTED
from bridge.screen.describe import describe, title
from bridge.screen.gaps import not_checked
from bridge.screen.headline import DOTS
from bridge.screen.notes import Notes
from bridge.screen.topics import rank
from bridge.text.document import Fold, Line, bold, bracketed, joined, line, name
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import Health, Severity

_SHOWN = 5
_IN_DETAILS = 25


def fleet_screen(snapshot: Snapshot, notes: Notes) -> tuple[list[Iterable[Line]], Fold]:
    """The blocks of the main screen, and the groups of the details."""
    unreachable = [each for each in snapshot.installations if each.failure]
    by_health: dict[Health, list[Installation]] = {health: [] for health in Health}
    for installation in snapshot.installations:
        if not installation.failure:
            by_health[installation.health].append(installation)
    healthy = by_health[Health.HEALTHY]
    unwell = [each for health in Health if health is not Health.HEALTHY for each in by_health[health]]

    counts = [f"{DOTS[health]} {len(members):,}" for health, members in by_health.items() if members]
    counts += [f"📡 {len(unreachable):,}"] if unreachable else []
    blocks: list[Iterable[Line]] = [
        [line(f"{len(snapshot.installations):,} agents: ", joined(" · ", counts))],
        _listing(line("🛠 ", bold("Needs attention")), [_trouble(each, notes) for each in unwell[:_SHOWN]], len(unwell)),
        _listing(
            line("📡 ", bold("Unreachable")), [_cause(each, notes) for each in unreachable[:_SHOWN]], len(unreachable)
        ),
    ]
    rest = slice(_SHOWN, _SHOWN + _IN_DETAILS)
    groups = (
        tuple(_by_kind(unwell)),
        _listing(line(bold("Also unwell")), [_trouble(each, notes) for each in unwell[rest]], len(unwell) - _SHOWN),
        _listing(
            line(bold("Also unreachable")),
            [_cause(each, notes) for each in unreachable[rest]],
            len(unreachable) - _SHOWN,
        ),
        _listing(line(bold("Healthy")), [line("✓ ", name(each.name)) for each in healthy[:_IN_DETAILS]], len(healthy)),
    )
    return blocks, tuple(filter(None, groups))


def _listing(heading: Line, lines: Sequence[Line], total: int) -> tuple[Line, ...]:
    more = [line(f"… {total - len(lines):,} more")] if total > len(lines) else []
    return (heading, *lines, *more) if lines else ()


def _trouble(installation: Installation, notes: Notes) -> Line:
    where = line(f"{DOTS[installation.health]} ", name(installation.name), ": ")
    events = events_of(installation)
    if not events:
        gap = next(not_checked(installation), None)
        what = (
            line(": ", name(gap.source.replace("_", " ") or gap.profile), bracketed(name(gap.reason))) if gap else None
        )
        return line(where, "Not checked", what)
    first = min(events, key=lambda event: (event.severity is not Severity.CRITICAL, rank(event.issue.source))).issue
    profile = line("[", name(first.profile), "] ") if first.profile != DEFAULT_PROFILE else None
    more = f" +{len(events) - 1} more" if len(events) > 1 else None
    return line(where, profile, describe(first), MUTED if notes.is_muted(first) else None, more)


def _cause(installation: Installation, notes: Notes) -> Line:
    muted = any(map(notes.is_muted, installation.issues))
    return line("- ", name(installation.name), bracketed(name(installation.failure or "")), MUTED if muted else None)


def _by_kind(unwell: Sequence[Installation]) -> Iterator[Line]:
    kinds = Counter(
        kind
        for installation in unwell
        for kind in sorted({issue.kind for issue in installation.issues if issue.severity is not Severity.INFO})
    )
    if kinds:
        yield line(bold("Agents by issue"))
    yield from (line(title(kind), f": {count:,}") for kind, count in kinds.most_common(_IN_DETAILS))
