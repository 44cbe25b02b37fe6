"""The watchdog's own exporter may store nothing, so the watchdog's ledger carries its memory from run to run."""

from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bridge.feeds.embedded import Embedded
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, Stored
from exporter.collect.local import exporter_folder, system_runner, watched_home
from exporter.probes.cron.known import KNOWN_JOBS_FORMAT
from exporter.sources.backup import BACKUP_FORMAT
from exporter.sources.drift import CHECK
from exporter.sources.gateway.platforms import OUTAGES_FORMAT
from exporter.sources.limits.local import LOCAL

T = TypeVar("T")

ExporterState = dict[str, Any]
"""Stored values as plain JSON, by format, version and key."""

# Without these an outage would begin anew at every retry, and a slow source would be asked at every run.
_NEEDED = {OUTAGES_FORMAT.name, KNOWN_JOBS_FORMAT.name, BACKUP_FORMAT.name, CHECK.name, LOCAL.name}


class _ResumedFolder(StateFolder):
    """Beside a running exporter, what that one stored is the better memory."""

    def __init__(self, path: Path, before: Mapping[str, Any]) -> None:
        super().__init__(path, "exporter", Role.DRY_RUN)
        self._before = dict(before) if self.held else {}
        self._resumed: dict[str, Stored[Any]] = {}

    def stored(self, stored_format: Format[T], key: str = "") -> Stored[T]:
        stored = super().stored(stored_format, key)
        if stored_format.name in _NEEDED:
            name = f"{stored_format.name}.v{stored_format.version}.{key}"
            self._resumed[name] = stored
            if (earlier := self._before.pop(name, None)) is not None:
                value_type: Any = stored_format.type
                with suppress(msgspec.ValidationError):
                    stored.value = msgspec.convert(earlier, value_type)
        return stored

    def exporter_state(self) -> ExporterState:
        return {name: msgspec.to_builtins(stored.value) for name, stored in dict(self._resumed).items()}


class ResumedExporter(Embedded):
    def __init__(self, settings: Settings, before: ExporterState, clock: Clock) -> None:
        home = watched_home(settings)
        self._folder = _ResumedFolder(exporter_folder(home, settings), before)
        runner = system_runner(home, settings, self._folder, clock)
        resources = ExitStack()
        resources.enter_context(closing(runner))
        super().__init__(runner.collect_completely, clock, resources)

    def exporter_state(self) -> ExporterState:
        return self._folder.exporter_state()
