"""Fetching the bot's updates, and passing on those of the people who are allowed."""

import asyncio
import logging
from collections.abc import Callable

from bridge.channels.telegram.causes import Cause, Refused
from bridge.channels.telegram.own_bot import FULL_BATCH, LONGEST_POLL, Batch, OwnBot, Said, Sender, Tap
from bridge.control.record import ControlRecord
from bridge.host.spare_space import save_with_spare_space
from exporter.base.clock import Clock
from exporter.base.store import Stored

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 30.0
_FAILURES_TO_TELL = 5


class Poller:
    def __init__(
        self,
        bot: OwnBot,
        stored: Stored[ControlRecord],
        is_allowed: Callable[[Sender], bool],
        clock: Clock,
        contested: set[int],
    ) -> None:
        """`contested` holds the ids of the bots that another program polls. It outlasts a change of settings."""
        self.ignored = 0
        self.has_more = False
        """The last batch was full."""
        self.failure: Cause | None = Cause.CONFLICT if stored.value.bot_id in contested else None
        """Why no command gets through. After a `CONFLICT` none will, until a restart."""
        self._bot = bot
        self._stored = stored
        self._is_allowed = is_allowed
        self._clock = clock
        self._contested = contested

    async def poll(self, wait: int = LONGEST_POLL) -> list[Said | Tap] | None:
        """The next updates that are allowed, once some fetch has succeeded. `None` after a conflict."""
        if (batch := await self._fetch(wait)) is None:
            return None
        allowed = [each for each in batch.updates if each and self._is_allowed(each.sender)]
        self.ignored += len(batch.updates) - len(allowed)
        self.has_more = len(batch.updates) >= FULL_BATCH
        self._stored.value.offset = batch.offset
        if allowed:  # before any is carried out, so that after a kill none is carried out twice
            save_with_spare_space(self._stored)
        return allowed

    async def _fetch(self, wait: int) -> Batch | None:
        failures = 0
        while self.failure is not Cause.CONFLICT:
            began = self._clock.monotonic()
            try:
                batch = await self._bot.fetch(self._stored.value.offset, wait)
            except Refused as refused:
                failures += 1
                if refused.cause is Cause.CONFLICT or failures == _FAILURES_TO_TELL:
                    self.failure = refused.cause
                    log.warning("commands do not reach the bridge: %s", refused.cause.advice)
                if refused.cause is Cause.CONFLICT:
                    self._contested.add(self._stored.value.bot_id)
                    break
                await asyncio.sleep(max(refused.wait, min(2 ** min(failures - 1, 8), _LONGEST_PAUSE)))
                continue
            self.failure = None
            if wait and not batch.updates:  # a server that does not hold a poll open must not make us spin
                await asyncio.sleep(began + 1 - self._clock.monotonic())
            return batch
        return None
