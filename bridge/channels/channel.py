"""A receiver and its display as the bridge uses them: left alone for a while after a failure, which is logged once."""

import hashlib
import logging
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from bridge.channels.interface import FLOOD, Composer, Confirmed, Delivery, Display, Failed, Receiver
from exporter.base.clock import MINUTE, Clock
from exporter.base.store import Format, Stored
from exporter.screen.document import Document

log = logging.getLogger(__name__)

_SLOW_RETRY_PERIODS = 5
_MOST_PERIODS = 16
_LONGEST_WAIT = 15 * MINUTE
_FIRST_PAUSE = 8.0
_LONGEST_PAUSE = 0.9
"""Of a period, so that a service that is merely down is still tried at every tick."""
_SLACK = 1.01  # the tick that failed has already used up some of its period


class _Backoff:
    """It lives in memory, so that a restart after a fix tries at once."""

    def __init__(self) -> None:
        self.failure: Failed | None = None
        self.until = 0.0
        self.unanswered_sends = 0
        self._pause = 0.0

    def note(self, failure: Failed, began_at: float, now: float, period: float) -> None:
        self.failure, periods = failure, 1
        if failure.needs_a_person:
            periods = _SLOW_RETRY_PERIODS
        elif failure.maybe_sent:  # each repeat may be one more duplicate in the chat
            periods = min(2**self.unanswered_sends, _MOST_PERIODS)
            self.unanswered_sends += 1
        self.until = now + min((periods - 1) * period * _SLACK, _LONGEST_WAIT)
        if failure.cause != FLOOD:
            self.until = max(self.until, began_at + self._pause)
            self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE * period, _LONGEST_WAIT)


class Channel:
    def __init__(
        self,
        name: str,
        receiver: Receiver,
        display: Display | None,
        clock: Clock,
        period: float,
        *,
        when: str = "always",
        address: str = "",
        logs: bool = True,
    ) -> None:
        """A one-shot command prints its failure itself, and turns `logs` off."""
        self.name = name
        self.key = name
        """Under which what it was told is stored. It stays when the owner renames the channel."""
        self.fingerprint = hashlib.sha256((address or name).encode(errors="replace")).hexdigest()[:16]
        self.calls_under_way = 0
        self.receiver = receiver
        self.when = when
        """Which alerts are meant for it: `always`, `critical` or `fallback`."""
        self.keeps_screen = display is not None
        self._display = display
        self._clock = clock
        self._period = period
        self._failure_level = logging.WARNING if logs else logging.INFO
        # Apart, since alerts may go to another chat, and a closed topic still takes edits.
        self._screen, self._alerts = _Backoff(), _Backoff()

    @property
    def last_confirmed_at(self) -> float | None:
        return self._display.last_confirmed_at if self._display else None

    async def show(self, compose: Composer, *, final: bool = False) -> Delivery:
        if (display := self._display) is None:
            return Confirmed()
        backoff = _Backoff() if final else self._screen
        delivery = await self._attempt("the screen", backoff, lambda: display.show(compose, final=final))
        if isinstance(delivery, Confirmed) and backoff.failure:
            log.info("%s confirms the screen again", self.name)
            self._screen, self._alerts = _Backoff(), _Backoff()
        return delivery

    async def alert(self, message: Document, *, ring: bool, reply_to: str | None = None) -> Delivery:
        delivery = await self._attempt(
            "an alert", self._alerts, lambda: self.receiver.alert(message, ring=ring, reply_to=reply_to)
        )
        if isinstance(delivery, Confirmed):
            self._alerts = _Backoff()
        return delivery

    async def close(self) -> None:
        if self._display:
            await self._display.close()

    async def _attempt(self, what: str, backoff: _Backoff, call: Callable[[], Awaitable[Delivery]]) -> Delivery:
        began_at = self._clock.monotonic()
        if (last := backoff.failure) and began_at < backoff.until:
            return Failed(last.cause, last.advice, needs_a_person=last.needs_a_person)
        self.calls_under_way += 1
        try:
            delivery = await call()
        finally:
            self.calls_under_way -= 1
        if isinstance(delivery, Failed):
            if last is None or last.cause != delivery.cause:
                log.log(self._failure_level, "%s did not confirm %s: %s", self.name, what, delivery.advice)
            backoff.note(delivery, began_at, self._clock.monotonic(), self._period)
        return delivery


class KnownChannels(msgspec.Struct):
    by_key: dict[str, tuple[str, str]] = {}
    """The name and the fingerprint."""


CHANNELS_FORMAT = Format("channels", 1, KnownChannels)


def recognise(channels: Sequence[Channel], stored: Stored[KnownChannels]) -> None:
    """Give each the key of the earlier channel with its name and address, else its address, else its name."""
    free, new = dict(stored.value.by_key), list(channels)
    for part in (slice(2), slice(1, 2), slice(1)):
        for each in list(new):
            if key := next((k for k, was in free.items() if was[part] == (each.name, each.fingerprint)[part]), None):
                each.key = key
                new.remove(each)
                del free[key]
    for each in new:
        if each.key in stored.value.by_key:
            each.key += f"-{each.fingerprint}"
    stored.value = KnownChannels({each.key: (each.name, each.fingerprint) for each in channels})
    stored.save()
