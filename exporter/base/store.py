"""What we keep on disk: versioned files, written atomically."""

import contextlib
import itertools
import logging
import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import MAX_JSON_BYTES, read_bytes

log = logging.getLogger(__name__)
T = TypeVar("T")


class Problem(StrEnum):
    DAMAGED = "damaged"
    NEWER = "newer"
    UNREADABLE = "unreadable"
    UNSAVED = "unsaved"


@dataclass(frozen=True)
class Format(Generic[T]):
    """A stored format. `type()` with no arguments is its empty value; a new field needs a default."""

    name: str
    version: int
    type: Callable[[], T]
    migrations: tuple[Callable[[Any], object], ...] = ()
    """One for each earlier version, oldest first: it takes that version's plain JSON data and gives the next one's."""

    def __post_init__(self) -> None:
        if len(self.migrations) != self.version - 1:
            raise ValueError(f"{self.name} needs one migration for each version before {self.version}")

    def decode(self, data: bytes | msgspec.Raw, version: int) -> T:
        for migrate in self.migrations[max(version, 1) - 1 :]:
            data = msgspec.json.encode(migrate(msgspec.json.decode(data)))
        return msgspec.json.decode(data, type=cast(type[T], self.type))

    def file_name(self, key: str = "") -> str:
        return ".".join(filter(None, (self.name, key, "json")))


class _Envelope(msgspec.Struct):
    version: int
    data: msgspec.Raw = msgspec.Raw(b"null")


def write_atomically(path: Path, data: bytes, mode: int = 0o600, owner: os.stat_result | None = None) -> None:
    # No `Path` of the temporary name: pathlib interns each name, so ever new ones make a daemon's memory grow.
    descriptor, name = tempfile.mkstemp(".tmp", f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if owner and hasattr(os, "chown"):
            with contextlib.suppress(*(() if os.geteuid() == 0 else (PermissionError,))):  # a group that we are not in
                os.chown(name, owner.st_uid, owner.st_gid)
        os.chmod(name, mode)  # noqa: PTH101
        os.replace(name, path)  # noqa: PTH105
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name)  # noqa: PTH108


def set_aside(path: Path, *companions: str) -> None:
    """As `.damaged`, `.damaged.2` and so on, since the first may be the one worth mending. Raises `OSError`."""
    names = (f"{path}.damaged{f'.{number}' if number > 1 else ''}" for number in itertools.count(1))
    suffixes = (*companions, "")
    aside = next(name for name in names if not any(os.path.lexists(name + suffix) for suffix in suffixes))
    for suffix in suffixes:
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(aside + suffix)


class Stored(Generic[T]):
    """One file. `value` lives in memory, so that a full disk stops the saving and not the work."""

    def __init__(self, path: Path | None, stored_format: Format[T], *, writable: bool) -> None:
        self.path = path
        self.problem: Problem | None = None
        self._format = stored_format
        self._writable = writable
        self._saving = threading.Lock()
        self.value: T = self._load(path) if path else stored_format.type()
        self._saved: int | None = hash(self._encode())
        """Not the bytes themselves, which can run to megabytes."""
        self._unsaved: bytes | None = None

    def save(self) -> bool:
        """Write `value` if it changed. True when the disk holds it."""
        with self._saving:
            return self._write(self._encode())

    def retry(self, *, deleted: bool = False) -> None:
        """Try again what could not be saved, or, if the folder was `deleted`, what had been."""
        with self._saving:
            if deleted and self._writable:
                self._saved, self._unsaved = None, self._encode()
            if self._unsaved is not None:
                self._write(self._unsaved)

    def _write(self, data: bytes) -> bool:
        if hash(data) != self._saved:
            if self.path is None or not self._writable:
                return False
            try:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self.path, data)
            except OSError as error:
                self._unsaved = data
                self._report(Problem.UNSAVED, f"cannot be saved ({error.strerror}); carrying on from memory")
                return False
        self._saved, self._unsaved = hash(data), None
        if self.problem is Problem.UNSAVED:
            self.problem = None
        return True

    def _encode(self) -> bytes:
        return msgspec.json.encode({"version": self._format.version, "data": self.value})

    def _load(self, path: Path) -> T:
        with contextlib.suppress(OSError):
            for left_by_a_kill in path.parent.glob(f".{path.name}.*.tmp") if self._writable else ():
                left_by_a_kill.unlink()
        try:
            data = read_bytes(path, MAX_JSON_BYTES) if path.parent.is_dir() else None
            if data is None:
                return self._format.type()
            envelope = msgspec.json.decode(data, type=_Envelope)
            if envelope.version <= self._format.version:
                return self._format.decode(envelope.data, envelope.version)
            self._writable = False
            self._report(Problem.NEWER, "is from a newer release and is left untouched; upgrade to use it")
        except (Unknown, OSError):
            self._writable = False
            self._report(Problem.UNREADABLE, "cannot be read and is left untouched; check its owner and mode")
        except (msgspec.MsgspecError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
            if self._writable:
                try:
                    set_aside(path)
                except OSError:
                    self._writable = False
            self._report(Problem.DAMAGED, "is damaged; " + ("set aside as .damaged" if self._writable else "ignored"))
        return self._format.type()

    def _report(self, problem: Problem, what: str) -> None:
        if problem is not self.problem:
            log.warning("%s %s", self.path, what)
        self.problem = problem
