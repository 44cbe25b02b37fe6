"""Every command and button from the phone, one row each, and how they are read and answered."""

import difflib
import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from bridge.alerts.chat_test import platform_in_doubt
from bridge.control import queries, silencing
from bridge.control.buttons import Choice, Row
from bridge.control.request import Answer, Request
from exporter.base.errors import SetupError
from exporter.base.logs import redact
from exporter.model.issues import KINDS, Kind
from exporter.screen.document import BLANK, Document, Span, Style, line
from exporter.screen.snapshot import OpenIssue
from exporter.sources import all_sources

log = logging.getLogger(__name__)

Handler = Callable[[Request], Awaitable[Answer]]


class Command(NamedTuple):
    name: str
    help: str
    answer: Handler


class Shortcut(NamedTuple):
    """A button. With no place of its own, it is one that an answer offers, as `Choice(name)`."""

    name: str
    """Stored with each button that was sent, so it never changes."""
    label: str
    answer: Handler
    on_alert: Callable[[OpenIssue], bool] = lambda _: False
    """The issues that it is for. They come as `Request.issues`."""
    is_pinned: bool = False
    words: str = ""


async def _help(_: Request) -> Answer:
    listed = (line(Span(f"/{command}", Style.COMMAND), " · ", about) for command, about in MENU.items())
    return Document((*listed, BLANK, line("Hermes' own commands, such as `/restart`, go in your chat with the agent.")))


def _every_kind() -> Iterable[Kind]:
    all_sources()  # which declare them
    return KINDS.values()


def _can_be_normal(label: str, issue: OpenIssue) -> bool:
    return issue.kind in KINDS and KINDS[issue.kind].normal == label


COMMANDS = (
    Command("status", "The status, read now", queries.status),
    Command("why", "What is wrong, and what to try", queries.why),
    Command("ack", "No more reminders for what fires now", silencing.ack),
    Command("mute", "Mute alerts: /mute, or /mute all 2h", silencing.mute),
    Command("unmute", "End the mutes", silencing.unmute),
    Command("report", "The last day, or /report 7d", queries.report),
    Command("page", "A link to the page in your browser", queries.page),
    Command("history", "Recent incidents and events", queries.history),
    Command(
        "jobs", "Cron jobs, with their last and next run", partial(queries.listing, "cron", "There are no cron jobs.")
    ),
    Command(
        "spend", "The last day's spend beside the usual", partial(queries.listing, "usage", "No spend is recorded.")
    ),
    Command(
        "limits",
        "How much of each quota is used",
        partial(queries.listing, "limits", "No provider's quota is known."),
    ),
    Command(
        "do", "Restart, restore the config, run a job, or your own action", lambda request: request.actions.ask(request)
    ),
    Command("test", "Prove that the agent hears you: /test, or /test discord", queries.test),
    Command("help", "This list", _help),
)
BUTTONS = (
    Shortcut("test", "Test it", queries.test, on_alert=lambda issue: bool(platform_in_doubt(issue))),
    Shortcut("ack", "Ack", silencing.ack, on_alert=lambda issue: issue.is_fault),
    Shortcut("mute", "Mute 2h", silencing.mute, on_alert=lambda issue: issue.is_fault, words="2h"),
    Shortcut("why", "Why", queries.why, on_alert=lambda issue: issue.is_fault),
    *(
        Shortcut("normal", label, silencing.call_normal, on_alert=partial(_can_be_normal, label))
        for label in dict.fromkeys(kind.normal for kind in _every_kind() if kind.normal)
    ),
    Shortcut("refresh", "Refresh", queries.refresh, is_pinned=True),
    Shortcut("report", "Report", queries.report, is_pinned=True),
    Shortcut("confirm", "Confirm", lambda request: request.actions.confirm(request)),
    Shortcut("cancel", "Cancel", lambda request: request.actions.cancel(request)),
)

MENU = {each.name: each.help for each in COMMANDS}
PINNED_ROW = {each.label: Choice(each.name, each.words) for each in BUTTONS if each.is_pinned}
_HANDLERS = {each.name: each.answer for table in (COMMANDS, BUTTONS) for each in table}
_IN_A_ROW = 3
_LONGEST_COMMAND = 300

_COMMAND = re.compile(r"\s*/([^\s@]*)(?:@(\S*))?\s*(.*?)\s*", re.DOTALL)


class TypedCommand(NamedTuple):
    command: str
    words: str


def read_command(text: str, username: str, *, is_private: bool) -> TypedCommand | None:
    """`None` if it is not meant for us: in a group people talk to each other, and to other bots."""
    if not (found := _COMMAND.fullmatch(" ".join(text.split()))):
        return TypedCommand("help", "") if is_private else None
    command, bot = found[1].lower(), (found[2] or "").lower()
    command = "help" if command == "start" else command
    return TypedCommand(command, found[3]) if is_private or (bot == username if bot else _nearest(command)) else None


def alert_rows(issues: Sequence[OpenIssue]) -> list[Row]:
    covered = ((each, tuple(issue.key for issue in issues if each.on_alert(issue))) for each in BUTTONS)
    buttons = [(each.label, Choice(each.name, each.words, keys)) for each, keys in covered if keys]
    return [dict(buttons[at : at + _IN_A_ROW]) for at in range(0, len(buttons), _IN_A_ROW)]


async def answer_typed(command: str, request: Request) -> Answer:
    if command not in MENU:
        if not (meant := f"/do {command}" if command in request.settings.bridge.actions else _nearest(command)):
            return await _help(request)
        # A tap on a command sends its first word alone.
        shown = Span(meant, Style.CODE if " " in meant else Style.COMMAND)
        return line("Did you mean ", shown, "? ", Span("/help", Style.COMMAND), " lists the commands.")
    if len(request.words) > _LONGEST_COMMAND:
        return line(f"That is too long: a command takes at most {_LONGEST_COMMAND} characters.")
    return await answer_to(command, request)


async def answer_to(command: str, request: Request) -> Answer:
    try:
        return await _HANDLERS[command](request)
    except SetupError as error:
        text = redact(str(error))
        return Document((line("Not done: ", text, None if text.endswith("?") else "."),))
    except Exception as error:
        log.exception("/%s crashed", command)
        return Document((line(f"Not done, by a bug in the bridge (`{type(error).__name__}`). Please report it."),))


def _nearest(typed: str) -> str | None:
    return next((f"/{each}" for each in difflib.get_close_matches(typed[:40], MENU, n=1, cutoff=0.72)), None)
