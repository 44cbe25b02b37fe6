"""The latest release. Its part of the footer is in `version`."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.topic import Topic, View
from exporter.sources import release


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    if latest := facts.word(release.INFO, "version"):
        published, behind = facts.value(release.PUBLISHED), facts.value(release.BEHIND)
        yield joined(
            " · ",
            (
                line(name(latest), f", published {view.at(published)}" if published else None),
                f"you are {humanize.plural(behind, 'release')} behind" if behind else None,
                f"checked {view.ago(facts.value(release.CHECKED))}",
            ),
        )


TOPIC = Topic(details=_details)
