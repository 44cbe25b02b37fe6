"""Flags over the environment over the file, checked and parsed into `Settings`."""

import difflib
import json
import os
import re
import sys
import zoneinfo
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import platformdirs

from exporter.base.clean import clean
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.model.issues import KINDS
from exporter.settings import values
from exporter.settings.fields import About, WithSourceSettings, by_class, members, refuse_both
from exporter.settings.schema import FORMAT_VERSION, Settings
from exporter.settings.typed import Typed, every_setting, from_environment, from_file, from_text
from exporter.sources import all_sources

_SOURCES = all_sources()  # loading them declares their settings and issue kinds


def default_file() -> Path:
    return platformdirs.user_config_path("hermes-exporter", appauthor=False) / "config.yaml"


def load_settings(file: Path | None, environment: Mapping[str, str], flags: Mapping[str, Typed]) -> Settings:
    """`flags` are by dotted key. Only a file that was named has to exist."""
    typed = from_file(file or default_file())
    if file and typed is None:
        raise SetupError(f"the settings file {file} does not exist; create it, or leave out --config")
    settings = _settings(typed, _one_feed(from_environment(environment)) | _one_feed(flags))
    if settings.timezone is None and sys.platform != "win32":
        _check_machine_zone(environment)
    return settings


def _check_machine_zone(environment: Mapping[str, str]) -> None:
    """The C library takes a zone that it has no file for as UTC, and says nothing."""
    name = environment.get("TZ", "").removeprefix(":")
    is_spelt_out = re.fullmatch(r"|UTC|GMT|(?:[A-Za-z]{3,}|<.+>)[-+]?\d.*", name)
    files = (Path(folder, name) for folder in (environment.get("TZDIR"), *zoneinfo.TZPATH) if folder)
    if not is_spelt_out and not any(map(os.path.isfile, files)):
        raise SetupError(
            f"TZ is `{clean(name)}`, a time zone that this machine does not know; "
            "use a name such as America/New_York, or install tzdata (and tzdata-legacy for names like US/Eastern)"
        )


def settings_from(tree: Mapping[str, object]) -> Settings:
    """The settings that a file with this content would give, whatever this machine's file and environment say."""
    return _settings(from_text(json.dumps(tree, default=str, ensure_ascii=False), "settings", None), {})


def _one_feed(layer: Mapping[str, Typed]) -> dict[str, Typed]:
    """Naming exporters beats a Prometheus named further down, and the other way round."""
    feeds = ("bridge.exporters", "bridge.prometheus.url")
    cleared = dict.fromkeys(feeds, Typed(None, "")) if any(key in layer for key in feeds) else {}
    return {**cleared, **layer}


def _settings(typed: Typed | None, overrides: Mapping[str, Typed]) -> Settings:
    _check_version(typed)
    settings: Settings = _section(Settings, "", typed or Typed(None, ""), overrides)
    _check_names(settings)
    _check_combinations(settings)
    return settings


def nearest(word: str, known: Iterable[str]) -> str:
    """Advice for a misspelt word."""
    choices = sorted(known)
    close = difflib.get_close_matches(word[:100], choices, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(choices)}"


def _check_version(typed: Typed | None) -> None:
    version = typed.value.get("version") if typed and isinstance(typed.value, dict) else None
    if version and version.value not in (None, str(FORMAT_VERSION)):
        raise SetupError(f"{version.origin}: this release reads `version: {FORMAT_VERSION}`; upgrade hermes-exporter")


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
    if issubclass(section, WithSourceSettings):
        found["of_sources"] = by_class(found)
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
        if name not in names:
            raise SetupError(f"{entry.origin}: unknown key `{prefix}{clean(key)}`; {_advice(name, names)}")
        given[name] = entry
    return given


def _advice(name: str, names: list[str]) -> str:
    elsewhere = [key for key, _ in every_setting() if f".{name}." in f".{key}."]
    if elsewhere and not difflib.get_close_matches(name[:100], names, cutoff=0.8):
        place = f".{elsewhere[0]}.".partition(f".{name}.")[0]
        return f"check the indentation: did you mean `{f'{place}.{name}'.lstrip('.')}`?"
    return nearest(name, names)


def _value(key: str, described: About, typed: Typed) -> object:
    if described.parse is None:
        return (
            _named(key, described.entry, described.entry_name, typed)
            if described.entry_name
            else _entries(key, described, typed)
        )
    try:
        value = values.in_unit_of(key, described.parse)(typed.plain())
    except ValueError as error:
        hidden = described.secret or "url" in key  # any URL may hold a password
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


def _check_names(settings: Settings) -> None:
    exporter = settings.exporter
    sources = [source.name for source in _SOURCES]
    for key, what, names, known in (
        ("exporter.disabled", "source", exporter.disabled, sources),
        ("exporter.required", "source", exporter.required, sources),
        ("exporter.severity", "issue kind", [name.partition(":")[0] for name in exporter.severity], list(KINDS)),
        *(
            (f"bridge.actions.{name}.for", "issue kind", action.for_, [*KINDS, "source_unknown"])
            for name, action in settings.bridge.actions.items()
        ),
    ):
        for name in names:
            if name not in known:
                raise SetupError(f"`{key}` names the unknown {what} `{clean(name)}`; {nearest(name, known)}")


def _check_combinations(settings: Settings) -> None:
    exporter, bridge = settings.exporter, settings.bridge
    if both := set(exporter.disabled) & set(exporter.required):
        raise SetupError(f"`{both.pop()}` is in both `exporter.disabled` and `exporter.required`; keep it in one")
    refuse_both("bridge.exporters", "prometheus.url", bridge.exporters and bridge.prometheus.url)
    refuse_both("bridge.prometheus.token_file", "username", bridge.prometheus.token_file and bridge.prometheus.username)
    if bool(bridge.prometheus.username) != bool(bridge.prometheus.password_file):
        raise SetupError("`bridge.prometheus.username` and `password_file` go together; set both or neither")
    if exporter.profiles == ():
        raise SetupError("`exporter.profiles` is an empty list; name a profile, or remove the key to watch all")
