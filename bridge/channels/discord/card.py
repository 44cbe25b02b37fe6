"""What one turn's card looks like."""

from collections.abc import Callable

from bridge.channels.discord.api import BLUE, GREEN, GREY, RED, YELLOW
from bridge.channels.discord.markdown import markdown_line
from bridge.channels.discord.settings import CardSettings
from exporter.base.clean import clean, printable
from exporter.model.status import Outcome, Turn
from exporter.screen import humanize
from exporter.screen.document import Line, Span, Style, bracketed, joined, line, name

_COLOURS = {"busy": BLUE, "attention": YELLOW, "done": GREEN, "failed": RED}
_TITLE_LENGTH, _EXCERPT_LENGTH = 128, 200
_TOOLS_SHOWN = 5
_ENDINGS = {
    Outcome.COMPLETED: "✅ Done",
    Outcome.FAILED: "❌ Failed",
    Outcome.INTERRUPTED: "⏹️ Interrupted",
    Outcome.LOST: "❌ Lost, with no word of how it ended",
}


def card_embed(turn: Turn, settings: CardSettings, *, in_sight: bool) -> dict[str, object]:
    """A running turn that is not `in_sight` must not look as if it were known to run."""
    if turn.outcome or in_sight:
        look, status = _look(turn)
        colour = settings.colours.get(look, _COLOURS[look])
    else:
        colour, status = GREY, line("❔ Unknown: the monitor cannot see the agent")
    values = (
        (field, markdown_line(status) if field == "status" else _FIELDS[field](turn)) for field in settings.fields
    )
    embed: dict[str, object] = {
        "title": printable(settings.title)[:_TITLE_LENGTH],
        "color": colour,
        "fields": [
            {"name": field.capitalize(), "value": text, "inline": True} for field, text in dict(values).items() if text
        ],
    }
    if excerpt := clean(turn.excerpt or "", _EXCERPT_LENGTH):
        embed["description"] = markdown_line(line(Span(excerpt, Style.NAME)))
    return embed


def _look(turn: Turn) -> tuple[str, Line]:
    if turn.outcome:
        reason = turn.error if turn.outcome is Outcome.FAILED else None
        look = "done" if turn.outcome is Outcome.COMPLETED else "failed"
        return look, line(_ENDINGS[turn.outcome], bracketed(name((reason or "").replace("_", " "))))
    if turn.waiting_for:
        return "attention", line("✋ Waiting for your ", name(turn.waiting_for))
    return "busy", line("⚙️ Running ", _tool(turn.tool)) if turn.tool else line("💭 Thinking")


def _tool(tool: str) -> Span:
    return Span(name(tool).text, Style.CODE)


def _tools(turn: Turn) -> str:
    shown = turn.tools[-_TOOLS_SHOWN:]
    earlier = "…" if max(turn.tool_calls, len(turn.tools)) > len(shown) else None
    return markdown_line(joined(" → ", (earlier, *map(_tool, shown))))


def _elapsed(turn: Turn) -> str:
    # Discord keeps a relative time up to date by itself, so the passing of time costs no edit.
    if turn.outcome is None:
        return f"started <t:{turn.started_at:.0f}:R>"
    return humanize.duration(turn.ended_at - turn.started_at) if turn.ended_at else ""


def _tokens(turn: Turn) -> str:
    if turn.context_tokens is None:
        return ""
    return f"{turn.context_tokens:,}" + (f" of {turn.context_limit:,}" if turn.context_limit else "")


_FIELDS: dict[str, Callable[[Turn], str]] = {
    "step": lambda turn: str(turn.step or ""),
    "tools": _tools,
    "elapsed": _elapsed,
    "model": lambda turn: markdown_line(line(name(turn.model or ""))),
    "tokens": _tokens,
}
