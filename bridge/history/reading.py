"""Opening the history to read it, beside a bridge that may be writing."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bridge.history import database
from bridge.history.store import HistoryStore
from bridge.host.state import bridge_folder
from bridge.settings import Settings
from exporter.base.errors import SetupError
from exporter.base.store import Problem


class NoHistory(SetupError):
    def __init__(self, why: str, path: Path | None = None) -> None:
        super().__init__(f"{path} {why}" if path else why)
        self.in_brief = f"{path.name} {why}" if path else why
        """With no path, for a chat."""


def history_file(settings: Settings) -> Path:
    if not settings.bridge.history.enabled:
        raise NoHistory("history is switched off; set `bridge.history.enabled` to true")
    return bridge_folder(settings) / database.FILE


@contextlib.contextmanager
def read_store(path: Path, instance: str = "") -> Iterator[HistoryStore]:
    try:
        with contextlib.closing(database.open_to_read(path)) as connection:
            yield HistoryStore(connection, instance)
    except (sqlite3.Error, PermissionError, msgspec.DecodeError, database.Unusable) as error:
        raise NoHistory(database.ADVICE[database.problem_of(error, Problem.UNREADABLE)], path) from None
