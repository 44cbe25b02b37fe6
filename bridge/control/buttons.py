"""Buttons, and what else outlasts a restart. Their data is a random word that means nothing until it is looked up."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import msgspec

from bridge.control.offers import Offer
from bridge.host.spare_space import save_with_spare_space
from exporter.base.clock import DAY
from exporter.base.store import Format, Stored
from exporter.screen.document import Button, Buttons, Document
from exporter.screen.snapshot import IssueKey, OpenIssue

_MOST_IN_MENUS = 200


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
    offer: Offer | None = None
    seal: str = ""
    """Of the proposal that is to be confirmed."""


class ActionRun(msgspec.Struct):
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
    offer: Offer | None = None
    then: Offer | None = None
    is_untested: bool = False


class ControlRecord(msgspec.Struct):
    bot_id: int = 0
    offset: int = 0
    """Every update before it has been taken."""
    heard_at: float = 0
    """When someone who is allowed last wrote or tapped."""
    choices: dict[str, Choice] = {}
    """By the button's data."""
    alerts: dict[int, str] = {}
    """The messages that have buttons to lose, each with the data of its first."""
    runs: list[ActionRun] = []


CONTROL_FORMAT = Format("commands", 1, ControlRecord)


Row = Mapping[str, Choice]
"""By label."""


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

        menus = [data for data, each in self._choices.items() if each.offer and not (each.issues or each.question)]
        self._forget([*menus[:-_MOST_IN_MENUS], *(data for data, choice in self._choices.items() if is_over(choice))])

    def _data(self, choice: Choice) -> str:
        data = next((data for data, each in self._choices.items() if each == choice), None) or secrets.token_hex(12)
        self._choices.pop(data, None)  # to the end, as the newest
        self._choices[data] = choice
        return data

    def _forget(self, gone: Sequence[str]) -> None:
        for data in gone:
            del self._choices[data]
        if gone:
            save_with_spare_space(self._stored)
