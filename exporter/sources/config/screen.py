"""Hermes' config, and the files that it needs."""

from collections.abc import Iterator

from exporter.screen.document import Line, line
from exporter.screen.topic import Topic, View
from exporter.sources.config.access import CLOSED
from exporter.sources.config.validity import VALID


def _details(view: View) -> Iterator[Line]:
    if view.facts.value(VALID) and not view.facts.value(CLOSED):
        yield line("Hermes can read it")


TOPIC = Topic(details=_details)
