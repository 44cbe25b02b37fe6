"""Mutes. `mute` alone writes their file, so it works beside a running bridge."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from filelock import FileLock

from bridge.model.snapshot import OpenIssue
from exporter.base.errors import SetupError
from exporter.base.store import Format, Stored


class Mute(msgspec.Struct, frozen=True):
    kind: str
    subject: str
    until: float

    @property
    def target(self) -> str:
        return f"{self.kind}:{self.subject}" if self.subject else self.kind

    def covers(self, issue: OpenIssue) -> bool:
        # People type what the alert shows: a job's name, a profile or an installation.
        subjects = ("", issue.subject, issue.name, issue.profile, issue.instance)
        return self.kind == issue.kind and self.subject in subjects


class Mutes(msgspec.Struct, frozen=True):
    mutes: tuple[Mute, ...] = ()

    def at(self, now: float) -> "Mutes":
        return Mutes(tuple(mute for mute in self.mutes if mute.until > now))

    def covers(self, issue: OpenIssue) -> bool:
        return any(mute.covers(issue) for mute in self.mutes)


MUTES_FORMAT = Format("mutes", 1, Mutes)


class MuteReader:
    """Reads the file again whenever it has changed. One that cannot be read mutes nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / MUTES_FORMAT.file_name() if folder else None
        self._stamp: object = None
        self._mutes = Mutes()

    def at(self, now: float) -> Mutes:
        stamp = None
        with contextlib.suppress(OSError):
            if self._path:
                status = self._path.stat()
                stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._stamp:
            self._stamp, self._mutes = stamp, Stored(self._path, MUTES_FORMAT, writable=False).value
        return self._mutes.at(now)


@contextlib.contextmanager
def editing(folder: Path) -> Iterator[Stored[Mutes]]:
    advice = "run this as the bridge's user, and check that the disk has room"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "mutes.lock", mode=0o600, timeout=10):
            stored = Stored(folder / MUTES_FORMAT.file_name(), MUTES_FORMAT, writable=True)
            yield stored
            if not stored.save():
                raise SetupError(f"{stored.path} could not be changed; {advice}")
    except OSError as error:
        raise SetupError(f"cannot write in {folder} ({error.strerror or 'it is locked'}); {advice}") from None
