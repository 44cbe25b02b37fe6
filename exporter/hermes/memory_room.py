"""How much memory is left, on the machine and in a process's cgroup. Cache counts as available."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_NO_LIMIT = 2**60  # cgroup v1 writes "none" as a huge number


class Room(NamedTuple):
    total: int
    available: int

    @property
    def share(self) -> float:
        return self.available / self.total


class _Names(NamedTuple):
    mount: str
    limit: str
    usage: str
    cache: tuple[str, ...]


_V1 = _Names("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file"))
_V2 = _Names("", "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable"))


def cgroup_room(membership: str, mounts: Path) -> Room | None:
    """The tightest limit on a process, from its `/proc/PID/cgroup`. `None` if it has none that can be read."""
    return min(_rooms(membership, mounts), key=lambda room: room.share, default=None)


def _rooms(membership: str, mounts: Path) -> Iterator[Room]:
    for line in membership.splitlines():
        _, controllers, place = line.split(":", 2)
        names = _V1 if "memory" in controllers.split(",") else None if controllers else _V2
        group = PurePosixPath(place.lstrip("/"))
        if names is None or ".." in group.parts:  # outside our own container's tree
            continue
        for folder in (mounts / names.mount / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no such group here, or v2's "max"
                if 0 < (limit := int((folder / names.limit).read_text())) < _NO_LIMIT:
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    cache = sum(int(counts.get(name, 0)) for name in names.cache)
                    yield Room(limit, max(0, limit - int((folder / names.usage).read_text()) + cache))
