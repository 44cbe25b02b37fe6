"""Flags over the environment over the file, checked and parsed into `Settings`."""

import json
import os
import re
import sys
import zoneinfo
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from exporter.base.clean import clean
from exporter.base.errors import SetupError
from exporter.model.issues import KINDS, NOT_CHECKED
from exporter.settings.fields import refuse_both
from exporter.settings.parsing import nearest, parse_section
from exporter.settings.schema import FORMAT_VERSION, Settings
from exporter.settings.typed import Typed, from_environment, from_file, from_text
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
    settings: Settings = parse_section(Settings, "", typed or Typed(None, ""), overrides)
    _check_names(settings)
    _check_combinations(settings)
    return settings


def _check_version(typed: Typed | None) -> None:
    version = typed.value.get("version") if typed and isinstance(typed.value, dict) else None
    if version and version.value not in (None, str(FORMAT_VERSION)):
        raise SetupError(f"{version.origin}: this release reads `version: {FORMAT_VERSION}`; upgrade hermes-exporter")


def _check_names(settings: Settings) -> None:
    exporter = settings.exporter
    sources = [source.name for source in _SOURCES]
    judged = [kind for kind in KINDS if kind != NOT_CHECKED.name]
    for key, what, names, known in (
        ("exporter.disabled", "source", exporter.disabled, sources),
        ("exporter.required", "source", exporter.required, sources),
        ("exporter.severity", "issue kind", [name.partition(":")[0] for name in exporter.severity], judged),
        *(
            (f"bridge.actions.{name}.for", "issue kind", action.for_, list(KINDS))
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
