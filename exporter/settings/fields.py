"""Declaring a setting once: its default, its parser and its line in the manual."""

from dataclasses import Field, dataclass, field
from typing import Any, TypeVar

from exporter.settings.values import Parser

T = TypeVar("T")


@dataclass(frozen=True)
class About:
    help: str
    default: str | None = None
    parse: Parser[object] | None = None
    entry: type | None = None
    """For a list of sections: their class. A bare value stands for its first field."""
    most_entries: int | None = None


def setting(default: str, parse: Parser[T], help_text: str) -> T:
    """The default is written as a person would type it."""
    return field(default=parse(default), metadata={"about": About(help_text, default, parse)})


def optional(parse: Parser[T], help_text: str) -> T | None:
    return field(default=None, metadata={"about": About(help_text, None, parse)})


def required(parse: Parser[T], help_text: str) -> T:
    declared: T = field(metadata={"about": About(help_text, None, parse)})
    return declared


def pairs(parse: Parser[dict[str, T]], help_text: str) -> dict[str, T]:
    return field(default_factory=dict, metadata={"about": About(help_text, "{}", parse)})


def entries(entry: type[T], help_text: str, most: int | None = None) -> tuple[T, ...]:
    return field(default=(), metadata={"about": About(help_text, "", entry=entry, most_entries=most)})


def section(section_type: type[T]) -> T:
    return field(default_factory=section_type)


def about(declared: Field[Any]) -> About | None:
    """`None` for a section."""
    found: About | None = declared.metadata.get("about")
    return found
