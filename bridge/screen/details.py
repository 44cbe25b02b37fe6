"""The details fold: the sources under a few headings, then the monitor itself."""

from collections.abc import Iterator, Sequence

from bridge.screen.attention import MUTED
from bridge.screen.describe import describe, title
from bridge.screen.notes import Notes
from bridge.screen.topics import all_topics, rank, source_named, title_of
from bridge.settings import BridgeSettings
from exporter import __version__
from exporter.base.clock import MINUTE
from exporter.model.issues import KINDS, Severity
from exporter.model.verdicts import BUILD_INFO, PROFILE_READABLE, SETTINGS_PROBLEM, STATE_PROBLEM, SourceState
from exporter.screen import humanize
from exporter.screen.document import Fold, Group, Line, bold, bracketed, joined, line, name, text_of
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import BROKEN, View, guarded
from exporter.sdk.source import Section

_MARKS = {Severity.CRITICAL: "🔴 ", Severity.WARNING: "⚠️ ", Severity.INFO: "ℹ️ "}
MUTES_SHOWN = 3
_IGNORED_SHOWN = 10


def details(views: Sequence[View], notes: Notes, settings: BridgeSettings) -> Fold:
    sources = {source for view in views for source in view.profile.sources}
    sources |= {issue.source for view in views for issue in view.profile.issues}
    by_section: dict[Section, list[Group]] = {section: [] for section in Section}
    for source in sorted(sources, key=lambda each: (rank(each), each)):
        if group := _source_group(source, views, notes):
            by_section[source_named(source).section].append(group)
    # Each source stays a group of its own, since the largest group gives way when the message is too long.
    groups = (each for key, found in by_section.items() if found for each in ((line(bold(key.value)),), *found))
    about = monitor_group(notes, settings, views[0].now, (*_coverage(views), *_exporter(views[0])))
    return tuple(filter(None, (*groups, about, tuple(_left_out(views)), tuple(_ignored(views)))))


def monitor_group(notes: Notes, settings: BridgeSettings, now: float, more: Sequence[Line] = ()) -> Group:
    lines = [line(bold("🔭 Monitor"), f" {__version__}"), *notes.remarks, *more]
    if notes.delivered:
        confirmed = notes.last_confirmed_at
        last = f" · last confirmed {humanize.duration(now - confirmed)} ago" if confirmed else None
        period = humanize.duration(settings.period) if settings.period >= 1 else f"{settings.period:g}s"
        lines.append(line(f"Updated every {period}", last))
        if not (settings.heartbeat_url or settings.dead_man.ntfy_url_file):
            lines.append(line("Set `dead_man` or `heartbeat_url` to hear of a dead machine"))
    return (*lines, *(line("🔕 ", each) for each in notes.mutes[MUTES_SHOWN:]))


def _source_group(source: str, views: Sequence[View], notes: Notes) -> Group:
    """What holds for every profile is said once, and without a profile's name."""
    told = [(view, list(_source_lines(source, view, notes))) for view in views]
    told = [(view, lines) for view, lines in told if lines or source in view.profile.sources]
    shared = [each for each in told[0][1] if all(each in lines for _, lines in told)]
    lines = [*shared, *(line(view.tag, each) for view, own in told for each in own if each not in shared)]
    label = line(name(title_of(source)), ": ")
    return tuple(line("   " if index else label, each) for index, each in enumerate(lines))


def _source_lines(source: str, view: View, notes: Notes) -> Iterator[Line]:
    status, topic = view.profile.sources.get(source), all_topics().get(source)
    # Of a profile that cannot be read, the main screen has said it all.
    if status and status.is_unread and not view.profile.is_unreadable:
        yield line(f"❔ {status.state}", bracketed(name(status.reason)))
    if topic and status and status.state is not SourceState.OFF:
        yield from filter(None, guarded(topic.details, view, instead=[line(BROKEN)]))
    for issue in view.profile.issues:
        if issue.source == source:
            text = describe(issue, view)
            yield line(_MARKS[issue.severity], text, _age(issue, view, text), MUTED if notes.is_muted(issue) else None)
    for (kind, severity), count in view.profile.unlisted.items():
        if kind in KINDS and KINDS[kind].source == source:
            yield line(_MARKS[severity], title(kind), f": {count} more")


def _age(issue: OpenIssue, view: View, text: Line) -> str | None:
    """Unless the text has said it."""
    seconds = view.now - (issue.since or view.now)
    age = humanize.duration(seconds)
    return f" · {age}" if seconds >= MINUTE and f" {age}" not in text_of(text).replace("(", " ") else None


def _left_out(views: Sequence[View]) -> Iterator[Line]:
    """Sources that no profile has, or that are switched off."""
    for state, heading in ((SourceState.UNSUPPORTED, "Not set up"), (SourceState.OFF, "Switched off")):
        statuses = sorted((s for view in views for s in view.profile.sources.values()), key=lambda s: rank(s.name))
        others = {status.name for status in statuses if status.state is not state}
        reasons = {status.name: status.reason for status in reversed(statuses) if status.name not in others}
        names = [
            line(name(source.replace("_", " ")), bracketed(name(reason)) if reason != heading.lower() else None)
            for source, reason in reversed(reasons.items())
        ]
        if names:
            yield line(heading, ": ", joined(", ", names))


def _ignored(views: Sequence[View]) -> Iterator[Line]:
    ignored = [(view, issue) for view in views for issue in view.profile.ignored]
    yield from (line("Ignored: ", view.tag, describe(issue)) for view, issue in ignored[:_IGNORED_SHOWN])
    if len(ignored) > _IGNORED_SHOWN:
        yield line(f"Ignored: {len(ignored) - _IGNORED_SHOWN} more")


def _coverage(views: Sequence[View]) -> Iterator[Line]:
    readable = [value for view in views if (value := view.facts.value(PROFILE_READABLE)) is not None]
    expected = [
        source
        for view in views
        for source in view.profile.sources.values()
        if source.missing or source.state not in (SourceState.UNSUPPORTED, SourceState.OFF)
    ]
    answered = sum(source.state is SourceState.OK for source in expected)
    profiles = f"{sum(readable):.0f} of {len(readable)} profiles and " if len(readable) > 1 else ""
    if answered < len(expected) or len(readable) > 1:
        yield line(f"Could read {profiles}{answered} of {humanize.plural(len(expected), 'source')}")


def _exporter(view: View) -> Iterator[Line]:
    facts = view.installation.facts
    if (version := facts.word(BUILD_INFO, "version")) and version != __version__:
        yield line("Exporter ", name(version))
    for row in facts.rows(SETTINGS_PROBLEM, problem="unmatched"):
        yield line("This `severity` setting matches nothing: ", name(row.label("key")))
    for row in facts.rows(STATE_PROBLEM):
        yield line("⚠️ State file ", name(row.label("file")), " is ", name(row.label("problem")))
