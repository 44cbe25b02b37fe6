"""What is kept of spend across restarts."""

from typing import TypeVar

import msgspec

from exporter.base.store import Format
from exporter.hermes.usage_table import Amount, Page

K = TypeVar("K")

OTHER = "other"
_MOST_SERIES = 200


class Route(msgspec.Struct, array_like=True):
    platform: str
    provider: str
    model: str
    amount: Amount = Amount()
    priced: bool = False


class JobSpend(msgspec.Struct, array_like=True):
    last_at: float
    amount: Amount = Amount()


class Burst(msgspec.Struct, array_like=True):
    """What one session used lately."""

    platform: str
    by_minute: dict[int, Amount] = {}


class Summary(msgspec.Struct, array_like=True, frozen=True):
    """Of one page of the usage table."""

    mark: int
    amount: Amount
    bad_rows: int = 0


class SessionCursor(msgspec.Struct, frozen=True):
    since: float = 0
    counted: frozenset[int] = frozenset()
    """Checksums of the ids of the sessions that started from `since` on."""


class ToolCursor(msgspec.Struct, frozen=True):
    message_id: int = 0
    since: float = 0
    counted: dict[int, float] = {}
    """Checksums of the tool calls made from `since` on, with their times."""


class Ledger(msgspec.Struct):
    """Totals and the positions that they were counted to share one file, so that no crash can part them."""

    began_at: float | None = None
    read_at: float = 0
    newest_use: float = 0
    routes: list[Route] = []
    jobs: dict[str, JobSpend] = {}
    sessions: dict[str, int] = {}
    tools: dict[str, int] = {}
    days: dict[str, Amount] = {}
    """By ISO date in the configured zone."""
    bursts: dict[int, Burst] = {}
    summaries: dict[int, Summary] = {}
    pages: dict[int, Page] = {}
    """Those that changed since `Baseline` was written."""
    deleted: Page | None = None
    """This month's rows that Hermes has dropped, in case a restored backup brings them back."""
    rolled_back: Page | None = None
    """Rows as they were before a restore replaced them, in case that database is put back."""
    session_cursor: SessionCursor = SessionCursor()
    tool_cursor: ToolCursor = msgspec.field(default_factory=ToolCursor)

    def route(self, platform: str, provider: str, model: str) -> Route:
        for route in self.routes:
            if (route.model, route.platform, route.provider) == (model, platform, provider):
                return route
        if len(self.routes) >= _MOST_SERIES and {platform, provider, model} != {OTHER}:
            return self.route(OTHER, OTHER, OTHER)
        self.routes.append(Route(platform, provider, model))
        return self.routes[-1]


class Baseline(msgspec.Struct):
    """Every usage row as last counted. It is large, and so is written seldom."""

    pages: dict[int, Page] = {}


LEDGER_FORMAT = Format("usage", 1, Ledger)
BASELINE_FORMAT = Format("usage-rows", 1, Baseline)


def count(counters: dict[str, int], name: str, more: int) -> None:
    """A model can make up tool names without end, so the names are capped."""
    name = name if name in counters or len(counters) < _MOST_SERIES else OTHER
    counters[name] = counters.get(name, 0) + more


def add(amounts: dict[K, Amount], key: K, amount: Amount) -> None:
    amounts[key] = amounts[key].plus(amount) if key in amounts else amount
