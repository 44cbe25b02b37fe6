"""The ✓ row, which holds only what was checked and is well, and a line for each of its items that is not."""

from collections.abc import Iterator, Sequence

from bridge.screen.topics import all_topics, title_of
from exporter.screen.document import Line, line, name, text_of
from exporter.screen.topic import BROKEN, Check, View, guarded

_PHONE_WIDTH = 40


def trouble_lines(views: Sequence[View]) -> Iterator[Line]:
    for view, check in _checks(views):
        if check.trouble:
            yield line(view.tag, name(check.label), " ", check.trouble)


def check_row(views: Sequence[View]) -> list[Line]:
    checks = [check for _, check in _checks(views)]
    unwell = {check.label for check in checks if check.trouble} | _doubtful(views)
    labels = dict.fromkeys(check.label for check in checks if check.label not in unwell)
    rows: list[Line] = []
    for item in (line("✓ ", name(label)) for label in labels):
        # Broken here, because a phone would break between a ✓ and its name.
        fits = rows and len(text_of(rows[-1] + item)) < _PHONE_WIDTH
        rows.append(line(rows.pop(), " ", item) if fits else item)
    return rows


def _checks(views: Sequence[View]) -> Iterator[tuple[View, Check]]:
    for source, topic in all_topics().items():
        for view in (view for view in views if view.profile.answers(source)):
            yield from (
                (view, check) for check in guarded(topic.checks, view, instead=[Check(title_of(source), BROKEN)])
            )


def _doubtful(views: Sequence[View]) -> set[str]:
    """An item named after a source is not well if any profile could not read it, or has its issue, even ignored."""
    profiles = [view.profile for view in views]
    unread = {source.name for profile in profiles for source in profile.sources.values() if source.is_unread}
    troubled = {
        issue.source
        for profile in profiles
        for issue in (*profile.issues, *profile.ignored)
        if issue.is_fault and issue.kind != "platform_down"
    }
    return set(map(title_of, unread | troubled))
