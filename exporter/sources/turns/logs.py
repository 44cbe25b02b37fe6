"""One stream of events from both logs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from exporter.hermes.logpattern import Pattern, needles
from exporter.hermes.logtail import AGENT_LOG, ERRORS_LOG, LogRecord, Watch
from exporter.sdk.source import Context

E = TypeVar("E", bound=tuple[Any, ...])
T = TypeVar("T")


class BothLogs(Generic[E, T]):
    """Only `agent.log` has the good news, and `errors.log` reaches further back. An event begins with its time."""

    def __init__(
        self, patterns: Iterable[Pattern], parse: Callable[[LogRecord], E | None], digest: Callable[[Sequence[E]], T]
    ) -> None:
        self.watches = tuple(Watch(needles(patterns), parse, log) for log in (AGENT_LOG, ERRORS_LOG))
        self._digest = digest

    def read(self, context: Context) -> T:
        agent, errors = map(context.log, self.watches)

        def digest() -> T:
            events = [*agent.recent, *(Counter(errors.recent) - Counter(agent.recent)).elements()]
            return self._digest(sorted(events, key=lambda event: event[0]))

        return context.files.remember((context.profile.name, self), (agent.total, errors.total), digest)
