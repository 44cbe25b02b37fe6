"""The state folder, and who may write in it."""

import contextlib
import logging
import threading
import zlib
from enum import Enum, auto
from pathlib import Path
from typing import Any, Self, TypeVar

import platformdirs
from filelock import FileLock, Timeout

from exporter.base.errors import NotReady, SetupError
from exporter.base.store import Format, Problem, Stored

log = logging.getLogger(__name__)
T = TypeVar("T")

_LONGEST_ONE_SHOT = 180.0


class Role(Enum):
    DAEMON = auto()
    """Holds the folder for good, and refuses to start beside another daemon."""
    ONE_SHOT = auto()
    """Holds the folder if it is free, else works from what its holder stored."""
    DRY_RUN = auto()
    """Like a one-shot, but stores nothing."""


class AlreadyRunning(NotReady):
    pass


def choose_folder(setting: Path | None, program: str, watched: str, home: Path | None) -> Path:
    """The configured folder, else one of the user's own for each thing `watched`."""
    default = platformdirs.user_state_path("hermes-exporter", appauthor=False)
    folder = setting or default / f"{program}-{zlib.crc32(watched.encode(errors='replace')):08x}"
    if home and folder.resolve().is_relative_to(home.resolve()):
        raise SetupError(f"the state folder {folder} is inside the Hermes home; set {program}.state_dir to one outside")
    return folder


class StateFolder:
    """`path=None` keeps everything in memory. Both programs may share a folder: each holds its own locks."""

    def __init__(self, path: Path | None, program: str, role: Role) -> None:
        self.path = path
        self.program = program
        self.role = role
        self._locks: dict[Path, FileLock] = {}
        self._files: dict[str, Stored[Any]] = {}
        self._opening = threading.Lock()
        self.held = path is None or self._hold(path)
        """False when another process holds the folder: that one alone writes here and asks providers."""

    def stored(self, stored_format: Format[T], key: str = "") -> Stored[T]:
        """The file of this format (one per `key`), loaded once."""
        name = stored_format.file_name(key)
        with self._opening:
            if name not in self._files:
                writable = self.held and self.role is not Role.DRY_RUN
                self._files[name] = Stored(self.path and self.path / name, stored_format, writable=writable)
            return self._files[name]

    def problems(self) -> dict[str, Problem]:
        """What is wrong with which file, after one more try at those that could not be saved or were deleted."""
        files, deleted = dict(self._files), self._hold_again()
        for file in files.values():
            file.retry(deleted=deleted)
        return {name: file.problem for name, file in files.items() if file.problem}

    def close(self) -> None:
        while self._locks:
            self._locks.popitem()[1].release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hold_again(self) -> bool:
        """True if the folder was deleted under us. A lock on a file that is gone keeps nobody out."""
        with self._opening, contextlib.suppress(OSError):
            if all(lock.is_locked and file.exists() for file, lock in self._locks.items()):
                return False
            for file, lock in self._locks.items():
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock.release()
                lock.acquire(timeout=0)
        return True

    def _hold(self, path: Path) -> bool:
        writer = path / f"{self.program}.lock"
        try:
            if self.role is Role.DRY_RUN:
                # Only a look: holding it would make a `once` that comes meanwhile skip its tick.
                with contextlib.closing(self):
                    return not writer.exists() or self._take(writer)
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.role is Role.ONE_SHOT:
                return self._take(writer)
            # A lock of its own tells another daemon, which stays, from a one-shot, which is worth waiting for.
            if self._take(path / f"{self.program}-daemon.lock") and self._take(writer, _LONGEST_ONE_SHOT):
                return True
        except OSError as error:
            log.warning("cannot use the state folder %s (%s); carrying on without saving", path, error.strerror)
            return True
        self.close()
        raise AlreadyRunning(
            f"another hermes-{self.program} is already running with the state folder {path}; "
            f"stop it, or give this one its own {self.program}.state_dir"
        )

    def _take(self, path: Path, timeout: float = 0) -> bool:
        lock = FileLock(path, mode=0o600, thread_local=False)
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=timeout)
            self._locks[path] = lock
        return lock.is_locked
