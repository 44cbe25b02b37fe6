"""The scenes. A module here is named after its source, and may define `populate(stage)` and `SCENES`.

`populate` adds its part of the healthy home. `SCENES` maps an issue kind (or a name) to a function that spoils it.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType

from bridge.demo.stage import Stage
from bridge.screen.topics import rank
from exporter.model.issues import EXPORTER_DOWN, Kind
from exporter.sources import all_sources

Scene = Callable[[Stage], object]

HEALTHY = "healthy"
FLEET = "fleet"


@cache
def _modules() -> list[ModuleType]:
    names = sorted((found.name for found in pkgutil.iter_modules(__path__)), key=rank)
    if strays := set(names) - {source.name for source in all_sources()} - {"monitor"}:
        raise ValueError(f"the scene file {min(strays)}.py is named after no source")
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


@cache
def all_scenes() -> dict[str, Scene]:
    found = (item for module in _modules() for item in getattr(module, "SCENES", {}).items())
    named = {key.name if isinstance(key, Kind) else key: scene for key, scene in found}
    return {HEALTHY: _unchanged, **named, EXPORTER_DOWN.name: _unchanged, FLEET: _unchanged}


def set_stage(folder: Path, now: float, *scenes: str) -> Stage:
    """A healthy home with everything set up, then changed by each scene."""
    stage = Stage(folder, now)
    for module in _modules():
        getattr(module, "populate", _unchanged)(stage)
    for name in scenes:
        all_scenes()[name](stage)
    return stage


def _unchanged(_: Stage) -> None:
    return None
