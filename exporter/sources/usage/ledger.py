"""What is kept of spend across restarts."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import msgspec

from exporter.base.store import Format
from exporter.hermes.usage_table import NANO, Amount, Page

K = TypeVar("K")

OTHER = "other"
SLOT = 600
JOB, PLATFORM = "job:", "platform:"
"""A place is one of these, with the id or the name."""
_MOST_SERIES = 200


class Work(NamedTuple):
    turns: float = 0
    calls: float = 0
    unpaid_calls: float = 0
    """With no known price, or within a subscription."""
    prompt: float = 0
    cached: float = 0
    output: float = 0
    usd: float = 0

    @classmethod
    def of(cls, amount: Amount) -> "Work":
        prompt, unpaid = amount.input + amount.cache_read + amount.cache_write, 0 if amount.nano_usd else amount.calls
        return cls(0, amount.calls, unpaid, prompt, amount.cache_read, amount.output, amount.nano_usd / NANO)

    def times(self, share: float) -> "Work":
        return self if share == 1 else Work(*(value * share for value in self))

    @property
    def is_paid(self) -> bool:
        return self.unpaid_calls < self.calls / 2

    @property
    def prompt_weight(self) -> float:
        return (self.prompt - 0.9 * self.cached) / 1e6

    @property
    def weight(self) -> float:
        """What it would cost at $1 for a million tokens of prompt, a tenth if cached, and $5 for those of answers."""
        return self.prompt_weight + 5 * self.output / 1e6

    def size(self, paid: bool) -> float:
        return self.usd if paid else self.weight

    @property
    def counted_turns(self) -> float:
        """A turn that failed made no call, and one that is long may have begun earlier."""
        return max(1, min(self.turns, self.calls))

    @property
    def factors(self) -> dict[str, float | None]:
        tokens = self.prompt + self.output
        return {
            "cost_usd": self.usd if self.usd or not self.calls else None,
            "tokens": tokens,
            "turns": self.counted_turns if self.calls else 0,
            "calls_per_turn": self.calls / self.counted_turns if self.calls else None,
            "prompt_tokens": self.prompt / self.calls if self.calls else None,
            "output_tokens": self.output / self.calls if self.calls else None,
            "cache_ratio": self.cached / self.prompt if self.prompt else None,
            "usd_per_million_tokens": 1e6 * self.usd / tokens if self.usd and tokens else None,
        }


def total_work(works: Iterable[Work]) -> Work:
    return Work(*map(sum, zip(*works, strict=True)))


Slots = dict[int, dict[str, dict[str, Work]]]
"""By the start of each ten minutes, place and model. Turns are under no model."""


class BillingRoute(msgspec.Struct, array_like=True):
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
    """Checksums of the tool calls and turns made from `since` on, with their times."""


class UsageLedger(msgspec.Struct):
    """Totals and the positions that they were counted to share one file, so that no crash can part them."""

    began_at: float | None = None
    read_at: float = 0
    newest_use: float = 0
    routes: list[BillingRoute] = []
    jobs: dict[str, JobSpend] = {}
    sessions: dict[str, int] = {}
    tools: dict[str, int] = {}
    days: dict[str, Amount] = {}
    """By ISO date in the configured zone."""
    bursts: dict[int, Burst] = {}
    summaries: dict[int, Summary] = {}
    pages: dict[int, Page] = {}
    """Those that changed since `OpeningBalance` was written."""
    deleted: Page | None = None
    """This month's rows that Hermes has dropped, in case a restored backup brings them back."""
    rolled_back: Page | None = None
    """Rows as they were before a restore replaced them, in case that database is put back."""
    session_cursor: SessionCursor = SessionCursor()
    tool_cursor: ToolCursor = msgspec.field(default_factory=ToolCursor)
    slots: Slots | None = None
    """Of today and yesterday; `None` until the time before the exporter has been estimated."""
    settled_at: float = 0
    """When usage was last seen to be no longer unusual. What came before raises nothing again."""

    def route(self, platform: str, provider: str, model: str) -> BillingRoute:
        for route in self.routes:
            if (route.model, route.platform, route.provider) == (model, platform, provider):
                return route
        if len(self.routes) >= _MOST_SERIES and {platform, provider, model} != {OTHER}:
            return self.route(OTHER, OTHER, OTHER)
        self.routes.append(BillingRoute(platform, provider, model))
        return self.routes[-1]


class OpeningBalance(msgspec.Struct):
    """Every usage row as last counted. It is large, and so is written seldom."""

    pages: dict[int, Page] = {}


class EarlierDays(msgspec.Struct):
    """Apart from the ledger, since they change once a day."""

    days: dict[str, dict[str, Work]] | None = None
    """By ISO date and place."""


EARLIER_DAYS_FORMAT = Format("usage-days", 1, EarlierDays)
LEDGER_FORMAT = Format("usage", 1, UsageLedger)
BASELINE_FORMAT = Format("usage-rows", 1, OpeningBalance)


def count(counters: dict[str, int], name: str, more: int) -> None:
    """A model can make up tool names without end, so the names are capped."""
    name = name if name in counters or len(counters) < _MOST_SERIES else OTHER
    counters[name] = counters.get(name, 0) + more


def add(amounts: dict[K, Amount], key: K, amount: Amount) -> None:
    amounts[key] = amounts[key].plus(amount) if key in amounts else amount
