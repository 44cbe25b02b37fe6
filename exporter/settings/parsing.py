"""From what was typed to a section of the settings. Each error names its key and where it was typed."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

from exporter.base.clean import clean
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.settings import values
from exporter.settings.fields import About, ProgramSettings, members
from exporter.settings.schema import BridgeAddress, S
from exporter.settings.typed import Typed, every_setting


def nearest(word: str, known: Iterable[str]) -> str:
    """Advice for a misspelt word."""
    choices = sorted(known)
    close = difflib.get_close_matches(word[:100], choices, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(choices)}"


def check_known(key: str, what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise SetupError(f"`{key}` names the unknown {what} `{clean(name)}`; {nearest(name, known)}")


class _UnknownKey(Exception):
    """Its arguments are the complaint, the key, and the keys of its section."""


def parse_settings(schema: type[S], typed: Typed, overrides: Mapping[str, Typed]) -> S:
    """`overrides` are by dotted key, and beat what `typed` holds."""
    try:
        return cast(S, _section(schema, "", typed, overrides))
    except _UnknownKey as error:
        raise SetupError(f"{error.args[0]}; {_advice(schema, *error.args[1:])}") from None


def _section(section: Any, prefix: str, typed: Typed, overrides: Mapping[str, Typed]) -> Any:
    given = _known_keys(section, prefix, typed)
    found: dict[str, Any] = {}
    for name, member in members(section).items():
        key = prefix + name
        entry = overrides.get(key) or given.get(name) or Typed(None, typed.origin)
        if not isinstance(member, About):
            found[name] = _section(member, f"{key}.", entry, overrides)
        elif entry.value not in (None, ""):
            found[name] = _value(key, member, entry)
        elif member.is_required:
            raise SetupError(f"{typed.origin}: `{key}` is missing; add it")
    if issubclass(section, ProgramSettings):
        found["added"] = {
            member.entry if isinstance(member, About) else member: found[name]
            for name, member in section.declared().items()
            if found.get(name) and (isinstance(member, About) or found[name] != member())
        }
    return section(**{each.name: found[key] for each in fields(section) if (key := each.name.rstrip("_")) in found})


def _known_keys(section: Any, prefix: str, typed: Typed) -> dict[str, Typed]:
    names = list(members(section))
    if typed.value is None:
        return {}
    if not isinstance(typed.value, dict):
        what = f"`{prefix[:-1]}`" if prefix else "the file"
        raise SetupError(f"{typed.origin}: {what} must hold `key: value` lines; its keys are {', '.join(names)}")
    given: dict[str, Typed] = {}
    for key, entry in typed.value.items():
        name = key.strip().lower().replace("-", "_")
        if name in given:
            raise SetupError(f"{entry.origin}: `{prefix}{name}` is repeated; keep one of the two")
        if name not in names and section is not BridgeAddress:
            raise _UnknownKey(f"{entry.origin}: unknown key `{prefix}{clean(key)}`", name, names)
        given[name] = entry
    return given


def _advice(schema: type, name: str, names: list[str]) -> str:
    elsewhere = [key for key, _ in every_setting(schema) if f".{name}." in f".{key}."]
    if elsewhere and not difflib.get_close_matches(name[:100], names, cutoff=0.8):
        place = f".{elsewhere[-1]}.".partition(f".{name}.")[0]
        return f"check the indentation: did you mean `{f'{place}.{name}'.lstrip('.')}`?"
    return nearest(name, names)


def _value(key: str, described: About, typed: Typed) -> object:
    if described.entry_name:
        return _named(key, described.entry, described.entry_name, typed)
    if described.parse is None:
        return _entries(key, described, typed)
    try:
        value = values.in_unit_of(key, described.parse)(typed.plain())
    except ValueError as error:
        # Any URL may hold a password, and people paste a key where the name of its variable belongs.
        hidden = described.secret or "url" in key or key.endswith("_env")
        shown = f", not `{clean(typed.value)}`" if isinstance(typed.value, str) and not hidden else ""
        raise SetupError(f"{typed.origin}: `{key}` must be {error}{shown}") from None
    if described.secret:
        # Of a command or a list, not the short words: masking `python3` or `send` everywhere would garble the log.
        for part in (each for each in value if len(str(each)) > 15) if isinstance(value, tuple) else (value,):
            keep_secret(str(part))
    return (typed.folder or Path.cwd()) / value if isinstance(value, Path) else value


def _named(key: str, entry_type: Any, parse_name: values.Parser[str], typed: Typed) -> dict[str, object]:
    if not isinstance(typed.value, dict):
        raise SetupError(f"{typed.origin}: `{key}` must hold names, each with its `key: value` lines below it")
    found: dict[str, object] = {}
    for typed_name, entry in typed.value.items():
        name = str(_value(key, About("", parse=parse_name), Typed(typed_name, entry.origin)))
        if name.casefold() in map(str.casefold, found):
            raise SetupError(f"{entry.origin}: `{key}.{clean(name)}` is repeated; keep one of the two")
        found[name] = _section(entry_type, f"{key}.{clean(name)}.", entry, {})
    return found


def _entries(key: str, described: About, typed: Typed) -> tuple[object, ...]:
    entry_type: Any = described.entry
    if isinstance(typed.value, str):
        items = [Typed(str(item), typed.origin) for item in values.as_list(typed.value)]
    else:
        items = typed.value if isinstance(typed.value, list) else [typed]
    if described.most_entries and len(items) > described.most_entries:
        raise SetupError(f"{typed.origin}: `{key}` takes at most {described.most_entries} entries; remove some")
    first = fields(entry_type)[0].name
    whole = (Typed({first: item}, item.origin) if isinstance(item.value, str) else item for item in items)
    return tuple(_section(entry_type, f"{key}[].", item, {}) for item in whole)
