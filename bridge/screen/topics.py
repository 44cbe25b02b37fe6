"""What the sources bring to the screen."""

from collections.abc import Sequence
from functools import cache

from exporter.model.status import AgentState
from exporter.screen.snapshot import Profile
from exporter.screen.topic import Topic
from exporter.sdk.source import Source
from exporter.sources import all_sources, declared


@cache
def all_topics() -> dict[str, Topic]:
    """By source, in the screen's order."""
    return {source.name: declared("screen", "TOPIC").get(source.name, Topic()) for source in all_sources()}


@cache
def source_named(name: str) -> Source:
    """A newer exporter may have one that this bridge lacks."""
    return next((source for source in all_sources() if source.name == name), Source(name, lambda _: ()))


def rank(source: str) -> int:
    return source_named(source).rank


def title_of(source: str) -> str:
    return source_named(source).title or source.replace("_", " ").capitalize()


def agent_state(profiles: Sequence[Profile]) -> str:
    return next(
        filter(None, (topic.agent_state(profiles) for topic in all_topics().values())), AgentState.UNKNOWN.value
    )
