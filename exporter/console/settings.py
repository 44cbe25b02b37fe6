"""Flags over the environment over the file, checked and parsed into a program's settings."""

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
from exporter.model.issues import KINDS
from exporter.settings.parsing import check_known, parse_settings
from exporter.settings.schema import FORMAT_VERSION, ExporterSettings, S
from exporter.settings.typed import Typed, from_environment, from_file, from_text
from exporter.sources import all_sources

all_sources()  # loading them declares their settings and issue kinds


def default_file() -> Path:
    return platformdirs.user_config_path("hermes-exporter", appauthor=False) / "config.yaml"


def load_as(schema: type[S], file: Path | None, environment: Mapping[str, str], flags: Mapping[str, Typed]) -> S:
    """`flags` are by dotted key. Only a file that was named has to exist."""
    typed = from_file(file or default_file())
    if file and typed is None:
        raise SetupError(f"the settings file {file} does not exist; create it, or leave out --config")
    settings = _settings(schema, typed, _one_feed(from_environment(schema, environment)) | _one_feed(flags))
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


def parse_as(schema: type[S], tree: Mapping[str, object]) -> S:
    """The settings that a file with this content would give, whatever this machine's file and environment say."""
    return _settings(schema, from_text(json.dumps(tree, default=str, ensure_ascii=False), "settings", None), {})


def _one_feed(layer: Mapping[str, Typed]) -> dict[str, Typed]:
    """Naming exporters beats a Prometheus named further down, and the other way round."""
    feeds = ("bridge.exporters", "bridge.prometheus.url")
    cleared = dict.fromkeys((*feeds, "bridge.local"), Typed(None, "")) if any(key in layer for key in feeds) else {}
    return {**cleared, **layer}


def _settings(schema: type[S], typed: Typed | None, overrides: Mapping[str, Typed]) -> S:
    _check_version(typed)
    settings = parse_settings(schema, typed or Typed(None, ""), overrides)
    _check(settings.exporter)
    return settings


def _check_version(typed: Typed | None) -> None:
    version = typed.value.get("version") if typed and isinstance(typed.value, dict) else None
    if version and version.value not in (None, str(FORMAT_VERSION)):
        raise SetupError(f"{version.origin}: this release reads `version: {FORMAT_VERSION}`; upgrade hermes-exporter")


def _check(exporter: ExporterSettings) -> None:
    sources = [source.name for source in all_sources()]
    check_known("exporter.disabled", "source", exporter.disabled, sources)
    check_known("exporter.required", "source", exporter.required, sources)
    check_known("exporter.severity", "issue kind", [name.partition(":")[0] for name in exporter.severity], KINDS)
    if both := set(exporter.disabled) & set(exporter.required):
        raise SetupError(f"`{both.pop()}` is in both `exporter.disabled` and `exporter.required`; keep it in one")
    if exporter.profiles == ():
        raise SetupError("`exporter.profiles` is an empty list; name a profile, or remove the key to watch all")
