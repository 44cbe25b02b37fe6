"""What takes the most room in the home. It walks every file, so it runs in the background."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

_OTHER_FILES = "other files"


class Largest(msgspec.Struct, frozen=True):
    path: str
    size: int


def find_largest(home: Path) -> Largest:
    sizes: Counter[str] = Counter({_OTHER_FILES: 0})
    for parts, size in _files(home):
        sizes[_owner(parts)] += size
    return Largest(*sizes.most_common(1)[0])


def _owner(parts: tuple[str, ...]) -> str:
    """A log, a database or a top folder of a profile. Any other file's name may be the owner's private business."""
    match parts:
        case ("profiles", profile, _, *_):
            return f"profiles/{profile}/{_owner(parts[2:])}"
        case ("logs", name) if ".log" in name:
            return f"logs/{name}"
        case ("cron", "output", *_):
            return "cron/output"
        case (name,):
            return name if name.endswith((".log", ".db", ".db-wal")) else _OTHER_FILES
    return parts[0]


def _files(home: Path) -> Iterator[tuple[tuple[str, ...], int]]:
    """On the home's partition only, and through no link."""
    device = home.stat().st_dev
    folders: list[tuple[str, tuple[str, ...]]] = [(str(home), ())]
    while folders:
        folder, parts = folders.pop()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):  # deleted meanwhile
                    status = entry.stat(follow_symlinks=False)
                    if not entry.is_dir(follow_symlinks=False):
                        yield (*parts, entry.name), status.st_size
                    elif status.st_dev == device:
                        folders.append((entry.path, (*parts, entry.name)))
