"""What a source reads through: one profile at one instant, and what lasts from scrape to scrape."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from exporter.base.errors import Unknown, Unsupported
from exporter.base.inputs import depend_on, recorded
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format, Stored
from exporter.hermes.config import HermesConfig, read_config, read_env
from exporter.hermes.files import Files
from exporter.hermes.home import Home, Profile
from exporter.hermes.logtail import Events, LogTail, Watch
from exporter.hermes.process_table import ProcessTable
from exporter.hermes.timezone import zone_name, zone_named
from exporter.model.issues import Issue, chosen_severity
from exporter.sdk.background import Answer, Background, Slow
from exporter.settings.schema import CommonSettings, ExporterSettings

T = TypeVar("T")
DiskUsage = Callable[[Path], tuple[int, int, int]]
"""Total, used and free bytes, as `shutil.disk_usage` gives them."""


@dataclass(frozen=True)
class Surroundings:
    """What lasts from scrape to scrape."""

    home: Home
    settings: CommonSettings
    environment: Mapping[str, str]
    processes: ProcessTable
    disk_usage: DiskUsage
    state: StateFolder
    background: Background
    watches: tuple[Watch[Any], ...]
    files: Files = field(default_factory=Files)
    memory: dict[Hashable, Any] = field(default_factory=dict)
    normal: frozenset[tuple[str, str, str]] = frozenset()
    """The profile, kind and subject of what the owner has called normal."""

    def settings_of(self, profile: str) -> ExporterSettings:
        ignored = {f"{kind}:{subject}": "ignore" for where, kind, subject in self.normal if where == profile}
        own = self.settings.exporter
        return replace(own, severity={**own.severity, **ignored}) if ignored else own


class Context:
    """One profile at one instant."""

    def __init__(
        self,
        surroundings: Surroundings,
        profile: Profile,
        now: float,
        *,
        settling: bool = False,
        shared: dict[Hashable, Any] | None = None,
    ) -> None:
        self._surroundings = surroundings
        self._shared = {} if shared is None else shared
        self.profile = profile
        self.path = profile.path
        self.now = now
        self.settling = settling
        """The clock jumped a moment ago, so ages cannot be trusted yet."""
        self.home = surroundings.home
        self.settings = surroundings.settings.exporter
        self.environment = surroundings.environment
        """Our own, not the engine's."""
        self.processes = surroundings.processes
        self.disk_usage = surroundings.disk_usage
        self.files = surroundings.files
        self.state_dir = surroundings.state.path
        self.open_kinds: frozenset[str] = frozenset()
        """For a source that is read last: the kinds of the issues of this profile and of the root."""

    def of(self, profile: Profile) -> "Context":
        """The same instant in another profile."""
        return Context(self._surroundings, profile, self.now, settling=self.settling, shared=self._shared)

    @property
    def config(self) -> HermesConfig:
        return self.shared(Context._read_config)

    @property
    def env(self) -> Mapping[str, str]:
        """The profile's `.env`."""
        return read_env(self.files, self.path)

    @property
    def hermes_zone(self) -> ZoneInfo | None:
        """The profile's, else the root's. Raises `Unknown`."""
        return zone_named(zone_name(self.files, self.profile) or zone_name(self.files, self.home.root))

    @property
    def timezone(self) -> ZoneInfo | None:
        """Where the owner's day begins; `None` is the machine's. It stays while Hermes' config cannot be read."""
        memory, key = self._surroundings.memory, (self.profile.name, ZoneInfo)
        with suppress(Unknown):
            memory[key] = self._surroundings.settings.timezone or self.hermes_zone
        return memory.get(key)

    @property
    def is_root_watched(self) -> bool:
        return self.settings.profiles is None or self.home.root.name in self.settings.profiles

    def is_ignored(self, issue: Issue) -> bool:
        """By `severity`, or because the owner has called it normal."""
        chosen = self._surroundings.settings_of(self.profile.name).severity
        return chosen_severity(chosen, issue.kind, issue.subject, issue.severity, issue.name, self.profile.name) is None

    def shared(self, compute: Callable[["Context"], T]) -> T:
        """`compute(self)`, once per profile and scrape however many sources ask, so that they agree."""
        key = (self.profile.name, compute)
        if key not in self._shared:
            with recorded() as inputs:
                try:
                    self._shared[key] = compute(self), inputs
                except (Unknown, Unsupported) as error:
                    self._shared[key] = error, inputs
        outcome, inputs = self._shared[key]
        depend_on(inputs)
        if isinstance(outcome, Unknown | Unsupported):
            raise type(outcome)(*outcome.args)
        result: T = outcome
        return result

    def memory(self, kind: Callable[[], T]) -> T:
        """This profile's one `kind()`, kept until the exporter stops."""
        key = (self.profile.name, kind)
        if key not in self._surroundings.memory:
            self._surroundings.memory.setdefault(key, kind())
        kept: T = self._surroundings.memory[key]
        return kept

    def stored(self, stored_format: Format[T]) -> Stored[T]:
        """This profile's file of that format, kept across restarts. Change `.value`, then `.save()`."""
        return self._surroundings.state.stored(stored_format, self.profile.name)

    def log(self, watch: Watch[T]) -> Events[T]:
        """What the logs held for a watch that some `Source.watches` lists."""
        events = self.shared(Context._current_log).events(watch)
        if events.recent and not self.profile.is_root and self.is_root_watched:
            # A 0.19 gateway that serves several profiles can copy every record of the root's log into one of theirs.
            with suppress(Unknown):
                return events.without(self.of(self.home.root)._current_log().events(watch))
        return events

    def take(self, watch: Watch[T]) -> Sequence[T]:
        """For a watch's one reader, who keeps its own account: what `log` holds that was not taken before."""
        fresh = self.shared(Context._current_log).take(watch)
        if fresh and not self.profile.is_root and self.is_root_watched:
            with suppress(Unknown):
                return Events(fresh).without(self.of(self.home.root)._current_log().events(watch)).recent
        return fresh

    def slow(
        self, task: Slow[T], fetch: Callable[[], T], *, every: float, key: str = "", outdated_at: float = 0
    ) -> Answer[T]:
        """The last answer of something slow, at once. `fetch` runs in the background when a new one is due.

        One from before `outdated_at` is due now.
        """
        return self._surroundings.background.answer(
            task, ".".join(filter(None, (self.profile.name, key))), fetch, every, outdated_at
        )

    def _read_config(self) -> HermesConfig:
        return read_config(self.files, self.path)

    def _current_log(self) -> LogTail:
        memory, key = self._surroundings.memory, (self.profile.name, LogTail)
        if key not in memory:
            memory.setdefault(key, LogTail(self.path / "logs", self.settings.log_timezone, self._surroundings.watches))
        tail: LogTail = memory[key]
        tail.catch_up(self.now)
        return tail
