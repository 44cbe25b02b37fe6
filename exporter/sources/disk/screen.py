"""Free space."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.topic import Topic, View
from exporter.sources import disk
from exporter.sources.disk.issues import DISK_LOW


def _free(view: View) -> str | None:
    free, size = view.facts.value(disk.FREE), view.facts.value(disk.SIZE)
    return f"{humanize.size(free)} free of {humanize.size(size)}" if free is not None and size else None


def _space(view: View) -> Line:
    largest = view.facts.by(disk.LARGEST, "path").items()
    return joined(", ", (_free(view), *(line(name(path), f" takes {humanize.size(size)}") for path, size in largest)))


def _details(view: View) -> Iterator[Line]:
    yield _space(view)


TOPIC = Topic(details=_details, figures={DISK_LOW: lambda view, _: _space(view)})
