"""How long another process holds SQLite's read lock, seen without taking any lock."""

import fcntl
import os
import struct
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from benchmarks.measure import Command

_SHARED_BYTES = (0x40000002, 510)  # where SQLite's readers lock a file
_LOST_SIGHT_AFTER = 0.001
_COULD_WRITE = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, *_SHARED_BYTES, 0)


def longest_read_lock(database: Path, command: Command, env: Mapping[str, str]) -> float:
    """Two locks with a gap of a microsecond or two look like one."""
    longest, held_since, looked_at = 0.0, None, 0.0
    with database.open("rb") as file, subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for _ in range(1000):
                held = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_GETLK, _COULD_WRITE))[0] != fcntl.F_UNLCK
                now = time.perf_counter()
                if now - looked_at > _LOST_SIGHT_AFTER:
                    held_since = None  # we were off the CPU, and many locks may have come and gone
                looked_at = now
                longest = max(longest, now - (held_since or now))
                held_since = (held_since or now) if held else None
    if process.returncode or not longest:
        raise RuntimeError("the command failed, or was never seen to hold a lock")
    return longest
