"""The commands by name: the bot's menu, the help, and reading what was typed."""

import difflib
import re
from collections.abc import Collection
from typing import NamedTuple

from exporter.screen.document import BLANK, Document, Span, Style, line

MENU = {
    "status": "The status, read now",
    "why": "What is wrong, and what to try",
    "ack": "No more reminders for what fires now",
    "mute": "Mute alerts: /mute, or /mute all 2h",
    "unmute": "End the mutes",
    "report": "The last day, or /report 7d",
    "history": "Recent incidents and events",
    "jobs": "Cron jobs, with their last and next run",
    "spend": "Spend by model and job",
    "limits": "How much of each quota is used",
    "do": "Run one of your actions",
    "help": "This list",
}
LONGEST_COMMAND = 300

_COMMAND = re.compile(r"\s*/([^\s@]*)(?:@(\S*))?\s*(.*?)\s*", re.DOTALL)


class Typed(NamedTuple):
    command: str
    bot: str
    """In a group, a command may name the bot that it is for."""
    words: str


def read_command(text: str) -> Typed | None:
    found = _COMMAND.fullmatch(" ".join(text.split()))
    return Typed(found[1].lower(), (found[2] or "").lower(), found[3]) if found else None


def nearest_command(typed: str, actions: Collection[str]) -> str | None:
    if typed in actions:
        return f"/do {typed}"
    return next((f"/{each}" for each in difflib.get_close_matches(typed[:40], MENU, n=1, cutoff=0.72)), None)


def help_text(suggestion: str | None = None) -> Document:
    if suggestion:
        # A tap on a command sends its first word alone.
        meant = Span(suggestion, Style.CODE if " " in suggestion else Style.COMMAND)
        return Document((line("Did you mean ", meant, "? ", Span("/help", Style.COMMAND), " lists the commands."),))
    listed = (line(Span(f"/{command}", Style.COMMAND), " · ", about) for command, about in MENU.items())
    return Document((*listed, BLANK, line("Hermes' own commands, such as `/restart`, go in your chat with the agent.")))
