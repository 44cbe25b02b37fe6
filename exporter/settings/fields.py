"""Declaring a setting once: its default, its parser and its line in the manual."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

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


_DECLARED: defaultdict[str, dict[str, About | type]] = defaultdict(dict)
"""By program and key."""


def _declaring(program: str, key: str, about: Callable[[type], About] | None = None) -> Callable[[type[T]], type[T]]:
    def declare(section_type: type[T]) -> type[T]:
        dataclass(frozen=True)(section_type)
        _DECLARED[program][key] = about(section_type) if about else section_type
        return section_type

    return declare


@dataclass_transform(frozen_default=True)
def source_settings(name: str) -> Callable[[type[T]], type[T]]:
    """Declare the section `exporter.NAME` beside the source that reads it, with `context.settings.of(TheClass)`."""
    return _declaring("exporter", name)


@dataclass_transform(frozen_default=True)
def source_entries(key: str, help_text: str, name: Parser[str] = text) -> Callable[[type[T]], type[T]]:
    """Declare `exporter.KEY` as sections by name, which are read with `context.settings.entries(TheClass)`."""
    return _declaring("exporter", key, lambda entry: _about_named(entry, help_text, name))


@dataclass_transform(frozen_default=True)
def channel_settings(name: str) -> Callable[[type[T]], type[T]]:
    """Declare the section `bridge.NAME` beside the channel that reads it, with `settings.bridge.of(TheClass)`."""
    return _declaring("bridge", name)


@dataclass_transform(frozen_default=True)
def channel_list(key: str, help_text: str, most: int) -> Callable[[type[T]], type[T]]:
    """Declare `bridge.KEY` as a list of sections, which is read with `settings.bridge.listed(TheClass)`."""
    return _declaring("bridge", key, lambda entry: About(help_text, "", entry=entry, most_entries=most))


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    """A program's section, to which its sources or channels add their own."""

    program: ClassVar[str]
    added: Mapping[type | None, Any] = field(default_factory=dict)
    """By class, and only those that differ from their default."""

    @classmethod
    def declared(cls) -> dict[str, About | type]:
        return dict(sorted(_DECLARED[cls.program].items()))

    def of(self, section_type: type[T]) -> T:
        return cast(T, self.added.get(section_type) or section_type())

    def entries(self, entry: type[T]) -> dict[str, T]:
        return cast(dict[str, T], self.added.get(entry, {}))

    def listed(self, entry: type[T]) -> tuple[T, ...]:
        return cast(tuple[T, ...], self.added.get(entry, ()))


def members(section_type: Any) -> dict[str, About | type]:
    """Its settings and inner sections, by key. Those of the sources are there once the sources are loaded."""
    own: dict[str, Any] = {
        each.name.rstrip("_"): each.metadata.get("about", each.default_factory) for each in fields(section_type)
    }
    return own | section_type.declared() if own.pop("added", None) else own
