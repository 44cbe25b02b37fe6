"""Declaring a setting once: its default, its parser and its line in the manual."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

from exporter.base.errors import SetupError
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
    is_required: bool = False
    secret: bool = False
    """Its value is never printed, logged or written into a service file."""


def setting(default: str, parse: Parser[T], help_text: str, *, secret: bool = False) -> T:
    """The default is written as a person would type it."""
    return field(default=parse(default), metadata={"about": About(help_text, default, parse, secret=secret)})


def optional(parse: Parser[T], help_text: str, *, secret: bool = False) -> T | None:
    return field(default=None, metadata={"about": About(help_text, None, parse, secret=secret)})


def required(parse: Parser[T], help_text: str, *, secret: bool = False) -> T:
    declared: T = field(metadata={"about": About(help_text, None, parse, is_required=True, secret=secret)})
    return declared


def pairs(parse: Parser[dict[str, T]], help_text: str) -> dict[str, T]:
    return field(default_factory=dict, metadata={"about": About(help_text, "{}", parse)})


def entries(entry: type[T], help_text: str, most: int | None = None) -> tuple[T, ...]:
    return field(default=(), metadata={"about": About(help_text, "", entry=entry, most_entries=most)})


def section(section_type: type[T]) -> T:
    return field(default_factory=section_type)


def refuse_both(first: str, second: str, both_set: object) -> None:
    if both_set:
        raise SetupError(f"`{first}` and `{second}` are both set; keep one of them")


_SOURCE_SECTIONS: dict[str, type] = {}


@dataclass_transform(frozen_default=True)
def source_settings(name: str) -> Callable[[type[T]], type[T]]:
    """Declare the section `exporter.NAME` beside the source that reads it, with `context.settings.of(TheClass)`."""

    def declare(section_type: type[T]) -> type[T]:
        _SOURCE_SECTIONS[name] = dataclass(frozen=True)(section_type)
        return section_type

    return declare


@dataclass(frozen=True, kw_only=True)
class WithSourceSettings:
    of_sources: Mapping[type, Any] = field(default_factory=lambda: {each: each() for each in _SOURCE_SECTIONS.values()})

    def of(self, section_type: type[T]) -> T:
        found: T = self.of_sources[section_type]
        return found


def members(section_type: Any) -> dict[str, About | type]:
    """Its settings and inner sections, by key. Those of the sources are there once the sources are loaded."""
    own: dict[str, Any] = {each.name: each.metadata.get("about", each.default_factory) for each in fields(section_type)}
    return own | dict(sorted(_SOURCE_SECTIONS.items())) if own.pop("of_sources", None) else own
