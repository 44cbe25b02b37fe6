"""The monitor, looking until it is stopped. Each channel has a task of its own, so a slow one holds up no other."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine, Hashable
from dataclasses import dataclass, field

from bridge.channels.interface import Confirmed
from bridge.daemon.heartbeat import SignOfLife
from bridge.daemon.monitor import Monitor
from bridge.daemon.outbox import Outbox
from exporter.base.errors import SetupError
from exporter.screen.snapshot import Snapshot

# A group takes 20 messages a minute, edits included, and alerts and the agent need some of them.
_EARLY_IN_A_ROW = 4
_ONE_MORE_EVERY = 8.0


class EditSchedule:
    """When a changed screen is edited before its period is over, as far as flood limits allow. Times are monotonic."""

    def __init__(self) -> None:
        self.shown: Hashable = None
        """The screen_state that the channel last confirmed."""
        self.wanted: Hashable = None
        self._spent_until = 0.0

    @property
    def is_behind(self) -> bool:
        return self.wanted != self.shown

    def takes_early(self, screen_state: Hashable, now: float) -> bool:
        """Whether to edit now, between two periodic edits."""
        if screen_state == self.shown or self._spent_until - now > (_EARLY_IN_A_ROW - 1) * _ONE_MORE_EVERY:
            return False
        self._spent_until = max(self._spent_until, now) + _ONE_MORE_EVERY
        return True


log = logging.getLogger(__name__)

_TO_FINISH_A_CALL = 2.0
_TO_STOP = 3.7
_TIMER_SLACK = 0.001  # a timer may fire a little early
_BETWEEN_RELAYS = 3.0
"""A group takes 20 messages a minute, and the agent may share them."""


@dataclass
class _Mailbox:
    snapshot: Snapshot | None = None
    """The newest that the outbox has not had."""
    is_edit_due: bool = False
    filled: asyncio.Event = field(default_factory=asyncio.Event)
    edits: EditSchedule = field(default_factory=EditSchedule)


class Daemon:
    """Make it inside the event loop."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._stop = asyncio.Event()
        self._is_final = True
        self._beside: list[asyncio.Task[None]] = []
        self._loop = asyncio.get_running_loop()
        self._mailboxes = {outbox: _Mailbox() for outbox in monitor.outboxes}
        self._webhook_came = asyncio.Event()
        self._signs_due = {sign: asyncio.Event() for sign in monitor.signs_of_life.values()}
        self._refresh = asyncio.Event()

    def relay_soon(self) -> None:
        """Safe from any thread."""
        self._loop.call_soon_threadsafe(self._webhook_came.set)

    def tick_soon(self) -> None:
        """Look now, and edit the screen even if nothing has changed."""
        for mailbox in self._mailboxes.values():
            mailbox.edits.shown = None
        self.monitor.rest.end()
        self._refresh.set()

    def start_beside(self, what: str, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """It is cancelled at the stop. If it crashes, the message and alerts go on."""

        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not isinstance(error, SetupError):
                log.error("%s stopped; the message and alerts go on", what, exc_info=error)

        self._beside.append(task := asyncio.create_task(work))
        task.add_done_callback(report)
        return task

    def stop(self, *, is_final: bool) -> None:
        """Unless `is_final`, another daemon takes over at once, and the screen is left as it is."""
        self._is_final = is_final
        for outbox in self._mailboxes:
            outbox.closing = True
        self._stop.set()

    async def close(self) -> None:
        for task in self._beside:
            task.cancel()
        await self.monitor.close()

    async def run(self) -> None:
        """Look until the stop, then say that the monitor has stopped."""
        async with asyncio.TaskGroup() as group:
            timers = [group.create_task(self._keep_time()), group.create_task(self._pace_relays())]
            timers.append(group.create_task(self._withdraw_left()))
            timers += (group.create_task(_beat(sign, due)) for sign, due in self._signs_due.items())
            serving = {outbox: group.create_task(self._serve(outbox)) for outbox in self._mailboxes}
            await self._stop.wait()
            ending = [*timers, *self._beside]
            for task in ending:
                task.cancel()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TO_STOP):
                    await asyncio.gather(
                        asyncio.wait(ending), *(self._finish(outbox, task) for outbox, task in serving.items())
                    )

    async def _keep_time(self) -> None:
        edit_at = look_at = self._loop.time()
        while True:
            bridge, began = self.monitor.settings.bridge, self._loop.time()
            if is_edit_due := began >= edit_at:
                edit_at = began + bridge.period
            self._refresh.clear()
            if is_edit_due or self._is_screen_behind() or not await self.monitor.glance():
                await self._look(is_edit_due)
            if bridge.prometheus.url or bridge.look_every >= bridge.period:
                look_at = edit_at
            elif began >= look_at:
                # From the look's end, or the one that should find `alerts.after` over could come a moment too early.
                look_at = self._loop.time() + bridge.look_every
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(min(look_at, edit_at) + _TIMER_SLACK):
                    await self._refresh.wait()

    async def _look(self, is_edit_due: bool) -> None:
        snapshot = await self.monitor.look()
        if is_edit_due:
            self.monitor.record_tick()
        for mailbox in self._mailboxes.values():
            mailbox.snapshot = snapshot
            mailbox.is_edit_due |= is_edit_due
            mailbox.filled.set()

    def _is_screen_behind(self) -> bool:
        return any(mailbox.edits.is_behind for mailbox in self._mailboxes.values())

    async def _withdraw_left(self) -> None:
        while not await self.monitor.dead_man.withdraw_left():
            await asyncio.sleep(self.monitor.settings.bridge.period)

    async def _pace_relays(self) -> None:
        while await self._webhook_came.wait():
            self._webhook_came.clear()
            for mailbox in self._mailboxes.values():
                mailbox.filled.set()
            await asyncio.sleep(_BETWEEN_RELAYS)

    async def _serve(self, outbox: Outbox) -> None:
        mailbox = self._mailboxes[outbox]
        while await mailbox.filled.wait() and not self._stop.is_set():
            mailbox.filled.clear()
            snapshot, is_edit_due = mailbox.snapshot, mailbox.is_edit_due
            mailbox.snapshot, mailbox.is_edit_due = None, False
            if snapshot is None:
                await outbox.send_alerts()
                continue
            mailbox.edits.wanted = screen_state = self.monitor.screen_state(snapshot)
            if not (is_edit_due or mailbox.edits.takes_early(screen_state, self._loop.time())):
                await outbox.send_alerts()
                continue
            delivery = await self.monitor.deliver(outbox, snapshot)
            if isinstance(delivery, Confirmed):
                mailbox.edits.shown = screen_state
            if self.monitor.earns_heartbeat(outbox, delivery):
                for due in self._signs_due.values():
                    due.set()

    async def _finish(self, outbox: Outbox, serving: asyncio.Task[None]) -> None:
        # Cutting off a send would lose its message's id, and the next start would send it again.
        self._mailboxes[outbox].filled.set()
        await asyncio.wait([serving], timeout=_TO_FINISH_A_CALL)
        serving.cancel()
        await asyncio.wait([serving])
        if self._is_final:
            await self.monitor.show_stopped(outbox.channel)


async def _beat(sign: SignOfLife, due: asyncio.Event) -> None:
    while await due.wait():
        due.clear()
        await sign.send()
