"""The answer to `GET /status`. These field names are public; times are epoch seconds, and `None` is not known."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec


class AgentState(StrEnum):
    """The first that applies wins."""

    OFFLINE = "offline"
    ATTENTION = "attention"
    BUSY = "busy"
    DEGRADED = "degraded"
    IDLE = "idle"
    UNKNOWN = "unknown"


KNOWN_STATES = tuple(state for state in AgentState if state is not AgentState.UNKNOWN)


class Outcome(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    LOST = "lost"
    """Its process died, or it stopped with no word of how."""


class Turn(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    """The same for as long as the turn is listed, whoever restarts meanwhile."""
    instance: str | None = None
    """Set by a bridge that follows several exporters."""
    profile: str = "default"
    platform: str
    model: str | None = None
    provider: str | None = None
    reasoning_effort: str | None = None
    step: int = 0
    """Which model call of the turn this is."""
    tool: str | None = None
    """The one that is running."""
    tools: tuple[str, ...] = ()
    """The last few that were called, oldest first."""
    tool_calls: int = 0
    context_tokens: int | None = None
    context_limit: int | None = None
    started_at: float
    progress_at: float | None = None
    waiting_for: str | None = None
    """`approval`, `answer` or `password`."""
    waiting_since: float | None = None
    ended_at: float | None = None
    outcome: Outcome | None = None
    """`None` while it runs."""
    error: str | None = None
    """Why it failed, as a code such as `rate_limit`."""
    discord_thread_id: str | None = None
    """Only with `plugin install --turn-cards`."""
    excerpt: str | None = None
    """Only with `--excerpts` too."""


class Attention(msgspec.Struct, frozen=True):
    """The longest wait for the operator."""

    turn_id: str
    waiting_for: str
    since: float


class Platform(msgspec.Struct, frozen=True, kw_only=True):
    instance: str | None = None
    profile: str = "default"
    name: str
    up: bool


class LastError(msgspec.Struct, frozen=True):
    """The last turn that failed or was lost."""

    kind: str
    at: float


class Status(msgspec.Struct, frozen=True, kw_only=True):
    state: AgentState
    since: float | None = None
    updated_at: float
    problem: str | None = None
    """What could not be read. The lists may then lack entries, so a turn's absence proves nothing."""
    plugin: bool = False
    """The plugin reports from a live process. Without it there are no turns, and `attention` cannot be known."""
    turns: tuple[Turn, ...] = ()
    """Those that are running, oldest first."""
    ended: tuple[Turn, ...] = ()
    """Those that ended in the last 10 minutes, oldest first."""
    attention: Attention | None = None
    platforms: tuple[Platform, ...] = ()
    last_error: LastError | None = None


def unknown(problem: str, now: float) -> Status:
    return Status(state=AgentState.UNKNOWN, updated_at=now, problem=problem)


def most_telling(states: Iterable[str], *, any_down: bool) -> AgentState:
    """One state for several profiles. One that never had a gateway says nothing; one whose gateway is down does."""
    order = (AgentState.ATTENTION, AgentState.BUSY, AgentState.UNKNOWN, AgentState.DEGRADED, AgentState.IDLE)
    present = set(states)
    state = next((state for state in (*order, AgentState.OFFLINE) if state in present), AgentState.UNKNOWN)
    return AgentState.DEGRADED if state is AgentState.IDLE and any_down else state


def merged(parts: Iterable[Status], now: float) -> Status:
    parts = tuple(parts)
    platforms = tuple(platform for part in parts for platform in part.platforms)
    state = most_telling((part.state for part in parts), any_down=not all(platform.up for platform in platforms))
    starts = [part.since for part in parts if part.since and (part.state is state or state is AgentState.IDLE)]
    return Status(
        state=state,
        since=(min if state in (AgentState.ATTENTION, AgentState.BUSY) else max)(starts, default=None),
        updated_at=now,
        problem=next((part.problem for part in parts if part.problem), None),
        plugin=any(part.plugin for part in parts),
        turns=tuple(sorted((turn for part in parts for turn in part.turns), key=lambda turn: turn.started_at)),
        ended=tuple(sorted((turn for part in parts for turn in part.ended), key=lambda turn: turn.ended_at or 0)),
        attention=min((part.attention for part in parts if part.attention), key=lambda wait: wait.since, default=None),
        platforms=platforms,
        last_error=max((part.last_error for part in parts if part.last_error), key=lambda last: last.at, default=None),
    )
