"""A log line as the engine's source spells it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from string import Formatter
from typing import TypeVar

T = TypeVar("T")

V19, V22 = ("0.19.0",), ("0.22.2",)
TESTED = V19 + V22
"""The engines that the patterns are checked against. The second, "0.22" in comments, is a third party's fork."""
NOT_RUN = ()
"""For a line of a newer Hermes than can be installed, which was only read in its source."""
FOREIGN = ()
"""For words that Hermes only passes on, such as SQLite's or a provider's."""
_CLOSING = {"[": r"\]", "'": "'[ :]"}


@dataclass(frozen=True)
class Pattern:
    """`text` is the start of the engine's format string, with `{name}` for a value to keep and `{}` for any other.

    Other lines go on with what a stranger, a model or a provider wrote, so a value may not run on into that: it stops
    at its line's end, at its closing `]` or `'`, and else at `: `. One at the end takes the rest of the line.
    `{name:regex}` gives it a shape of its own.
    """

    text: str
    engines: tuple[str, ...] = TESTED

    def __post_init__(self) -> None:
        if self.text.startswith("{}"):
            raise ValueError(f"anyone could write {self.text!r}; begin with the engine's words, or use a Phrase")

    @cached_property
    def literals(self) -> tuple[str, ...]:
        return tuple(literal for literal, *_ in Formatter().parse(self.text) if literal)

    @cached_property
    def needle(self) -> str:
        """What the log reader searches for before anything is parsed."""
        return max(self.literals, key=len, default="")

    def match(self, text: str) -> dict[str, str] | None:
        """The named values, if `text` begins this way. Compare with `None`: a match can be empty."""
        found = self._regex.match(text) if self.needle in text else None
        return found.groupdict() if found else None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        parts = list(Formatter().parse(self.text))
        literals = [re.escape(literal) for literal, *_ in parts]
        regex = literals[0]
        for (before, name, shape, _), after in zip(parts, [*literals[1:], ""], strict=True):
            group = f"?P<{name}>" if name else "?:"
            end = _CLOSING.get(before[-1:], ": ")
            value = "" if name is None else shape or (f"(?:(?!{end}).)*?" if after else ".*")
            regex += f"(?>({group}{value}){after})"  # atomic: a long line of chat text must not backtrack for minutes
        return re.compile(regex, re.ASCII)


class OwnWords(str):
    """Text in which nobody but the engine and its system had a say. `LogRecord.own_words` gives it."""


class Phrase(Pattern):
    """Words that can stand anywhere in a line, such as SQLite's. They count only in `OwnWords`."""

    def match(self, text: str) -> dict[str, str] | None:
        return {} if isinstance(text, OwnWords) and self.text in text else None


def needles(patterns: Iterable[Pattern]) -> tuple[str, ...]:
    """For a `Watch`."""
    return tuple(dict.fromkeys(pattern.needle for pattern in patterns))


def match_any(patterns: Iterable[Pattern], text: str) -> dict[str, str] | None:
    """The values of the first pattern that fits. Compare with `None`: they can be empty."""
    for pattern in patterns:
        if pattern.needle in text and (values := pattern.match(text)) is not None:
            return values
    return None


def first_match(meanings: Mapping[Pattern, T], text: str) -> tuple[T, dict[str, str]] | None:
    """What the first pattern that fits means, and its values."""
    for pattern, meaning in meanings.items():
        if pattern.needle in text and (values := pattern.match(text)) is not None:
            return meaning, values
    return None
