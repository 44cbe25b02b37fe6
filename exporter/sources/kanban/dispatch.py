"""How the dispatcher is set up, and so which waiting cards it owes a start."""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache

import psutil

from exporter.hermes.config import HermesConfig
from exporter.sdk.source import Context
from exporter.sources.kanban.board import Board, Card

_DEFAULT_INTERVAL = 60.0
_GRACE_INTERVALS = 3
_MEMORY_PER_WORKER = 512 * 2**20
_FEWEST_WORKERS, _MOST_WORKERS = 2, 8


@dataclass(frozen=True)
class Dispatch:
    enabled: bool
    grace: float
    profiles: frozenset[str]
    """The assignees for which it starts workers."""
    default_assignee: str
    max_spawn: int | None
    max_in_progress: int | None
    max_per_profile: int | None

    def assignee(self, card: Card) -> str:
        return card.assignee or (self.default_assignee if card.status == "ready" else "")

    def can_start(self, card: Card) -> bool:
        return card.status in ("ready", "review") and self.assignee(card) in self.profiles

    def capped_profiles(self, board: Board, running_everywhere: int) -> frozenset[str]:
        """Those whose cards on this board must wait for a free place."""
        running = board.counts["running"]
        in_progress, limit = running, self.max_in_progress
        if board.caps_span_boards:
            in_progress, limit = running_everywhere, limit or _cap_from_memory()
        if (self.max_spawn is not None and running >= self.max_spawn) or (limit and in_progress >= limit):
            return self.profiles
        busy = Counter(card.assignee for card in board.cards.values() if card.status == "running")
        return frozenset(name for name, count in busy.items() if self.max_per_profile and count >= self.max_per_profile)


def read_dispatch(context: Context) -> Dispatch:
    config = context.config
    profiles = frozenset(profile.name for profile in context.home.profiles())
    allowed = config.get("kanban.dispatch_profiles", list(profiles))
    names = allowed if isinstance(allowed, list) else str(allowed or "").split(",")
    max_spawn = config.number("kanban.max_spawn")
    switch = context.env.get("HERMES_KANBAN_DISPATCH_IN_GATEWAY", "").strip().lower()
    return Dispatch(
        config.flag("kanban.dispatch_in_gateway", True) and switch not in ("0", "false", "no", "off"),
        _GRACE_INTERVALS * max(1.0, config.number("kanban.dispatch_interval_seconds") or _DEFAULT_INTERVAL),
        profiles & {str(name).strip().lower() for name in names},
        config.text("kanban.default_assignee").lower(),
        None if max_spawn is None else int(max_spawn),
        _cap(config, "kanban.max_in_progress"),
        _cap(config, "kanban.max_in_progress_per_profile"),
    )


def _cap(config: HermesConfig, key: str) -> int | None:
    number = config.number(key)
    return int(number) if number and number >= 1 else None


@cache
def _cap_from_memory() -> int | None:
    if sys.platform != "linux":
        return None
    return max(_FEWEST_WORKERS, min(psutil.virtual_memory().total // _MEMORY_PER_WORKER, _MOST_WORKERS))
