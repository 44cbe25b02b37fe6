"""Buttons, and what else outlasts a restart. Their data is a random word that means nothing until it is looked up."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from bridge.host.spare_space import save_with_spare_space
from bridge.settings import Action
from exporter.base.clean import clean
from exporter.base.clock import DAY
from exporter.base.store import Format, Stored
from exporter.screen.document import Button, Buttons, Document, Line, bold, line, text_of
from exporter.screen.snapshot import IssueKey, OpenIssue


class Question(msgspec.Struct, frozen=True):
    user: int
    asked_at: float


class Choice(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a button stands for."""

    command: str
    words: str = ""
    issues: tuple[IssueKey, ...] = ()
    """It lasts while any of them fires."""
    question: Question | None = None
    """Its buttons are for one person, and one tap uses up all of them."""


class Run(msgspec.Struct):
    """An action, from its confirmation until the owner has been told all about it."""

    label: str
    by: str
    chat: str
    thread_id: int | None
    message_id: int
    issues: tuple[OpenIssue, ...]
    mark: str = ""
    result: str = ""
    ended_at: float | None = None
    result_told: bool = False


class ControlRecord(msgspec.Struct):
    bot_id: int = 0
    offset: int = 0
    """Every update before it has been taken."""
    choices: dict[str, Choice] = {}
    """By the button's data."""
    alerts: dict[int, str] = {}
    """The messages that have buttons to lose, each with the data of its first."""
    runs: list[Run] = []


CONTROL_FORMAT = Format("commands", 1, ControlRecord)


Row = Mapping[str, Choice]
"""By label."""


def action_rows(issues: Sequence[OpenIssue], actions: Mapping[str, Action]) -> Iterator[Row]:
    for action_name, action in actions.items():
        if keys := tuple(issue.key for issue in issues if issue.kind in action.for_):
            yield {label_of(action_name, action): Choice("do", action_name, keys)}


def lead_with_action(lines: Sequence[Line], kinds: set[str], actions: Mapping[str, Action]) -> tuple[Line, ...]:
    """Where one action is for all these kinds, its button comes before the first hint, which may need a shell."""
    label = next((label_of(key, each) for key, each in actions.items() if kinds.issubset(each.for_)), None)
    at = next((at for at, each in enumerate(lines) if text_of(each).startswith("→ ")), None)
    if label is None or at is None:
        return tuple(lines)
    return (*lines[:at], line("→ Tap ", bold(label), " below, or:"), *lines[at:])


def label_of(action_name: str, action: Action) -> str:
    return clean(action.label or "") or action_name


class Keyboards:
    def __init__(self, stored: Stored[ControlRecord]) -> None:
        self._stored = stored
        self._choices = stored.value.choices

    def offer(self, document: Document, rows: Sequence[Row]) -> Document:
        known = len(self._choices)
        buttons = tuple(tuple(Button(label, self._data(each)) for label, each in row.items()) for row in rows if row)
        if len(self._choices) != known:
            save_with_spare_space(self._stored)
        return replace(document, buttons=buttons)

    def look_up(self, data: str) -> Choice | None:
        return self._choices.get(data)

    def use_up(self, choice: Choice) -> None:
        self._forget([data for data, each in self._choices.items() if each.question == choice.question])

    def still_of_use(self, buttons: Buttons, tapped: str) -> Buttons:
        rows = (tuple(each for each in row if each.data != tapped and each.data in self._choices) for row in buttons)
        return tuple(filter(None, rows))

    def forget_what_is_over(self, firing: Collection[IssueKey], now: float) -> None:
        def is_over(choice: Choice) -> bool:
            if choice.question:
                return abs(now - choice.question.asked_at) > DAY
            return bool(choice.issues) and not any(key in firing for key in choice.issues)

        self._forget([data for data, choice in self._choices.items() if is_over(choice)])

    def _data(self, choice: Choice) -> str:
        data = next((data for data, each in self._choices.items() if each == choice), None) or secrets.token_hex(12)
        self._choices[data] = choice
        return data

    def _forget(self, gone: Sequence[str]) -> None:
        for data in gone:
            del self._choices[data]
        if gone:
            save_with_spare_space(self._stored)
