"""The wording of each source. Each module here that defines `TOPIC` is one."""

import importlib
import pkgutil
from functools import cache

from bridge.screen.topic import Topic
from exporter.sources import all_sources

_ORDER = (
    *("gateway", "turns", "telegram", "replies", "providers", "limits", "usage", "tools", "rules", "memory", "config"),
    *("backup", "drift", "disk", "host", "database", "checks", "errors", "cron", "cron_history", "kanban"),
    *("version", "release", "agent"),
)


def rank(source: str) -> int:
    return _ORDER.index(source) if source in _ORDER else len(_ORDER)


@cache
def all_topics() -> dict[str, Topic]:
    """By source, in the screen's order."""
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    topics = [module.TOPIC for module in modules if hasattr(module, "TOPIC")]
    if strays := {topic.source for topic in topics} - {source.name for source in all_sources()}:
        raise LookupError(f"the topic `{min(strays)}` matches no source; give it the name in its source's `SOURCE`")
    return {topic.source: topic for topic in sorted(topics, key=lambda topic: rank(topic.source))}
