"""What was appended to a log since the last look, whether it was rotated by renaming or by copy and truncate."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from exporter.base.files import MB, open_regular, stat_file
from exporter.hermes.logformat import whole_records

_ROTATED = 2
_MOST_BYTES_AT_ONCE = 8 * MB
_CHUNK = 256 * 1024
_FINGERPRINT = 256


@dataclass(frozen=True)
class _Position:
    """Known by content: inodes are reused, a copy has another, and a truncated file grows back."""

    offset: int
    head: bytes
    """It holds the first record's time, which tells apart two logs of the same lines."""
    before: bytes

    def is_in(self, file: BinaryIO, *, rotated: bool) -> bool:
        if not self.head or _bytes_at(file, 0, len(self.head)) != self.head:
            return False
        before = _bytes_at(file, self.offset - len(self.before), len(self.before))
        # A copy lacks what was written between the copying and the truncating.
        return before == self.before or (rotated and len(before) < len(self.before))


class LogFile:
    def __init__(self, path: Path) -> None:
        self._paths = [path, *(path.with_name(f"{path.name}.{number}") for number in range(1, _ROTATED + 1))]
        self._position = _Position(0, b"", b"")
        self._finished: set[tuple[int, int, int]] = set()
        self.exists = False

    def appended(self, first: Callable[[bytes, float], None]) -> Iterator[bytes]:
        """Chunks of whole records, oldest first. Before them, `first` gets the log's end and when it was written."""
        with ExitStack() as files:
            unread = self._unread(files)
            if newest := next((file for file, start in unread if start < _size(file)), None):
                status = os.fstat(newest.fileno())
                start = max(0, status.st_size - _CHUNK // 8)
                first(_bytes_at(newest, start, status.st_size - start), status.st_mtime)
            for file, start in reversed(unread):
                yield from self._read(file, start)
            if newest:
                self._finished = set(map(_version, filter(None, map(stat_file, self._paths[1:]))))

    def _unread(self, files: ExitStack) -> list[tuple[BinaryIO, int]]:
        """Each file with the offset to read from; newest first, back to where we stopped."""
        unread = []
        budget = _MOST_BYTES_AT_ONCE
        self.exists = False
        for path in self._paths:
            if (file := open_regular(path)) is None:
                continue
            self.exists = True
            status = os.fstat(files.enter_context(file).fileno())
            resumed = self._position.is_in(file, rotated=path != self._paths[0])
            if not resumed and _version(status) in self._finished:
                break  # the file that we stopped in was empty, truncated or deleted
            start = max(self._position.offset if resumed else 0, status.st_size - budget)
            unread.append((file, start))
            budget -= status.st_size - start
            if resumed or budget <= 0:
                break
        return unread

    def _read(self, file: BinaryIO, offset: int) -> Iterator[bytes]:
        size = _size(file)
        while offset < size:
            chunk = _bytes_at(file, offset, min(_CHUNK, size - offset))
            end = whole_records(chunk) if len(chunk) == _CHUNK else chunk.rfind(b"\n") + 1
            if end == 0:
                break  # a line that is still being written
            offset += end
            length = min(offset, _FINGERPRINT)
            self._position = _Position(offset, _bytes_at(file, 0, length), _bytes_at(file, offset - length, length))
            yield chunk[:end]


def _bytes_at(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
