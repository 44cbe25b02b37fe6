"""Free space on the partition that holds the Hermes home."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from exporter.base.clock import MINUTE
from exporter.hermes.logpattern import FOREIGN, Phrase
from exporter.model.metrics import Measure, gauge
from exporter.sdk.background import Slow
from exporter.sdk.source import Context, Finding, Source, Symptoms
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.disk.issues import DISK_LOW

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


@source_settings("disk")
class DiskSettings:
    low_percent: float = setting("10", v.number(0, 100), "Warn under this percentage of free space; 0 turns it off.")
    low_gb: float = setting("2", v.number(), "Warn under this many GB of free space; 0 turns it off.")


GB = 10**9
_CRITICAL_BYTES = 200 * 10**6
_MEASURE_EVERY = 15 * MINUTE

MEASURE = Slow("disk-largest", Largest, 20.0)

FREE = gauge("disk_free_bytes", "Bytes that the user may still write on the home's partition.")
SIZE = gauge("disk_size_bytes", "Size of the home's partition.")
LARGEST = gauge("disk_largest_bytes", "The largest folder or log of the home, while space is low.", "path", detail=True)


def read(context: Context) -> Iterator[Finding]:
    size, _, free = context.disk_usage(context.path)
    yield FREE(free)
    yield SIZE(size)
    floors = context.settings.of(DiskSettings)
    if free < max(floors.low_gb * GB, size * floors.low_percent / 100):
        yield DISK_LOW(critical=free < _CRITICAL_BYTES)
        answer = context.slow(MEASURE, lambda: find_largest(context.path), every=_MEASURE_EVERY)
        if answer.value and context.now - (answer.answered_at or 0) < 2 * _MEASURE_EVERY:
            yield LARGEST(answer.value.size, path=answer.value.path)


SOURCE = Source(
    "disk",
    read,
    title="Disk",
    rank=140,
    root_wide=True,
    measures=(Measure("free_disk", FREE),),
    symptoms={
        (DISK_LOW,): Symptoms(
            exceptions=r"OSError|sqlite3\.OperationalError",
            texts=(Phrase("No space left on device", FOREIGN), Phrase("disk is full", FOREIGN)),
        )
    },
)
