"""The exporter inside the bridge's own process. Its metrics are those that it serves."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing

from bridge.feeds.assemble import Part, assemble_parts
from bridge.feeds.normal import normal_issues
from bridge.feeds.text import rows_of
from bridge.host.port import Port
from bridge.host.state import bridge_folder
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import AlreadyRunning, Role
from exporter.collect.local import open_runner
from exporter.collect.runner import Runner
from exporter.model.exposition import Family
from exporter.screen.snapshot import LOCAL, Installation, Snapshot

_REUSE_FOR = 30.0
"""How late a look may be for what only the clock changes, such as a job that becomes overdue."""


class Embedded:
    def __init__(
        self, collect: Callable[[], list[Family]], clock: Clock, resources: ExitStack, *, demo: bool = False
    ) -> None:
        self._collect = collect
        self._clock = clock
        self._resources = resources
        self._demo = demo
        self.port: Port | None = None
        self.runner: Runner | None = None
        """A daemon's, for whoever would otherwise read the same home a second time."""
        self._known: dict[Family, Part] = {}
        self._last: Installation | None = None

    async def snapshot(self) -> Snapshot:
        return await asyncio.to_thread(self._take)

    def close(self) -> None:
        self._resources.close()

    def _take(self) -> Snapshot:
        known = self._known
        self._known = parts = {each: known.get(each) or rows_of(each.collect()) for each in self._collect()}
        now = self._clock.now()
        self._last = assemble_parts(LOCAL, parts.values(), now, self._last)
        return Snapshot((self._last,), now, self._demo)


def open_embedded(settings: Settings, role: Role, clock: Clock) -> Embedded:
    with ExitStack() as resources:
        try:
            runner = resources.enter_context(closing(open_runner(settings, role)))
        except AlreadyRunning:
            url = f"http://{settings.exporter.listen}/metrics"
            raise AlreadyRunning(f"an exporter already watches this home; stop it, or use --exporter {url}") from None
        folder, reuse_for = bridge_folder(settings), min(_REUSE_FOR, settings.bridge.period / 2)

        def collect() -> list[Family]:
            runner.take_as_normal(frozenset(key[1:] for key in normal_issues(folder).value.keys))
            return runner.collect(reuse_for) if role is Role.DAEMON else runner.collect_completely()

        if role is not Role.DAEMON:
            return Embedded(collect, clock, resources.pop_all())
        from exporter.collect.routes import serve

        port = resources.enter_context(closing(Port("Exporter's port", lambda: serve(runner, settings.exporter))))
        embedded = Embedded(collect, clock, resources.pop_all())
        embedded.port, embedded.runner = port, runner
        return embedded
