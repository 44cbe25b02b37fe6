"""The latest release. Its part of the footer is in `version`."""

from collections.abc import Iterator

from exporter.screen.document import Line, line
from exporter.screen.topic import Topic, View
from exporter.sources import release


def _details(view: View) -> Iterator[Line]:
    if (behind := view.facts.value(release.BEHIND) or 0) > 1:  # the footer names the latest
        yield line(f"you are {behind:.0f} releases behind")
    if not view.profile.answers("release") and (checked := view.facts.value(release.CHECKED)):
        yield line(f"last checked {view.ago(checked)}")


TOPIC = Topic(details=_details)
