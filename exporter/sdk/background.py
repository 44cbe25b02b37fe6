"""Slow work (network, commands) on its own schedule, so that a scrape never waits for it."""

import logging
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from exporter.base.clean import clean
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import Unknown
from exporter.base.inputs import ask
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format, Stored

log = logging.getLogger(__name__)
T = TypeVar("T")

_FORMAT_VERSION = 1


class Answer(msgspec.Struct, Generic[T], frozen=True):
    """Empty until the first attempt ends. A failure keeps the last good value, with its time."""

    value: T | None = None
    answered_at: float | None = None
    failure: str | None = None
    """Why the newest attempt failed, if it did."""
    attempted_at: float | None = None
    not_before: float | None = None


class Throttled(Unknown):
    """The other side asks us to stay away for a while."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


@dataclass(frozen=True)
class Slow(Generic[T]):
    """A kind of slow work. Its answers are stored, so `type` holds no secret. Its fetch raises `Unknown` to fail."""

    name: str
    type: type[T]
    deadline: float

    @property
    def format(self) -> Format[Answer[T]]:
        answer: Any = Answer
        return Format(self.name, _FORMAT_VERSION, answer[self.type])


def answer_key(target: object) -> str:
    """It names the answer's file: work that is pointed elsewhere starts afresh, and no URL or command shows."""
    return f"{zlib.crc32(ascii(target).encode()):08x}"


@dataclass(frozen=True)
class _Attempt:
    thread: threading.Thread
    ends_at: float


class Background:
    def __init__(self, state: StateFolder, clock: Clock) -> None:
        self._state = state
        self._clock = clock
        self._attempts: dict[tuple[str, str], _Attempt] = {}
        self._started = False
        self.shortest_period = 5 * MINUTE
        self._lock = threading.Lock()

    def answer(
        self, task: Slow[T], key: str, fetch: Callable[[], T], every: float, outdated_at: float = 0
    ) -> Answer[T]:
        stored, self.shortest_period = self._state.stored(task.format, key), min(self.shortest_period, max(every, 1))
        ask(self._progress, task.name, key, stored, every, outdated_at)
        with self._lock:
            attempt = self._attempts.get((task.name, key))
            if attempt and attempt.thread.is_alive():
                # Never two at once: one that hangs past its deadline is reported, not joined by another.
                if time.monotonic() >= attempt.ends_at:
                    return msgspec.structs.replace(stored.value, failure="timed out")
                return stored.value
            last = stored.value
            if self._state.held and self._is_due(last, every, outdated_at):
                thread = threading.Thread(target=self._attempt, args=(task, stored, fetch), daemon=True)
                self._attempts[task.name, key] = _Attempt(thread, time.monotonic() + task.deadline)
                self._started = True
                thread.start()
            return last

    def wait(self) -> bool:
        """Wait for the work under way, each up to its deadline. True if any was started since the last call."""
        for attempt in list(self._attempts.values()):
            attempt.thread.join(max(0.0, attempt.ends_at - time.monotonic()))
        started, self._started = self._started, False
        return started

    def _progress(self, name: str, key: str, stored: Stored[Answer[Any]], every: float, outdated_at: float) -> object:
        """It stays the same until `answer` would start an attempt or say something else."""
        attempt = self._attempts.get((name, key))
        is_due = self._state.held and self._is_due(stored.value, every, outdated_at)
        return object() if is_due or (attempt and attempt.thread.is_alive()) else stored.value

    def _is_due(self, last: Answer[Any], every: float, outdated_at: float = 0) -> bool:
        now = self._clock.now()
        # A time in the future means that the clock was set back; waiting for it could take years.
        if last.attempted_at is None or last.attempted_at > now + every:
            return True
        return now >= max(
            outdated_at if outdated_at > last.attempted_at else last.attempted_at + every, last.not_before or 0
        )

    def _attempt(self, task: Slow[T], stored: Stored[Answer[T]], fetch: Callable[[], T]) -> None:
        try:
            value, now = fetch(), self._clock.now()
            stored.value = Answer(value, now, None, now)
        except Unknown as error:
            not_before = self._clock.now() + error.seconds if isinstance(error, Throttled) else None
            stored.value = self._failed(stored.value, clean(str(error)), not_before)
        except Exception as error:
            log.exception("%s crashed", task.name)
            stored.value = self._failed(stored.value, f"crashed: {type(error).__name__}")
        stored.save()

    def _failed(self, last: Answer[T], failure: str, not_before: float | None = None) -> Answer[T]:
        return Answer(last.value, last.answered_at, failure, self._clock.now(), not_before)
