"""Whether chat replies arrived."""

from collections.abc import Iterator

from exporter.screen.document import Line, joined, line, name
from exporter.screen.topic import Topic, View
from exporter.sources import replies


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    for platform in facts.by(replies.REPLIES, "platform"):
        last = facts.value(replies.LAST_DELIVERED, platform=platform)
        lost = sum(facts.value(replies.REPLIES, platform=platform, state=state) or 0 for state in replies.LOST)
        delivered = line(f"last delivered {view.ago(last)}" if last else "none delivered", " on ", name(platform))
        yield joined(" · ", (delivered, f"{lost:.0f} lost in 24h" if lost else None))


TOPIC = Topic(details=_details)
