"""What a release stored, every later one opens whole. Never edit a sample in tests/formats: add the next version's."""

import importlib
import json
import pkgutil
from pathlib import Path

import msgspec
import pytest

import bridge
import exporter
from bridge.channels.discord.settings import DiscordSettings
from bridge.settings import load_settings
from exporter.base.store import Format, Stored
from exporter.sdk.background import Slow
from exporter.sources.limits.settings import LimitsSettings

SAMPLES = Path(__file__).parent / "formats"


def declared_formats():
    for package in (exporter, bridge):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                for value in vars(importlib.import_module(module.name)).values():
                    if isinstance(value, Format | Slow):
                        yield value.format if isinstance(value, Slow) else value


FORMATS = {each.name: each for each in declared_formats()}


def holds(whole, part):
    """A later release may add fields, and may leave out one that has its empty default."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) if key in whole else not value for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and (
            all(map(holds, whole, part)) or sorted(map(str, whole)) == sorted(map(str, part))
        )
    return whole == part


def test_every_format_has_a_sample_of_its_present_version():
    assert [name for name, each in FORMATS.items() if not (SAMPLES / f"{name}.v{each.version}.json").exists()] == []


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.name)
def test_a_stored_sample_opens_whole(sample):
    stored_format, envelope = FORMATS[sample.name.partition(".v")[0]], json.loads(sample.read_text("utf-8"))
    stored, written = Stored(sample, stored_format, writable=False), envelope["data"]
    for migrate in stored_format.migrations[envelope["version"] - 1 :]:
        written = migrate(written)
    assert stored.problem is None and written
    assert holds(json.loads(msgspec.json.encode(stored.value)), written)


def test_a_settings_file_with_every_key_of_version_1_opens():
    settings = load_settings(SAMPLES / "settings.v1.yaml", {}, {})
    assert (
        settings.exporter.of(LimitsSettings).sources[0].timeout,
        settings.bridge.of(DiscordSettings).card.colours,
    ) == (
        30,
        {"done": 0x2ECC71},
    )
