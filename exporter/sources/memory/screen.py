"""The notebooks, waiting writes and the memory provider."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import memory
from exporter.sources.memory import provider
from exporter.sources.memory.issues import MEMORY_OVER_LIMIT, MEMORY_WRITES_STUCK

_NOTEBOOKS = {"MEMORY.md": "agent's notes", "USER.md": "notes on you"}


def _fill(view: View, file: str) -> str | None:
    used, limit = view.facts.value(memory.USED, file=file), view.facts.value(memory.LIMIT, file=file)
    if used is None:
        return None
    return f"{used:,.0f} of {limit:,.0f} characters" if limit else f"{used:,.0f} characters, limit unknown"


def _waiting(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(memory.PENDING, queue=issue.subject)
    return f"{count:.0f} waiting" if count else None


def _notebook(view: View, file: str, used: float) -> Line:
    limit = view.facts.value(memory.LIMIT, file=file)
    largest = view.facts.value(memory.LARGEST_ENTRY, file=file) or 0
    fill = "empty" if not used else f"{used / limit:.0%} full" if limit else _fill(view, file)
    crowded = limit and largest >= limit / 2
    return line(_NOTEBOOKS.get(file) or name(file), " ", fill, ", mostly with one entry" if crowded else None)


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    notebooks = (_notebook(view, file, used) for file, used in facts.by(memory.USED, "file").items())
    written = max(facts.by(memory.LAST_WRITE, "file").values(), default=None)
    yield joined(" · ", (*notebooks, f"saved {view.ago(written)}" if written else None))
    for queue, count in facts.by(memory.PENDING, "queue").items():
        approval = facts.value(memory.APPROVAL, queue=queue)
        if count or approval:
            oldest = facts.value(memory.OLDEST_PENDING, queue=queue)
            yield joined(
                " · ",
                (
                    line(name(queue.capitalize()), f": {humanize.plural(count, 'write')} waiting"),
                    f"oldest {view.ago(oldest)}" if oldest else None,
                    "each needs your approval" if approval else "approval is off",
                    _would_fit(view) if queue == "memory" else None,
                ),
            )
    for label, errors in facts.by(provider.PROVIDER_ERRORS, "provider").items():
        yield line("Provider ", name(label), f": {humanize.plural(errors, 'error')} in the last day")


def _would_fit(view: View) -> str | None:
    limits = view.facts.by(memory.LIMIT, "file")
    fits = [size <= limits[file] for file, size in view.facts.by(memory.PROJECTED, "file").items() if file in limits]
    return ("would fit" if all(fits) else "would not fit") if fits else None


TOPIC = Topic(
    details=_details,
    figures={MEMORY_OVER_LIMIT: lambda view, issue: _fill(view, issue.subject), MEMORY_WRITES_STUCK: _waiting},
)
