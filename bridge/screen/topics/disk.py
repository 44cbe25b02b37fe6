"""Free space."""

from collections.abc import Iterator

from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.sources import disk


def _free(view: View) -> str | None:
    free, size = view.facts.value(disk.FREE), view.facts.value(disk.SIZE)
    return f"{humanize.size(free)} free of {humanize.size(size)}" if free is not None and size else None


def _space(view: View) -> Line:
    largest = view.facts.by(disk.LARGEST, "path").items()
    return joined(", ", (_free(view), *(line(name(path), f" takes {humanize.size(size)}") for path, size in largest)))


def _details(view: View) -> Iterator[Line]:
    yield _space(view)


WORDING = {
    disk.DISK_LOW: Wording(
        "Disk is nearly full",
        "On a full disk Hermes saves no session, job or memory, and its database can be damaged.",
        "Ask the agent what fills the disk, or look with `du`. Logs, backups and `cron/output` are the usual causes.",
        lambda view, _: _space(view),
        recovery="Disk has room again",
    )
}

TOPIC = Topic("disk", "Disk", WORDING, _details)
