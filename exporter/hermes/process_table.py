"""What can be asked of a process table, and the answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from exporter.hermes.memory_room import Room

_EPOCH_TICKS = 10**11  # no machine has been up for so long, so from here on a start is in centiseconds since 1970


def is_same_start(first: int | None, later: int | None) -> bool:
    """Whether two readings of a start are one process's. Where either is not known, the pid alone decides.

    On macOS psutil adds to a start however far the boot time has moved, by sleep or a clock step, since psutil was
    loaded. So what Hermes records can be late by any amount, but never early; and whoever gets the pid next is younger.
    """
    if first is None or later is None:
        return True
    return later == first if first < _EPOCH_TICKS else later >= first - 200


@dataclass(frozen=True)
class Process:
    pid: int
    start_ticks: int
    """What Hermes records as `start_time`: clock ticks since boot, or centiseconds where there is no /proc."""
    started_at: float
    early_by: float = field(default=0, compare=False)
    """Linux gives its boot time in whole seconds. The rest varies a little between readings, so it is kept apart."""

    def is_from(self, start_ticks: int | None) -> bool:
        """Whether this is the recorded process and not a later one with its pid."""
        return is_same_start(self.start_ticks, start_ticks)


class Descendant(NamedTuple):
    started_at: float
    resident_bytes: int


@dataclass(frozen=True)
class Usage:
    resident_bytes: int | None = None
    cpu_seconds: float | None = None
    descriptors: int | None = None
    descriptor_limit: int | None = None


@dataclass(frozen=True)
class Trace:
    """What a process left in its files that tells where it ran."""

    pid: int
    start_ticks: int | None
    program: str | None
    booted_at: float | None
    home: Path


class ProcessTable:
    """A table that shows nothing, as from another container. Each answer is `None` when it cannot be known."""

    def find(self, pid: int) -> Process | None:
        """The live process; a zombie is not one."""
        return None

    def find_contained(self, pid: int, start_ticks: int) -> Process | None:
        """The process that has this pid inside a container of this machine."""
        return None

    def would_show(self, trace: Trace) -> bool:
        """Whether that process would be in this table if it lived, so that its absence proves its death."""
        return False

    def usage(self, pid: int) -> Usage:
        return Usage()

    def arguments(self, pid: int) -> list[str] | None:
        return None

    def environment(self, pid: int) -> Mapping[str, str] | None:
        return None

    def directory(self, pid: int) -> Path | None:
        return None

    def open_files(self, pid: int) -> list[str] | None:
        """Targets of its descriptors; an unlinked file ends in ` (deleted)`. `Unknown` if they are closed to us."""
        return None

    def descendants(self, pid: int) -> list[Descendant] | None:
        """This walks the whole table, so ask rarely."""
        return None

    def machine_memory(self) -> Room | None:
        return None

    def cgroup_memory(self, pid: int) -> Room | None:
        return None

    def hostname(self) -> str | None:
        return None
