"""Whether chat replies arrived."""

from collections.abc import Iterator

from exporter.screen.document import Line, line, name
from exporter.screen.topic import Topic, View
from exporter.sources import replies


def _details(view: View) -> Iterator[Line]:
    for platform in view.facts.by(replies.REPLIES, "platform"):
        if lost := sum(
            view.facts.value(replies.REPLIES, platform=platform, state=state) or 0 for state in replies.LOST
        ):
            last = view.facts.value(replies.LAST_DELIVERED, platform=platform)
            yield line(
                f"{lost:.0f} lost in 24h on ", name(platform), f" · last delivered {view.ago(last)}" if last else None
            )


TOPIC = Topic(details=_details)
