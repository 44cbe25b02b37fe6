"""A config's keys as salted hashes, and how today's config differs from them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import msgspec

from exporter.base.clean import clean
from exporter.base.store import Format
from exporter.hermes.config import WRITTEN_BY_HERMES, digest
from exporter.settings import values as v
from exporter.settings.fields import optional, refuse_both, setting, source_settings

_LONGEST_NAME = 200

Tree = Mapping[object, object]


@source_settings("drift")
class DriftSettings:
    report_file: Path | None = optional(v.path, "JSON report that your own drift check writes.")
    command: tuple[str, ...] | None = optional(v.command, "Your own drift check, as a list of arguments.", secret=True)
    pass_env: tuple[str, ...] = setting("", v.list_of(v.variable), "Further variables that the command inherits.")
    every: float = setting("15m", v.duration(1), "How often the command runs.")
    ignore: tuple[str, ...] = setting("", v.list_of(v.text), "Config keys that do not count; `*` matches anything.")

    def __post_init__(self) -> None:
        refuse_both("exporter.drift.command", "report_file", self.command and self.report_file)


class Key(msgspec.Struct, frozen=True, array_like=True):
    name: str
    """Kept so that `ignore` can match a key that is gone; cleaned, since a key can be a chat id."""
    value: str


class Baseline(msgspec.Struct, frozen=True):
    accepted_at: float
    salt: str
    keys: dict[str, Key]
    """By the hash of the key's whole path."""


class Baselines(msgspec.Struct):
    by_profile: dict[str, Baseline] = {}


BASELINE_FORMAT = Format("drift-baseline", 1, Baselines)


class Difference(NamedTuple):
    changed: tuple[str, ...]
    """The names of the keys that were added, removed or changed."""
    total: int


def baseline_path(state_dir: Path) -> Path:
    return state_dir / BASELINE_FORMAT.file_name()


def take_baseline(config: Tree, now: float) -> Baseline:
    salt = os.urandom(16).hex()
    return Baseline(now, salt, _hashed(config, salt))


def compare(baseline: Baseline, config: Tree, ignore: Sequence[str]) -> Difference:
    current = _hashed(config, baseline.salt)
    patterns = [pattern.lower() + tail for pattern in (*WRITTEN_BY_HERMES, *ignore) for tail in ("", ".*")]
    names = {digest(baseline.salt, path): _name(path) for path, _ in _leaves(config)}
    counted = {
        path: key.name
        for path, key in (baseline.keys | current).items()
        if not any(fnmatchcase(names.get(path, key.name).lower(), pattern) for pattern in patterns)
    }
    before, after = ({path: key.value for path, key in keys.items()} for keys in (baseline.keys, current))
    changed = (name for path, name in counted.items() if before.get(path) != after.get(path))
    return Difference(tuple(sorted(changed)), len(counted))


def _hashed(config: Tree, salt: str) -> dict[str, Key]:
    return {
        digest(salt, path): Key(clean(_name(path), _LONGEST_NAME), digest(salt, (path, value)))
        for path, value in _leaves(config)
    }


def _leaves(tree: Tree, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """A list is one value, and an empty section is none."""
    for key, value in tree.items():
        path = (*above, str(key))
        if isinstance(value, Mapping):
            yield from _leaves(value, path)
        else:
            yield path, value


def _name(path: tuple[str, ...]) -> str:
    return ".".join(path)
