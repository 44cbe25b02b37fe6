"""Declaring a setting once: its default, its parser and its line in the manual."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, cast, dataclass_transform

from exporter.base.errors import SetupError
from exporter.settings.values import Parser, text

T = TypeVar("T")


@dataclass(frozen=True)
class About:
    help: str
    default: str | None = None
    parse: Parser[object] | None = None
    entry: type | None = None
    """For a list of sections: their class. A bare value stands for its first field."""
    most_entries: int | None = None
    entry_name: Parser[str] | None = None
    """Set where the sections are a map by name, and not a list."""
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


def named(entry: type[T], help_text: str, name: Parser[str] = text) -> dict[str, T]:
    return field(default_factory=dict, metadata={"about": _about_named(entry, help_text, name)})


def _about_named(entry: type, help_text: str, name: Parser[str]) -> About:
    secret = any(isinstance(member, About) and member.secret for member in members(entry).values())
    return About(help_text, "{}", entry=entry, entry_name=name, secret=secret)


def section(section_type: type[T]) -> T:
    return field(default_factory=section_type)


def refuse_both(first: str, second: str, both_set: object) -> None:
    if both_set:
        raise SetupError(f"`{first}` and `{second}` are both set; keep one of them")


_SOURCE_SECTIONS: dict[str, About | type] = {}


@dataclass_transform(frozen_default=True)
def source_settings(name: str) -> Callable[[type[T]], type[T]]:
    """Declare the section `exporter.NAME` beside the source that reads it, with `context.settings.of(TheClass)`."""

    def declare(section_type: type[T]) -> type[T]:
        _SOURCE_SECTIONS[name] = dataclass(frozen=True)(section_type)
        return section_type

    return declare


@dataclass_transform(frozen_default=True)
def source_entries(key: str, help_text: str, name: Parser[str] = text) -> Callable[[type[T]], type[T]]:
    """Declare `exporter.KEY` as sections by name, which are read with `context.settings.entries(TheClass)`."""

    def declare(entry: type[T]) -> type[T]:
        _SOURCE_SECTIONS[key] = _about_named(dataclass(frozen=True)(entry), help_text, name)
        return entry

    return declare


def by_class(found: Mapping[str, object]) -> dict[type | None, Any]:
    """The sources' settings, from those that were `found` by key and the defaults."""
    return dict(
        (member.entry, found.get(key, {})) if isinstance(member, About) else (member, found.get(key) or member())
        for key, member in _SOURCE_SECTIONS.items()
    )


@dataclass(frozen=True, kw_only=True)
class WithSourceSettings:
    of_sources: Mapping[type | None, Any] = field(default_factory=lambda: by_class({}))

    def of(self, section_type: type[T]) -> T:
        return cast(T, self.of_sources[section_type])

    def entries(self, entry: type[T]) -> dict[str, T]:
        return cast(dict[str, T], self.of_sources[entry])


def members(section_type: Any) -> dict[str, About | type]:
    """Its settings and inner sections, by key. Those of the sources are there once the sources are loaded."""
    own: dict[str, Any] = {
        each.name.rstrip("_"): each.metadata.get("about", each.default_factory) for each in fields(section_type)
    }
    return own | dict(sorted(_SOURCE_SECTIONS.items())) if own.pop("of_sources", None) else own
