"""The plugin's status files: one for each Hermes process, and one for the totals of those that are gone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import MAX_TEXT_BYTES, list_folder
from exporter.hermes.config import read_config
from exporter.hermes.fields import to_time
from exporter.hermes.files import Files
from exporter.hermes.home import Profile
from exporter.model.status import Outcome
from exporter.plugin import record
from exporter.plugin.record import ProcessFile, RetiredFile
from exporter.sdk.source import Context

T = TypeVar("T")

_NAME = "a plugin file"
_DAMAGED = f"{_NAME} is damaged"
_USUAL_POLL = 45.0
_OUTCOMES = (None, *Outcome)


class _Versioned(msgspec.Struct):
    version: int


@dataclass(frozen=True)
class Written:
    """Equal to an earlier one if the process has only said again that it lives and polls."""

    file: ProcessFile = field(compare=False)
    news: ProcessFile


def plugin_folder(profile: Path) -> Path:
    return profile / "plugins" / record.NAME


def status_folder(profile: Path) -> Path:
    return plugin_folder(profile) / record.STATUS_FOLDER


def is_enabled(profile: Profile) -> bool:
    try:
        config = read_config(Files(), profile.path)
        lists = [config.get(f"plugins.{key}") for key in ("enabled", "disabled")]
    except (Unknown, Unsupported):
        return False
    enabled, disabled = (isinstance(names, list) and record.NAME in names for names in lists)
    return enabled and not disabled


def read_processes(files: Files, folder: Path) -> dict[Path, Written | str]:
    """Each file, or why it cannot be read."""
    found: dict[Path, Written | str] = {}
    for path in list_folder(folder):
        if path.name.startswith(record.PROCESS_PREFIX) and path.suffix == ".json":
            try:
                if written := read_process(files, path):
                    found[path] = written
            except Unknown as error:
                found[path] = str(error)
    return found


def read_process(files: Files, path: Path) -> Written | None:
    return files.parse(path, _parse_written, MAX_TEXT_BYTES, _NAME)


def read_retired(context: Context) -> RetiredFile | None:
    return context.files.parse(status_folder(context.path) / record.RETIRED_FILE, parse_retired, MAX_TEXT_BYTES, _NAME)


def _parse_written(data: bytes) -> Written:
    file = parse_process(data)
    telegram = file.telegram
    if telegram and telegram.progress_at and file.written_at - telegram.progress_at <= _USUAL_POLL:
        telegram = replace(telegram, progress_at=0)
    return Written(file, replace(file, written_at=0, telegram=telegram))


def parse_process(data: bytes) -> ProcessFile:
    file = _decode(data, ProcessFile)
    times: list[float | None] = [file.written_at, file.last_error.at if file.last_error else None]
    counts: list[float | None] = [file.writer.pid, file.writer.start_ticks]
    for turn in file.turns:
        times += turn.started_at, turn.progress_at, turn.waiting_since, turn.ended_at
        counts += turn.step, turn.tool_calls, turn.context_tokens, turn.context_limit
        _require(turn.outcome in _OUTCOMES and (turn.outcome is None) == (turn.ended_at is None))
        _require((turn.waiting_for is None) == (turn.waiting_since is None))
    if adapter := file.telegram:
        times += adapter.shut_since, adapter.polling_since, adapter.progress_at, adapter.update_at
        counts += adapter.generation, adapter.conflicts, adapter.network_errors
    _require(all(time is None or to_time(time) for time in times) and _are_counts(counts))
    _require(all(series.is_sound for series in file.totals))
    return file


def parse_retired(data: bytes) -> RetiredFile:
    file = _decode(data, RetiredFile)
    _require(all(series.is_sound for series in file.totals))
    return file


def _decode(data: bytes, kind: type[T]) -> T:
    try:
        if msgspec.json.decode(data, type=_Versioned).version > record.VERSION:
            raise Unknown("the plugin is newer than the exporter")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        raise Unknown(_DAMAGED) from None


def _are_counts(numbers: Iterable[float | None]) -> bool:
    return all(number is None or 0 <= number <= record.LARGEST for number in numbers)


def _require(condition: bool) -> None:
    if not condition:
        raise Unknown(_DAMAGED)
