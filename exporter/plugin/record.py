"""The files in the plugin's folder. The plugin writes these types, and the exporter reads the same ones."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

NAME = "hermes-exporter"
VERSION = 1
OPTIONS_FILE = "options.json"
TOKEN_FILE = "health-token"
"""Made at the install. It opens `/screen`, and nothing else, of a bridge that can read it."""
STATUS_FOLDER = "status"
PROCESS_PREFIX = "process-"
RETIRED_FILE = "retired.json"

BEAT = 10.0
"""A gateway, and any process with a turn, writes at least this often."""
KEPT = 600.0
"""How long an ended turn is listed, and a file that nobody writes is left in place."""

BOUNDS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0)
"""Upper bounds of the histograms, in seconds. They are part of the format."""
TURNS, MODEL_CALLS, TOOL_CALLS = "turn", "model", "tool"
_LABEL_COUNTS = {TURNS: 2, MODEL_CALLS: 3, TOOL_CALLS: 2}
"""The last label is always the outcome."""
_OTHER = "other"
LARGEST = 2**53
_MOST_SERIES = 300


@dataclass
class Options:
    turn_cards: bool = False
    excerpts: bool = False
    bridge: str = "127.0.0.1:19120"
    """Where the bridge listens, for `/health`."""


@dataclass
class Turn:
    id: str
    platform: str
    started_at: float
    progress_at: float
    model: str | None = None
    provider: str | None = None
    reasoning_effort: str | None = None
    step: int = 0
    tool: str | None = None
    tools: tuple[str, ...] = ()
    tool_calls: int = 0
    context_tokens: int | None = None
    context_limit: int | None = None
    waiting_for: str | None = None
    waiting_since: float | None = None
    ended_at: float | None = None
    outcome: str | None = None
    error: str | None = None
    discord_thread_id: str | None = None
    excerpt: str | None = None


@dataclass(frozen=True)
class Failure:
    kind: str
    at: float


@dataclass(frozen=True)
class Adapter:
    """The Telegram adapter. `None` is a counter that this engine lacks."""

    shut_since: float | None
    """Since when it has refused to send."""
    polling_since: float | None
    """When we first saw it poll; `None` if it reports no progress, or takes webhooks."""
    progress_at: float | None
    update_at: float | None
    generation: int | None
    conflicts: int | None
    network_errors: int | None


@dataclass(frozen=True)
class Series:
    kind: str
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    """For each of `BOUNDS` and one beyond; not cumulative."""
    seconds: float

    @property
    def is_sound(self) -> bool:
        has_shape = len(self.labels) == _LABEL_COUNTS.get(self.kind) and len(self.counts) == len(BOUNDS) + 1
        return has_shape and all(0 <= number <= LARGEST for number in (*self.counts, self.seconds))


@dataclass(frozen=True)
class Writer:
    pid: int
    start_ticks: int | None
    booted_at: float | None
    program: str
    is_gateway: bool
    hermes_version: str | None


@dataclass(frozen=True)
class ProcessFile:
    version: int
    written_at: float
    writer: Writer
    turns: tuple[Turn, ...]
    last_error: Failure | None
    telegram: Adapter | None
    totals: tuple[Series, ...]


@dataclass(frozen=True)
class RetiredFile:
    """The totals of the process files that were cleared away."""

    version: int
    absorbed: tuple[str, ...]
    """Files that are counted here, and may still be seen for a moment."""
    totals: tuple[Series, ...]


@dataclass
class Totals:
    by_key: dict[tuple[str, tuple[str, ...]], Series] = field(default_factory=dict)

    def observe(self, kind: str, labels: tuple[str, ...], seconds: float) -> None:
        if (kind, labels) not in self.by_key and len(self.by_key) >= _MOST_SERIES:
            labels = (*[_OTHER] * (len(labels) - 1), labels[-1])
        seconds = round(max(0.0, seconds), 3)
        bucket = bisect_left(BOUNDS, seconds)
        self.add([Series(kind, labels, tuple(int(index == bucket) for index in range(len(BOUNDS) + 1)), seconds)])

    def add(self, more: Iterable[Series]) -> None:
        for series in more:
            key = series.kind, series.labels
            if before := self.by_key.get(key):
                counts = tuple(a + b for a, b in zip(before.counts, series.counts, strict=True))
                series = Series(*key, counts, before.seconds + series.seconds)
            self.by_key[key] = series

    @property
    def series(self) -> tuple[Series, ...]:
        return tuple(self.by_key.values())
