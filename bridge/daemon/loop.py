"""The monitor, looking until it is stopped. Each channel has a task of its own, so a slow one holds up no other."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from bridge.channels.interface import Confirmed
from bridge.daemon.edit_schedule import EditSchedule
from bridge.daemon.heartbeat import Heartbeat
from bridge.daemon.monitor import Monitor
from bridge.daemon.outbox import Outbox
from bridge.model.snapshot import Snapshot
from bridge.screen.compose import stopped_screen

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

    def __init__(self, monitor: Monitor, stop: asyncio.Event) -> None:
        self._monitor = monitor
        self._stop = stop
        self._loop = asyncio.get_running_loop()
        self._mailboxes = {outbox: _Mailbox() for outbox in monitor.outboxes}
        self._webhook_came = asyncio.Event()
        self._heartbeat_due = asyncio.Event()
        self._refresh = asyncio.Event()

    def relay_soon(self) -> None:
        """Safe from any thread."""
        self._loop.call_soon_threadsafe(self._webhook_came.set)

    def tick_soon(self) -> None:
        """Look now, and edit the screen even if nothing has changed."""
        for mailbox in self._mailboxes.values():
            mailbox.edits.shown = None
        self._refresh.set()

    async def run(self, beside: asyncio.Task[None] | None = None) -> None:
        """Look until the stop, then say that the monitor has stopped. `beside` is cancelled, and shares that time."""
        async with asyncio.TaskGroup() as group:
            timers = [group.create_task(self._keep_time()), group.create_task(self._pace_relays())]
            if self._monitor.heartbeat:
                timers.append(group.create_task(self._beat(self._monitor.heartbeat)))
            serving = {outbox: group.create_task(self._serve(outbox)) for outbox in self._mailboxes}
            await self._stop.wait()
            ending = [*timers, beside] if beside else timers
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
            bridge, began = self._monitor.settings.bridge, self._loop.time()
            if is_edit_due := began >= edit_at:
                edit_at = began + bridge.period
            self._refresh.clear()
            snapshot = await self._monitor.look()
            for mailbox in self._mailboxes.values():
                mailbox.snapshot = snapshot
                mailbox.is_edit_due |= is_edit_due
                mailbox.filled.set()
            if bridge.prometheus.url or bridge.look_every >= bridge.period:
                look_at = edit_at
            elif began >= look_at:
                # From the look's end, or the one that should find `alerts.after` over could come a moment too early.
                look_at = self._loop.time() + bridge.look_every
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(min(look_at, edit_at) + _TIMER_SLACK):
                    await self._refresh.wait()

    async def _pace_relays(self) -> None:
        while await self._webhook_came.wait():
            self._webhook_came.clear()
            for mailbox in self._mailboxes.values():
                mailbox.filled.set()
            await asyncio.sleep(_BETWEEN_RELAYS)

    async def _beat(self, heartbeat: Heartbeat) -> None:
        while await self._heartbeat_due.wait():
            self._heartbeat_due.clear()
            await heartbeat.send()

    async def _serve(self, outbox: Outbox) -> None:
        mailbox = self._mailboxes[outbox]
        while await mailbox.filled.wait() and not self._stop.is_set():
            mailbox.filled.clear()
            snapshot, is_edit_due = mailbox.snapshot, mailbox.is_edit_due
            mailbox.snapshot, mailbox.is_edit_due = None, False
            if snapshot is None:
                await outbox.send_alerts()
                continue
            gist = self._monitor.gist(snapshot)
            if not (is_edit_due or mailbox.edits.takes_early(gist, self._loop.time())):
                await outbox.send_alerts()
                continue
            delivery = await self._monitor.deliver(outbox, snapshot)
            if isinstance(delivery, Confirmed):
                mailbox.edits.shown = gist
            if self._monitor.earns_heartbeat(outbox, delivery):
                self._heartbeat_due.set()

    async def _finish(self, outbox: Outbox, serving: asyncio.Task[None]) -> None:
        # Cutting off a send would lose its message's id, and the next start would send it again.
        outbox.closing = True
        self._mailboxes[outbox].filled.set()
        await asyncio.wait([serving], timeout=_TO_FINISH_A_CALL)
        serving.cancel()
        await asyncio.wait([serving])
        screen = stopped_screen(self._monitor.clock.now(), self._monitor.settings)
        await outbox.channel.show(lambda _: screen, final=True)
