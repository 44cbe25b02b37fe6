"""One scheduled ntfy message that a living bridge keeps pushing back. If the bridge dies, ntfy delivers it."""

import hashlib
import socket
from contextlib import suppress
from pathlib import Path

import msgspec

from bridge.channels.credentials import read_url
from bridge.channels.interface import Confirmed, Delivery
from bridge.channels.ntfy import DEAD_MAN_KEY, NtfyTopic, find_dead_man_topic, parse_topic, push_every
from bridge.daemon.heartbeat import SignOfLife
from bridge.settings import Settings
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format
from exporter.screen.humanize import duration, moment

_OPENED: dict[str, NtfyTopic] = {}
"""By fingerprint, for a topic whose file is overwritten while the bridge runs."""
_RETRY_AT_A_LIMIT = 5 * MINUTE  # ntfy.sh bans an address that keeps asking


class _LeftMessage(msgspec.Struct):
    url_file: str
    due_at: float


class _DeadManRecord(msgspec.Struct):
    """It holds no URL."""

    sequence_id: str = ""
    """Kept, since the message of a container with a new host name would otherwise be left to fire."""
    topic: str = ""
    url_file: str = ""
    pushed_at: float = 0
    after: float = 0
    silent_since: float | None = None
    """The message was delivered, and the topic has not yet been told that the bridge is back."""
    left: dict[str, _LeftMessage] = {}
    """Still scheduled on topics that the settings no longer name."""


DEAD_MAN_FORMAT = Format("dead-man", 1, _DeadManRecord)


class DeadMan(SignOfLife):
    title = "Dead-man"

    def __init__(self, settings: Settings, state: StateFolder, clock: Clock) -> None:
        """It makes no call, and raises `SetupError` for what is set up badly. With no `topic` it only withdraws."""
        super().__init__()
        self.topic = topic = find_dead_man_topic(settings)
        self._settings = settings
        self._after = settings.bridge.dead_man.after
        self._clock = clock
        self._host = socket.gethostname()
        self._stored = state.stored(DEAD_MAN_FORMAT)
        self._not_before = 0.0
        record, fingerprint = self._stored.value, topic.fingerprint if topic else ""
        if record.topic != fingerprint:
            record.left[record.topic] = _LeftMessage(record.url_file, record.pushed_at + record.after)
            record.left.pop(fingerprint, None)
            # Not random: a bridge that lost its state must still find its message.
            own_id = hashlib.sha256(f"{self._host} {state.path}".encode(errors="replace")).hexdigest()[:16]
            self._stored.value = _DeadManRecord(record.sequence_id or f"hermes-{own_id}", fingerprint, left=record.left)
        if topic:
            _OPENED[fingerprint], self._stored.value.url_file = topic, str(settings.bridge.dead_man.ntfy_url_file)
        self._left_at: float | None = None

    async def send(self) -> None:
        """Call it whenever the heartbeat is earned. It asks ntfy only when the message is about to be due."""
        record, now = self._stored.value, self._clock.now()
        if self.topic is None or self._clock.monotonic() < self._not_before:
            return
        if record.after != self._after or not 0 <= now - record.pushed_at < push_every(self._settings):
            text = (
                f"💀 No word from the monitor on {self._host} since {self._moment(now)}.\n"
                "Its machine or the bridge is down, or it cannot deliver. Write to the agent to see whether it answers."
            )
            pushed = await self.topic.publish(text, ring=True, sequence_id=record.sequence_id, delay=self._after)
            if not self._took(pushed):
                return
            if record.pushed_at and now > record.pushed_at + record.after:
                record.silent_since = record.silent_since or record.pushed_at
            record.pushed_at, record.after = now, self._after
        if since := record.silent_since:
            text = f"✅ The monitor on {self._host} is back, after {duration(now - since)} without a word."
            if self._took(await self.topic.publish(text, ring=False)):
                record.silent_since = None
        self._stored.save()

    async def withdraw_left(self) -> bool:
        """Or a living monitor would be reported dead there. True once none is left."""
        record = self._stored.value
        for fingerprint, left in list(record.left.items()):
            topic = _OPENED.get(fingerprint)
            with suppress(SetupError):
                topic = topic or parse_topic(read_url(Path(left.url_file), DEAD_MAN_KEY))
            if left.due_at <= self._clock.now() or (
                topic
                and topic.fingerprint == fingerprint
                and isinstance(await topic.withdraw(record.sequence_id), Confirmed)
            ):
                del record.left[fingerprint]
        self._left_at = max((left.due_at for left in record.left.values()), default=None)
        self._stored.save()
        return not record.left

    @property
    def trouble(self) -> str | None:
        record = self._stored.value
        due_at = self._left_at or record.pushed_at + record.after
        advice = "the message on its earlier topic cannot be withdrawn" if self._left_at else super().trouble
        is_waiting = advice and due_at > self._clock.now()
        return (
            f"{advice}. A false report of a dead monitor may come at {self._moment(due_at)}" if is_waiting else advice
        )

    def _took(self, outcome: Delivery) -> bool:
        self.note(outcome)
        if self.failure and self.failure.cause == "limit":
            self._not_before = self._clock.monotonic() + min(_RETRY_AT_A_LIMIT, self._after / 6)
        return self.failure is None

    def _moment(self, time: float) -> str:
        return moment(time, self._settings.timezone, with_zone=True)
