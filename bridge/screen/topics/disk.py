"""Free space."""

from collections.abc import Iterator

from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, line
from exporter.sources import disk


def _free(view: View) -> str | None:
    free, size = view.facts.value(disk.FREE), view.facts.value(disk.SIZE)
    return f"{humanize.size(free)} free of {humanize.size(size)}" if free is not None and size else None


def _details(view: View) -> Iterator[Line]:
    yield line(_free(view))


WORDING = {
    disk.DISK_LOW: Wording(
        "Disk is nearly full",
        "On a full disk Hermes saves no session, job or memory, and its database can be damaged.",
        "Free some space: old backups, `state-snapshots` and `cron/output` are the usual causes.",
        lambda view, _: _free(view),
    )
}

TOPIC = Topic("disk", "Disk", WORDING, _details)
