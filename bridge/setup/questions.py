"""Each question is answered by its flag, else by the person at the terminal, else by `--yes`."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import click

from exporter.base.errors import SetupError

T = TypeVar("T")

_MOST_TRIES = 5


@dataclass(frozen=True)
class Questions:
    given: Mapping[str, object]
    """By the flag's name, such as `daily-report`; `None` where it was left out."""
    take_suggested: bool

    def confirm(self, flag: str, reason: str, question: str, *, suggested: bool) -> bool:
        if (given := self.given[flag]) is not None:
            return bool(given)
        if self.take_suggested:
            return suggested
        self._introduce(flag, reason)
        return click.confirm(question, suggested)

    def ask(
        self,
        flag: str,
        reason: str,
        question: str,
        take: Callable[[str], T],
        suggested: str | None,
        *,
        hidden: bool = False,
    ) -> T:
        """`take` raises `ValueError` with what it expected, or `SetupError`. A person may then try again."""
        given = self.given[flag]
        if given is not None or self.take_suggested:
            if given is None and suggested is None:
                raise SetupError(f"--yes has no answer to “{question}”; add --{flag}")
            return _taken(take, str(suggested if given is None else given), f"--{flag}")
        self._introduce(flag, reason)
        for _ in range(_MOST_TRIES):
            try:
                return _taken(take, click.prompt(question, suggested, hide_input=hidden), "The answer")
            except SetupError as error:
                click.echo(error)
        raise SetupError("nothing was changed; run `hermes-bridge setup` again when you have the answer")

    def _introduce(self, flag: str, reason: str) -> None:
        if not sys.stdin.isatty():
            raise SetupError(f"there is no terminal to ask on; add --{flag}, or --yes for the suggested answers")
        click.echo(f"\n{reason}")


def _taken(take: Callable[[str], T], typed: str, origin: str) -> T:
    try:
        return take(typed.strip())
    except ValueError as error:
        raise SetupError(f"{origin} must be {error}") from None
