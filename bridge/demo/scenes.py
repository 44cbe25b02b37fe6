"""The demo's home and scenes, gathered from the sources.

A source's `demo.py` may define `populate(stage)`, which adds its part of the healthy home, and `SCENES`, which maps an
issue kind (or a name) to a function that spoils it.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from bridge.settings import settings_from
from exporter.collect.runner import Runner
from exporter.hermes.home import DEFAULT_PROFILE, Home, Profile
from exporter.model.issues import EXPORTER_DOWN, SOURCE_CRASHED, Kind
from exporter.sdk.source import Context, Finding, Source
from exporter.sdk.stage import Stage
from exporter.sources import all_sources, declared

Scene = Callable[[Stage], object]

HEALTHY = "healthy"
FLEET = "fleet"


class DemoStage(Stage):
    def runner(self) -> Runner:
        self.write("config.yaml", self.config)
        root = Profile(DEFAULT_PROFILE, self.home)
        return Runner(
            Home(root, root),
            settings_from({"timezone": "UTC", "exporter": self.settings}),
            self.state,
            processes=self.processes,
            clock=self.clock,
            environment=self.environment,
            disk_usage=lambda _: (self.disk_size, self.disk_size - self.disk_free, self.disk_free),
            sources=list({source.name: source for source in (*all_sources(), *self.extra_sources)}.values()),
        )


@cache
def all_scenes() -> dict[str, Scene]:
    found = (item for scenes in declared("demo", "SCENES").values() for item in scenes.items())
    named = {key.name if isinstance(key, Kind) else key: scene for key, scene in found}
    return {
        HEALTHY: _unchanged,
        **named,
        SOURCE_CRASHED.name: _crash,
        EXPORTER_DOWN.name: _unchanged,
        FLEET: _unchanged,
    }


def set_stage(folder: Path, now: float, *scenes: str) -> DemoStage:
    """A healthy home with everything set up, then changed by each scene."""
    stage = DemoStage(folder, now)
    for change in (*declared("demo", "populate").values(), *(all_scenes()[name] for name in scenes)):
        change(stage)
    return stage


def _unchanged(_: Stage) -> None:
    return None


def _crash(stage: Stage) -> None:
    def read(_: Context) -> Iterator[Finding]:
        raise KeyError

    stage.extra_sources.append(Source("example", read))
