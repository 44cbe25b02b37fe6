"""Judging from the record alone whether the bridge is at work, and the status message up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from bridge.channels.channel import Channel
from bridge.channels.registry import Service, all_services
from bridge.host.state import bridge_folder, is_bridge_running
from bridge.settings import Settings
from exporter.base.clock import MINUTE
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, Stored
from exporter.screen.humanize import duration

T = TypeVar("T")

_IS_IT_RUNNING = "is `hermes-bridge run` running, with the same flags as this check?"


class Age(IntEnum):
    """In order, best first."""

    FRESH = auto()
    LATE = auto()
    STALE = auto()
    UNKNOWN = auto()
    MISSING = auto()


@dataclass(frozen=True)
class Freshness:
    age: Age
    text: str


class ScreenRecord(Protocol):
    @property
    def message_id(self) -> object: ...

    last_confirmed_at: float | None
    period: float | None
    failure: str


class LastRun(msgspec.Struct):
    channels: tuple[str, ...] = ()
    """Those that the bridge last ran with. The settings alone cannot tell: a caller need not have the bot's token."""
    keeps_screen: bool = True
    failing: dict[str, str] = {}
    """Those that did not take an alert, each with its advice."""
    troubles: dict[str, str] = {}
    """What else needs the owner, such as a port that is taken, each with its advice."""
    ticked_at: float = 0
    period: float = 0
    by_timer: bool = False
    """It was `once`, so no process stays between the ticks."""


LAST_RUN_FORMAT = Format("last-run", 1, LastRun)


def record_tick(
    state: StateFolder,
    channels: Sequence[Channel],
    failing: dict[str, str],
    troubles: dict[str, str],
    period: float,
    now: float,
) -> None:
    stored = state.stored(LAST_RUN_FORMAT)
    names, keeps_screen = tuple(each.name for each in channels), any(each.keeps_screen for each in channels)
    stored.value = LastRun(names, keeps_screen, failing, troubles, now, period, state.role is Role.ONE_SHOT)
    stored.save()


def last_run(folder: Path) -> LastRun:
    return _peek(folder, LAST_RUN_FORMAT).value


def is_watched(settings: Settings, now: float) -> bool:
    """By a running bridge, or by a `once` that runs on time."""
    run = last_run(bridge_folder(settings))
    return is_bridge_running(settings) or (run.by_timer and judge_ticks(run, now).age <= Age.LATE)


def current_records(folder: Path, settings: Settings) -> list[tuple[Service, Stored[ScreenRecord]]]:
    """Of the channels that keep the screen now. One that the owner has left keeps its old record for ever."""
    ran_with = last_run(folder).channels
    records = [(service, _peek(folder, service.record)) for service in all_services() if service.record]
    current = [(service, each) for service, each in records if service.name in ran_with or service.is_set_up(settings)]
    return current or [max(records, key=lambda it: (bool(it[1].problem or it[1].value.period), _confirmed_at(it[1])))]


def _confirmed_at(record: Stored[ScreenRecord]) -> float:
    return record.value.last_confirmed_at or 0


def _peek(folder: Path, stored_format: Format[T]) -> Stored[T]:
    # Without the folder's lock, which would make a `once` that starts meanwhile skip its tick.
    return Stored(folder / stored_format.file_name(), stored_format, writable=False)


def judge(record: ScreenRecord, period: float, now: float, advice: Mapping[Any, str] | None = None) -> Freshness:
    why = (advice or {}).get(record.failure) or _IS_IT_RUNNING
    if record.last_confirmed_at is None:
        return Freshness(Age.MISSING, f"the status message was never confirmed; {why}")
    if record.message_id is None:
        return Freshness(Age.MISSING, f"the status message is lost; {why}")
    return _by_age("the status message was confirmed", now - record.last_confirmed_at, period, why)


def judge_ticks(run: LastRun, now: float) -> Freshness:
    """For a bridge with no status message."""
    if not run.ticked_at:
        return Freshness(Age.MISSING, f"the bridge has never looked at the agent; {_IS_IT_RUNNING}")
    return _by_age("the bridge looked at the agent", now - run.ticked_at, run.period, _IS_IT_RUNNING)


def _by_age(what: str, age: float, period: float, why: str) -> Freshness:
    if age < -MINUTE:
        return Freshness(Age.STALE, f"the last confirmation is stamped {duration(-age)} ahead; check the clock")
    confirmed = f"{what} {duration(age)} ago"
    if age <= period + min(period / 2, MINUTE):
        return Freshness(Age.FRESH, confirmed)
    return Freshness(Age.LATE if age <= 2 * period else Age.STALE, f"{confirmed}; {why}")
