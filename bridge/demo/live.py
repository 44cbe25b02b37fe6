"""A demo home that stays fresh, for `run` on a machine with no Hermes."""

import threading
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.demo.scenes import set_stage
from bridge.feeds.embedded import Embedded
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.collect.routes import serve
from exporter.collect.runner import Runner
from exporter.model.exposition import Family
from exporter.sdk.source import Context

_REBUILT_EVERY = 20.0


class _LiveHome:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._resources = ExitStack()
        self._lock = threading.Lock()
        self._build()

    def collect(self, reuse_for: float = 0) -> list[Family]:
        with self._lock:
            return self._current().collect()

    def contexts(self) -> list[Context]:
        with self._lock:
            return self._current().contexts()

    def close(self) -> None:
        self._resources.close()

    def _build(self) -> None:
        self._resources.close()
        self._stage = set_stage(Path(self._resources.enter_context(TemporaryDirectory())), self._clock.now())
        self._runner = self._resources.enter_context(closing(self._stage.runner()))

    def _current(self) -> Runner:
        if abs(self._clock.now() - self._stage.now) > _REBUILT_EVERY:
            self._build()
        self._stage.clock.advance(self._clock.now() - self._stage.clock.now())
        return self._runner


def open_demo(settings: Settings, clock: Clock) -> Embedded:
    with ExitStack() as resources:
        home = resources.enter_context(closing(_LiveHome(clock)))
        resources.enter_context(serve(home, settings.exporter))
        return Embedded(home.collect, clock, resources.pop_all(), demo=True)
