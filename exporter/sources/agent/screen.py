"""What the agent is doing."""

from collections.abc import Iterator, Sequence

from exporter.base.clock import DAY
from exporter.model.status import AgentState, most_telling
from exporter.model.verdicts import SourceState
from exporter.screen import humanize
from exporter.screen.document import Line, line, name
from exporter.screen.snapshot import Profile
from exporter.screen.topic import Topic, View
from exporter.sources import agent, gateway


def overall_state(profiles: Sequence[Profile]) -> str | None:
    """`None` when it is not known."""
    any_down = any(profile.facts.value(gateway.UP) == 0 for profile in profiles)
    state = most_telling(filter(None, map(_state, profiles)), any_down=any_down)
    return None if state is AgentState.UNKNOWN else state.value


def _state(profile: Profile) -> str | None:
    source = profile.sources.get("agent")
    is_unread = source is not None and source.state is SourceState.UNKNOWN
    return profile.facts.word(agent.STATE, "state") or (AgentState.UNKNOWN if is_unread else None)


def _footer(views: Sequence[View]) -> Line:
    return line(overall_state([view.profile for view in views]))


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    if running := sum(facts.by(agent.RUNNING_TURNS, "platform").values()):
        yield line(f"{humanize.plural(running, 'turn')} running")
    for kind, at in facts.by(agent.LAST_ERROR, "kind").items():
        if view.now - at <= DAY:
            yield line(f"last failed turn {view.ago(at)}: ", name(kind.replace("_", " ")))
    if facts.value(agent.PLUGIN_ISOLATED):
        yield line(
            "With `plugins.isolation: host` the plugin sees turns, tools and approvals, but not Telegram's connection "
            "or Discord's threads, and a lost turn shows late"
        )
    if facts.value(agent.PLUGIN_UP) == 0 and facts.value(gateway.UP) == 1:
        yield line("The plugin is installed but reports nothing: enable it, then send `/restart`")


def _under_way(view: View) -> Iterator[tuple[str, float]]:
    if view.facts.value(gateway.UP):
        yield "turn", sum(row.value for row in view.facts.rows(agent.RUNNING_TURNS))


TOPIC = Topic(details=_details, agent_state=overall_state, footer=_footer, under_way=_under_way)
