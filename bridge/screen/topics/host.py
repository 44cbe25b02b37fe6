"""The machine's memory, and the gateway's child processes."""

from collections.abc import Iterator

from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined
from exporter.sources import host


def _memory(view: View) -> str | None:
    available, total = view.facts.value(host.MEMORY_AVAILABLE), view.facts.value(host.MEMORY_TOTAL)
    return f"{humanize.size(available)} of {humanize.size(total)} free" if available is not None and total else None


def _children(view: View) -> str | None:
    count, memory = view.facts.value(host.CHILDREN), view.facts.value(host.CHILDREN_MEMORY)
    return f"{humanize.plural(count, 'program')} of Hermes using {humanize.size(memory or 0)}" if count else None


def _details(view: View) -> Iterator[Line]:
    yield joined(" · ", (_memory(view), _children(view)))


WORDING = {
    host.MEMORY_LOW: Wording(
        "Machine is running out of memory",
        "Everything slows down, and then the system kills a process, most often the gateway.",
        "Send /restart, or run `hermes gateway restart`. If that frees little, look for the cause with `top`.",
        lambda view, _: _memory(view),
        recovery="Machine has memory to spare again",
    ),
    host.CHILDREN_MANY: Wording(
        "Gateway leaves programs running",
        "Browsers, MCP servers or commands that it started have not ended, and they will use up the memory.",
        "Send /restart, or run `hermes gateway restart`. To see which they are, run `pstree -a` first.",
        lambda view, _: _children(view),
        recovery="Gateway no longer has leftover programs",
    ),
}

TOPIC = Topic("host", "RAM", WORDING, _details)
