"""One scheduled ntfy message that a living bridge keeps pushing back. If the bridge dies, ntfy delivers it."""

import hashlib
import logging
import socket
from collections import Counter

import msgspec

from bridge.channels.interface import Delivery, Failed
from bridge.channels.ntfy import Topic, find_dead_man_topic
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format
from exporter.screen.humanize import duration, moment

log = logging.getLogger(__name__)


class _Record(msgspec.Struct):
    """It holds no URL."""

    sequence_id: str = ""
    """Kept, since the message of a container with a new host name would otherwise be left to fire."""
    topic: str = ""
    pushed_at: float = 0
    after: float = 0
    silent_since: float | None = None
    """The message was delivered, and the topic has not yet been told that the bridge is back."""


DEAD_MAN_FORMAT = Format("dead-man", 1, _Record)


def open_dead_man(settings: Settings, state: StateFolder, clock: Clock) -> "DeadMan | None":
    """It makes no call, and raises `SetupError` for what is set up badly."""
    topic = find_dead_man_topic(settings)
    return DeadMan(topic, settings, state, clock) if topic else None


class DeadMan:
    def __init__(self, topic: Topic, settings: Settings, state: StateFolder, clock: Clock) -> None:
        self.failure: str | None = None
        self.failures: Counter[str] = Counter()
        self._topic = topic
        self._after = settings.bridge.dead_man.after
        self._zone = settings.timezone
        self._clock = clock
        self._host = socket.gethostname()
        self._stored = state.stored(DEAD_MAN_FORMAT)
        record = self._stored.value
        # Not random: a bridge that lost its state must still find its message.
        own_id = hashlib.sha256(f"{self._host} {state.path}".encode(errors="replace")).hexdigest()[:16]
        if record.topic != topic.fingerprint:
            self._stored.value = _Record(record.sequence_id or f"hermes-{own_id}", topic.fingerprint)

    async def send(self) -> None:
        """Call it whenever the heartbeat is earned. It asks ntfy once in a third of `after`."""
        record, now = self._stored.value, self._clock.now()
        if record.after != self._after or not 0 <= now - record.pushed_at < self._after / 3:
            if not self._took(await self._push_back(now)):
                return
            if record.pushed_at and now > record.pushed_at + record.after:
                record.silent_since = record.silent_since or record.pushed_at
            record.pushed_at, record.after = now, self._after
            self._stored.save()
        if since := record.silent_since:
            text = f"✅ The monitor on {self._host} is back, after {duration(now - since)} without a word."
            if self._took(await self._topic.publish(text, ring=False)):
                record.silent_since = None
                self._stored.save()

    async def _push_back(self, now: float) -> Delivery:
        text = (
            f"💀 No word from the monitor on {self._host} since {moment(now, self._zone, with_zone=True)}.\n"
            "Its machine or the bridge is down, or it cannot deliver. Write to the agent to see whether that answers."
        )
        return await self._topic.publish(text, ring=True, sequence_id=self._stored.value.sequence_id, delay=self._after)

    def _took(self, outcome: Delivery) -> bool:
        if isinstance(outcome, Failed):
            self.failures[outcome.cause] += 1
            if outcome.cause != self.failure:
                log.warning("the dead-man's message was not taken: %s", outcome.advice)
        self.failure = outcome.cause if isinstance(outcome, Failed) else None
        return self.failure is None
