"""The status folder: this process's file, and clearing away those of others without losing their totals.

The exporter only reads, so the clearing falls to whichever Hermes process runs next.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import engine, record
from .record import KEPT, ProcessFile, RetiredFile, Series, Totals

_MOST_DEAD_FILES = 8
_SWEEP_EVERY = 60.0
_BAD_CONTENT = (ValueError, TypeError, LookupError, RecursionError)


class StatusFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._prefix = f"{record.PROCESS_PREFIX}{zlib.crc32(engine.pid_space().encode()):08x}-"
        self._name = ""
        self._totals: tuple[Series, ...] = ()
        self._written_at = self._swept_at = 0.0

    def write(self, file: ProcessFile) -> None:
        """`file.totals` holds only what came since the last write that succeeded."""
        # A file left alone for long may be cleared away at any moment, so it is never written again.
        if abs(file.written_at - self._written_at) > KEPT / 2:
            self._name, self._totals = f"{self._prefix}{os.getpid()}-{os.urandom(4).hex()}.json", ()
        totals = Totals()
        totals.add((*self._totals, *file.totals))
        self._path.mkdir(mode=0o700, exist_ok=True)  # no parents: a plugin that was removed stays removed
        _write(self._path / self._name, replace(file, totals=totals.series))
        self._totals, self._written_at = totals.series, file.written_at

    def sweep_if_due(self, now: float) -> None:
        if abs(now - self._swept_at) < _SWEEP_EVERY:
            return
        self._swept_at = now
        if not self._due(now):
            return
        lock = self._path / "sweeping"
        with contextlib.suppress(OSError):
            if abs(now - lock.stat().st_mtime) > KEPT:
                lock.rmdir()  # left by a process that was killed
                return
        lock.mkdir()
        try:
            self._retire(self._due(now))
        finally:
            lock.rmdir()

    def _due(self, now: float) -> list[Path]:
        newest_first = sorted(self._files(), reverse=True)
        dead = [path for _, path in newest_first if self._is_dead(path.name)][_MOST_DEAD_FILES:]
        return [path for written_at, path in newest_first if now - written_at > KEPT or path in dead]

    def _files(self) -> Iterator[tuple[float, Path]]:
        for path in self._path.glob(f"{record.PROCESS_PREFIX}*"):
            with contextlib.suppress(OSError):
                yield path.stat().st_mtime, path

    def _is_dead(self, name: str) -> bool:
        if os.name != "posix" or not name.startswith(self._prefix):
            return False  # on Windows, signal 0 is no question
        try:
            os.kill(int(name.removeprefix(self._prefix).partition("-")[0]), 0)
        except (OSError, ValueError, OverflowError) as error:
            return isinstance(error, ProcessLookupError)
        return False

    def _retire(self, paths: list[Path]) -> None:
        target, totals = self._path / record.RETIRED_FILE, Totals()
        absorbed: list[str] = []
        with contextlib.suppress(FileNotFoundError, *_BAD_CONTENT):
            retired = json.loads(target.read_bytes())
            if retired["version"] > record.VERSION:
                return
            totals.add(_series(retired))
            absorbed = [name for name in retired["absorbed"] if (self._path / name).exists()]
        counted = []
        for path in paths:
            with contextlib.suppress(*_BAD_CONTENT):
                if path.suffix == ".json" and path.name not in absorbed:
                    content = json.loads(path.read_bytes())
                    if content["version"] > record.VERSION:
                        continue
                    totals.add(_series(content))
                    absorbed.append(path.name)
            counted.append(path)
        _write(target, RetiredFile(record.VERSION, tuple(absorbed), totals.series), durable=True)
        for path in counted:
            path.unlink(missing_ok=True)


def _series(content: Any) -> list[Series]:
    found = [
        Series(each["kind"], tuple(map(str, each["labels"])), tuple(map(int, each["counts"])), float(each["seconds"]))
        for each in content["totals"]
    ]
    return [series for series in found if series.is_sound]


def _write(path: Path, content: object, *, durable: bool = False) -> None:
    temporary = path.with_suffix(".tmp")
    try:
        with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(json.dumps(content, default=vars, separators=(",", ":")).encode())
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise
