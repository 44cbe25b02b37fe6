"""The notebooks, waiting writes and the memory provider."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.sources import memory
from exporter.sources.memory import provider


def _fill(view: View, file: str) -> str | None:
    used, limit = view.facts.value(memory.USED, file=file), view.facts.value(memory.LIMIT, file=file)
    if used is None:
        return None
    return f"{used:.0f} of {limit:.0f}" if limit else f"{used:.0f}, limit unknown"


def _waiting(view: View, issue: OpenIssue) -> str | None:
    count = view.facts.value(memory.PENDING, queue=issue.subject)
    return f"{count:.0f} waiting" if count else None


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    for file, used in facts.by(memory.USED, "file").items():
        largest, written = facts.value(memory.LARGEST_ENTRY, file=file) or 0, facts.value(memory.LAST_WRITE, file=file)
        dominant = f"one entry is {largest / used:.0%}" if used and largest >= used / 2 else None
        yield joined(
            " · ",
            (line(name(file), " ", _fill(view, file)), dominant, f"written {view.ago(written)}" if written else None),
        )
    for queue, count in facts.by(memory.PENDING, "queue").items():
        approval = facts.value(memory.APPROVAL, queue=queue)
        if count or approval:
            oldest = facts.value(memory.OLDEST_PENDING, queue=queue)
            yield joined(
                " · ",
                (
                    line(name(queue.capitalize()), f": {humanize.plural(count, 'write')} waiting"),
                    f"oldest {view.ago(oldest)}" if oldest else None,
                    f"approval {'on' if approval else 'off'}",
                    _would_fit(view) if queue == "memory" else None,
                ),
            )
    for label, errors in facts.by(provider.PROVIDER_ERRORS, "provider").items():
        yield line("Provider ", name(label), f": {humanize.plural(errors, 'error')} in 24h")


def _would_fit(view: View) -> str | None:
    limits = view.facts.by(memory.LIMIT, "file")
    fits = [size <= limits[file] for file, size in view.facts.by(memory.PROJECTED, "file").items() if file in limits]
    return ("would fit" if all(fits) else "would not fit") if fits else None


WORDING = {
    memory.OVER_LIMIT: Wording(
        "Memory is over its limit",
        "The notebook still loads whole, but the agent can add nothing to it.",
        "Ask the agent to condense its memory, or raise the limit under `memory` in `config.yaml`.",
        lambda view, issue: _fill(view, issue.subject),
    ),
    memory.NOT_UTF8: Wording(
        "Memory file is not UTF-8",
        "Hermes cannot read the notebook, so the agent goes without it.",
        "Save the file in `memories` again, as UTF-8.",
    ),
    memory.BAD_LIMIT: Wording(
        "Memory limit is no positive number",
        "Every write to that notebook fails.",
        "Set `memory_char_limit` and `user_char_limit` in `config.yaml` to numbers, or remove them.",
    ),
    memory.WRITES_STUCK: Wording(
        "Writes await your approval",
        "The agent has learnt something that it may not keep until you approve it.",
        "Send `/memory pending` or `/skills pending` to the agent, and approve or reject them.",
        _waiting,
    ),
    provider.UNAVAILABLE: Wording(
        "Memory provider is unavailable",
        "The agent runs without its external memory, and says nothing of it in chat.",
        "Run `hermes memory status`, install or set up the provider, then restart the gateway.",
    ),
    provider.ERRORS: Wording(
        "Memory provider has errors",
        "Some turns were not saved to the external memory, or could not draw on it.",
        "Look for `Memory provider` in `logs/errors.log`, and check that its service is up.",
    ),
}

TOPIC = Topic("memory", "Memory", WORDING, _details)
