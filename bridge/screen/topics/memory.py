"""The notebooks, waiting writes and the memory provider."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.sources import memory
from exporter.sources.memory import provider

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


WORDING = {
    memory.OVER_LIMIT: Wording(
        "Memory is over its limit",
        "The file still loads whole, but the agent can add nothing to it.",
        "Ask the agent to condense its memory, or raise the limit under `memory` in `config.yaml`.",
        lambda view, issue: _fill(view, issue.subject),
        recovery="Memory is no longer over its limit",
    ),
    memory.NOT_UTF8: Wording(
        "Memory file is not UTF-8",
        "Hermes cannot read the file, so the agent goes without it.",
        "Ask the agent to convert `memories/{id}` to UTF-8, or save the file that way yourself.",
        recovery="Memory file is no longer unreadable",
    ),
    memory.BAD_LIMIT: Wording(
        "Memory limit is not a positive number",
        "Every write to that memory file fails.",
        "Ask the agent to set `memory_char_limit` and `user_char_limit` in `config.yaml` to numbers, or do it there.",
        recovery="Memory limit is no longer invalid",
    ),
    memory.WRITES_STUCK: Wording(
        "Writes await your approval",
        "The agent has learnt something that it may not keep until you approve it.",
        "Send `/memory pending` or `/skills pending` to the agent, and approve or reject them.",
        _waiting,
        recovery="No old write awaits your approval",
    ),
    provider.UNAVAILABLE: Wording(
        "Memory provider is unavailable",
        "The agent runs without its external memory, and says nothing of it in chat.",
        "Send `/restart`. If it stays, `hermes memory status` says what the provider needs.",
        recovery="Memory provider is no longer reported unavailable",
    ),
    provider.ERRORS: Wording(
        "Memory provider has errors",
        "Some turns were not saved to the external memory, or could not draw on it.",
        "Ask the agent what `logs/errors.log` says of {name}, and check its service and key.",
        recovery="Memory provider has no recent errors",
    ),
}

TOPIC = Topic("memory", "Memory", WORDING, _details)
