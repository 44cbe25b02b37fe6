"""The monitor, ticking until it is stopped. Each channel has a task of its own, so a slow one holds up no other."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from bridge.daemon.heartbeat import Heartbeat
from bridge.daemon.monitor import Monitor
from bridge.daemon.outbox import Outbox
from bridge.model.snapshot import Snapshot
from bridge.screen.compose import stopped_screen

_TO_FINISH_A_CALL = 2.0
_TO_STOP = 3.7
_BETWEEN_RELAYS = 3.0
"""A group takes 20 messages a minute, and the agent may share them."""


@dataclass
class _Mailbox:
    snapshot: Snapshot | None = None
    """The newest that the outbox has not shown."""
    filled: asyncio.Event = field(default_factory=asyncio.Event)


class Daemon:
    """Make it inside the event loop."""

    def __init__(self, monitor: Monitor, stop: asyncio.Event) -> None:
        self._monitor = monitor
        self._stop = stop
        self._loop = asyncio.get_running_loop()
        self._mailboxes = {outbox: _Mailbox() for outbox in monitor.outboxes}
        self._webhook_came = asyncio.Event()
        self._heartbeat_due = asyncio.Event()

    def relay_soon(self) -> None:
        """Safe from any thread."""
        self._loop.call_soon_threadsafe(self._webhook_came.set)

    async def run(self, beside: asyncio.Task[None] | None = None) -> None:
        """Tick until the stop, then say that the monitor has stopped. `beside` is cancelled, and shares that time."""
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
        while True:
            due = self._loop.time() + self._monitor.settings.bridge.period
            snapshot = await self._monitor.look()
            for mailbox in self._mailboxes.values():
                mailbox.snapshot = snapshot
                mailbox.filled.set()
            await asyncio.sleep(max(0.0, due - self._loop.time()))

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
            snapshot, mailbox.snapshot = mailbox.snapshot, None
            if snapshot is None:
                await outbox.relay()
            elif self._monitor.earns_heartbeat(outbox, await self._monitor.deliver(outbox, snapshot)):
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
