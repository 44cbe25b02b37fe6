"""Backups as files: in the operator's folder, and where Hermes puts its own."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple

from exporter.base.clock import HOUR
from exporter.base.errors import Unknown
from exporter.base.files import stat_regular, unreadable
from exporter.base.inputs import depend_on_file
from exporter.hermes.fields import Fields, to_time
from exporter.sdk.source import Context

_ARCHIVE = re.compile(r"[^.].*\.(zip|tar|t?gz|t?bz2?|t?xz|t?zst|lz4|7z|rar|age|gpg|enc|bak|db|sqlite3?)", re.IGNORECASE)
_OWN_ARCHIVE = re.compile(r"(?:hermes-backup|pre-update|pre-migration)-(\d{4}-\d\d-\d\d)-(\d{6})\.zip")
_SNAPSHOT = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d{6})(?:-.*)?(?<!\.partial)")
_WIDEST_ZONE = 14 * HOUR


class Archive(NamedTuple):
    made_at: float
    size: float | None


def archives_in(folder: Path) -> list[Archive]:
    """Empty, hidden and unfinished files are no backups."""
    names = _names(folder, "the directory")
    if names is None:
        raise Unknown("the directory does not exist")
    found = []
    for name in filter(_ARCHIVE.fullmatch, names):
        if status := _filled_file(folder / name):
            # Copying makes an old archive look new, but Hermes' names still tell.
            named = _time_in_name(name, UTC)
            copied = named is not None and named < status.st_mtime - _WIDEST_ZONE
            found.append(Archive(named if named and copied else status.st_mtime, status.st_size))
    return found


def own_backups(context: Context) -> Iterator[tuple[str, Archive]]:
    """The newest of each kind that Hermes made."""
    if snapshot := _newest_snapshot(context):
        yield "snapshot", snapshot
    if archive := _newest_own_archive(context.path / "backups", context.settings.log_timezone):
        yield "pre_update", archive
    if context.path.name == ".hermes":  # `hermes backup` writes beside it, in the user's folder
        with suppress(Unknown):
            if archive := _newest_own_archive(context.path.parent, context.settings.log_timezone):
                yield "full", archive


def _newest_own_archive(folder: Path, zone: tzinfo | None) -> Archive | None:
    dated = ((_time_in_name(name, zone), name) for name in _names(folder, folder.name) or ())
    for made_at, name in sorted(((time, name) for time, name in dated if time), reverse=True):
        if status := _filled_file(folder / name):
            return Archive(made_at, status.st_size)
    return None


def _newest_snapshot(context: Context) -> Archive | None:
    folder = context.path / "state-snapshots"
    for name in sorted(_names(folder, folder.name) or (), reverse=True):
        stamp = _SNAPSHOT.fullmatch(name)
        made_at = stamp and to_time("{}-{}-{}T{}".format(*stamp.groups()), UTC)
        with suppress(Unknown):  # one that cannot be read is no backup to rely on
            manifest = context.files.parse(folder / name / "manifest.json", _parse_manifest) if made_at else None
            if made_at and manifest and manifest.complete:
                return Archive(made_at, manifest.size)
    return None


class _Manifest(NamedTuple):
    complete: bool
    size: float | None


def _parse_manifest(data: bytes) -> _Manifest:
    manifest = Fields.from_json(data, "manifest.json")
    return _Manifest(not manifest.items("failed_dbs"), manifest.number("total_size"))


def _time_in_name(name: str, zone: tzinfo | None) -> float | None:
    match = _OWN_ARCHIVE.fullmatch(name)
    return to_time(f"{match[1]}T{match[2]}", zone) if match else None


def _names(folder: Path, shown: str) -> list[str] | None:
    depend_on_file(folder)
    try:
        return os.listdir(folder)  # noqa: PTH208 - making a Path of each would cost more than the rest
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unreadable(shown, error) from None


def _filled_file(path: Path) -> os.stat_result | None:
    status = stat_regular(path, "an archive")
    return status if status and status.st_size else None
