"""The one structure behind every form of the screen and of an alert."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from exporter.base.clean import clean_id, printable
from exporter.model.issues import Health


class Style(Enum):
    TEXT = auto()
    BOLD = auto()
    CODE = auto()
    NAME = auto()
    """Outside text. It is shown as typed, and never becomes markup or a link."""
    TIME = auto()
    COMMAND = auto()
    """A command of the bridge's own bot, which a tap sends."""
    LINK = auto()
    """An address of the bridge's own page."""


class Span(NamedTuple):
    text: str
    style: Style = Style.TEXT
    unix: int = 0


Line = tuple[Span, ...]
Part = str | Span | Line | None
"""A `str` is our own text, in which `backticks` mark code. Outside text goes through `name`."""
Group = tuple[Line, ...]
Fold = tuple[Group, ...]

BLANK: Line = ()


class Button(NamedTuple):
    label: str
    data: str


Buttons = tuple[tuple[Button, ...], ...]
"""In rows."""


@dataclass(frozen=True)
class Document:
    lines: tuple[Line, ...]
    folds: tuple[Fold, ...] = ()
    health: Health = Health.UNKNOWN
    buttons: Buttons = ()
    picture: bytes | None = field(default=None, repr=False)
    """A PNG. The text must be enough without it: not every channel can show one."""


def line(*parts: Part) -> Line:
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, str):
            pieces = enumerate(printable(part).split("`"))
            spans += (Span(piece, Style.CODE if index % 2 else Style.TEXT) for index, piece in pieces)
        elif isinstance(part, Span):
            spans.append(part)
        elif part:
            spans += part
    return tuple(span for span in spans if span.text)


def joined(separator: str, parts: Iterable[Part]) -> Line:
    """Empty parts are left out."""
    lines = filter(None, map(line, parts))
    return tuple(span for index, each in enumerate(lines) for span in (*line(separator if index else None), *each))


def bracketed(*parts: Part) -> Line:
    """` (a, b)`, or nothing if every part is empty."""
    inside = joined(", ", parts)
    return line(" (", inside, ")") if inside else BLANK


def tagged(*parts: Part) -> Line:
    """`[a · b] `, or nothing if every part is empty."""
    inside = joined(" · ", parts)
    return line("[", inside, "] ") if inside else BLANK


def first_of(parts: Sequence[Part], most: int) -> Line:
    """`a, b, …`"""
    return joined(", ", (*parts[:most], "…" if parts[most:] else None))


def name(text: str) -> Span:
    # The exporter has cleaned it already, but it may not be our exporter.
    return Span(clean_id(printable(text)), Style.NAME)


def bold(text: str) -> Span:
    return Span(printable(text), Style.BOLD)


def text_of(spans: Line) -> str:
    return "".join(span.text for span in spans)
