"""The live status as one line, as Waybar's JSON and as data for scripts."""

import html
import json
from collections.abc import Iterator
from typing import Any

import msgspec

from exporter.base.clean import clean
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.status import AgentState, Status, Turn
from exporter.screen import humanize

_MARKS = {
    AgentState.IDLE: "●",
    AgentState.BUSY: "◐",
    AgentState.ATTENTION: "◆",
    AgentState.DEGRADED: "▲",
    AgentState.OFFLINE: "○",
    AgentState.UNKNOWN: "?",
}
_MOST_TOOLS = 3


def as_line(status: Status) -> str:
    """`◐ busy │ web_search │ 4.5k/200k │ telegram ✓ │ 12s`"""
    turns = status.turns
    parts = (
        _headline(status),
        f"{len(turns)} turns" if len(turns) > 1 else None,
        ", ".join([doing for turn in _waiting_first(status) if (doing := _doing(turn))][:_MOST_TOOLS]),
        _tokens(turns[0]) if len(turns) == 1 else None,
        status.problem and clean(status.problem),
        _platforms(status),
        humanize.duration(status.updated_at - status.since) if turns and status.since else None,
    )
    return " │ ".join(filter(None, parts))


def as_waybar(status: Status) -> str:
    """Waybar reads both texts as Pango markup."""
    text, tooltip = (html.escape(each, quote=False) for each in (as_line(status), "\n".join(_tooltip(status))))
    return json.dumps(
        {"text": text, "alt": status.state, "class": status.state, "tooltip": tooltip}, ensure_ascii=False
    )


ONE_LINE_FORMATS = {"line": as_line, "waybar": as_waybar}


def as_data(status: Status) -> dict[str, Any]:
    """The fields of `/status`, less what is there for turn cards alone."""
    data: dict[str, Any] = msgspec.to_builtins(status)
    for turn in (*data["turns"], *data["ended"]):
        del turn["discord_thread_id"], turn["excerpt"]
    return data


def detail(status: Status) -> str:
    """Why the agent is in its state, in a few words. It never holds an excerpt."""
    if status.turns:
        turn = _waiting_first(status)[0]
        return ": ".join(filter(None, (clean(turn.platform), _doing(turn))))
    if status.state is AgentState.DEGRADED:
        down = sorted({clean(platform.name) for platform in status.platforms if not platform.up})
        return f"{', '.join(down)} down" if down else "the model is failing"
    if status.state is AgentState.OFFLINE:
        return "no gateway is up"
    return clean(status.problem or "")


def _headline(status: Status) -> str:
    return f"{_MARKS[status.state]} {status.state}"


def _waiting_first(status: Status) -> list[Turn]:
    return sorted(status.turns, key=lambda turn: turn.waiting_for is None)


def _doing(turn: Turn) -> str:
    if turn.waiting_for:
        return clean(f"{turn.tool or 'turn'} needs {turn.waiting_for}")
    return clean(turn.tool or "")


def _tokens(turn: Turn) -> str:
    return "/".join(map(_short, filter(None, (turn.context_tokens, turn.context_limit)))) if turn.context_tokens else ""


def _short(count: int) -> str:
    scale, unit = (10**6, "M") if count >= 10**6 else (1000, "k") if count >= 1000 else (1, "")
    whole, tenth = divmod(count * 10 // scale, 10)
    return f"{whole}.{tenth}{unit}" if tenth and whole < 100 else f"{whole}{unit}"


def _platforms(status: Status) -> str:
    down = {platform.name for platform in status.platforms if not platform.up}
    names = sorted({platform.name for platform in status.platforms})
    return " ".join(f"{clean(name)} {'✗' if name in down else '✓'}" for name in names)


def _tooltip(status: Status) -> Iterator[str]:
    yield ": ".join(filter(None, (f"Hermes is {status.state}", "" if status.turns else detail(status))))
    for turn in status.turns:
        profile = None if turn.profile == DEFAULT_PROFILE else turn.profile
        parts = (
            clean(" ".join(filter(None, (turn.instance, profile, turn.platform)))),
            clean(" ".join(filter(None, (turn.model, turn.reasoning_effort)))),
            f"step {turn.step}" if turn.step else None,
            _doing(turn),
            _tokens(turn),
            humanize.duration(status.updated_at - turn.started_at),
        )
        yield " · ".join(filter(None, parts))
    if error := status.last_error:
        yield f"Last failed turn: {clean(error.kind)}, {humanize.duration(status.updated_at - error.at)} ago"
