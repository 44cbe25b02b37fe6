"""The machine's memory, and the gateway's child processes."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined
from exporter.screen.topic import Topic, View
from exporter.sources import host
from exporter.sources.host.issues import GATEWAY_CHILDREN_MANY, HOST_MEMORY_LOW


def _memory(view: View) -> str | None:
    available, total = view.facts.value(host.MEMORY_AVAILABLE), view.facts.value(host.MEMORY_TOTAL)
    return f"{humanize.size(available)} of {humanize.size(total)} free" if available is not None and total else None


def _children(view: View) -> str | None:
    count, memory = view.facts.value(host.CHILDREN), view.facts.value(host.CHILDREN_MEMORY)
    return f"{humanize.plural(count, 'program')} of Hermes using {humanize.size(memory or 0)}" if count else None


def _details(view: View) -> Iterator[Line]:
    available, total = view.facts.value(host.MEMORY_AVAILABLE), view.facts.value(host.MEMORY_TOTAL)
    is_tight = available is not None and total and available < total / 4
    yield joined(" · ", (_memory(view) if is_tight else None, _children(view)))


TOPIC = Topic(
    details=_details,
    figures={HOST_MEMORY_LOW: lambda view, _: _memory(view), GATEWAY_CHILDREN_MANY: lambda view, _: _children(view)},
)
