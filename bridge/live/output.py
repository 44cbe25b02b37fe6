"""`--output FILE`: the live status as one JSON file, for scripts."""

import json
import logging
from pathlib import Path

from bridge.live.formats import as_data
from exporter.base.errors import SetupError
from exporter.base.store import write_atomically
from exporter.model.status import Status

log = logging.getLogger(__name__)

_REFRESH_EVERY = 5.0


class OutputFile:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().resolve()
        if self._path.exists() and not self._path.is_file():
            raise SetupError(f"{path} is not a regular file; give --output one that can be replaced")
        self._content: object = None
        self._written_at = 0.0
        self._failing = False

    def write(self, status: Status) -> None:
        """Only the first write raises: a disk that fills later stops the saving, not the watching."""
        data = as_data(status)
        content = data | {"updated_at": None}
        if content == self._content and abs(status.updated_at - self._written_at) < _REFRESH_EVERY:
            return
        try:
            write_atomically(self._path, json.dumps(data).encode() + b"\n")
        except OSError as error:
            problem = f"cannot write {self._path} ({error.strerror})"
            if self._content is None:
                raise SetupError(f"{problem}; name a file in a writable folder") from None
            if not self._failing:
                log.warning("%s; trying on", problem)
            self._failing = True
        else:
            self._content, self._written_at, self._failing = content, status.updated_at, False
