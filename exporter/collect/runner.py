"""One scrape: every source of every profile, each under a deadline."""

import logging
import shutil
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from exporter import __version__
from exporter.base import heap
from exporter.base.clean import clean
from exporter.base.clock import Clock
from exporter.base.errors import Unknown
from exporter.base.state_folder import Role, StateFolder
from exporter.base.workers import Workers
from exporter.collect.active_issues import ActiveIssues, SourceResult
from exporter.collect.clock_jumps import JumpWatch
from exporter.collect.forgetting import names_to_forget
from exporter.collect.reading import Reading, dark, take_reading
from exporter.collect.verdicts import Results, judge, missing_sources, unmatched_severities
from exporter.hermes.files import Files
from exporter.hermes.home import DEFAULT_PROFILE, Home
from exporter.hermes.processes import ProcessTable
from exporter.model.exposition import NO_PROFILE, Exposition
from exporter.model.metrics import Sample
from exporter.model.verdicts import (
    BUILD_INFO,
    PROFILE_READABLE,
    SCRAPE_TIME,
    SETTINGS_PROBLEM,
    STATE_PROBLEM,
    SourceState,
)
from exporter.sdk.background import Background
from exporter.sdk.source import Context, DiskUsage, Source, Surroundings
from exporter.settings.schema import Settings
from exporter.sources import all_sources
from exporter.sources.limits.settings import LimitsSettings

log = logging.getLogger(__name__)


_SERVING_DEADLINE = 4.0
_ONE_SHOT_DEADLINE = 20.0
_TRIM_EVERY = 10
_UNLISTED = "_others"  # stands for whatever an unreadable profiles/ holds; no real profile can have this name


_Profiles = dict[str, str | None]
"""Each watched profile, with why it cannot be read."""


class Runner:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        state: StateFolder,
        *,
        processes: ProcessTable,
        clock: Clock,
        environment: Mapping[str, str],
        disk_usage: DiskUsage = shutil.disk_usage,
        sources: Sequence[Source] | None = None,
        deadline: float | None = None,
    ) -> None:
        self._sources = all_sources() if sources is None else sources
        watches = tuple(watch for source in self._sources for watch in source.watches)
        self._surroundings = Surroundings(
            home, settings, environment, processes, disk_usage, state, Background(state, clock), watches
        )
        self.home = home
        self._settings = settings.exporter
        self._state = state
        self._clock = clock
        self._deadline = deadline or (_SERVING_DEADLINE if state.role is Role.DAEMON else _ONE_SHOT_DEADLINE)
        self._jumps = JumpWatch(clock)
        self._active = ActiveIssues(state)
        self._exposition = Exposition()
        self._readers: Workers[Reading] = Workers()
        self._lister: Workers[_Profiles] = Workers()
        self._logged: dict[tuple[str, str], str] = {}
        self._unmatched: set[str] = set()
        self.settings_problems: Sequence[tuple[str, str]] = ()
        """Why the settings in use are not those of the file, and for which key. They are served with each scrape."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._collections = 0
        self._latest = b""

    def scrape(self) -> bytes:
        """The exposition, from a collection that began after this call. Callers who wait together share one."""
        begun = self._collections
        with self._lock:
            if self._collections == begun or not self._latest:
                self._collections += 1
                self._latest = b""
                self._latest = self._collect()
                if self._state.role is Role.DAEMON and self._collections % _TRIM_EVERY == 1:
                    heap.give_back()
            return self._latest

    def scrape_completely(self) -> bytes:
        """For one-shot commands: also waits for the slow sources, each up to its deadline."""
        text = self.scrape()
        return self.scrape() if self._surroundings.background.wait() else text

    def reconfigure(self, settings: Settings) -> None:
        """Go on with the same home and state folder. What was worked out under the old settings is dropped."""
        with self._lock:
            self._surroundings = replace(self._surroundings, settings=settings, files=Files(), memory={})
            self._settings = settings.exporter

    def keep_warm(self) -> None:
        """Scrape when nobody else does: slow sources start their work at a scrape, and would otherwise go stale."""

        def loop() -> None:
            seen = self._collections
            while not self._closed.wait(self._settings.of(LimitsSettings).every / 2):
                if self._collections == seen:
                    self.scrape()
                seen = self._collections

        threading.Thread(target=loop, name="keep-warm", daemon=True).start()

    def contexts(self) -> list[Context]:
        """Every watched profile at this instant, for views that need less than a whole scrape."""
        root = self._context()
        return [root.of(self.home.profile(name)) for name in self._list_profiles()]

    def close(self) -> None:
        self._closed.set()
        self._readers.close()
        self._lister.close()
        self._state.close()

    def _context(self) -> Context:
        return Context(self._surroundings, self.home.root, self._clock.now(), settling=self._jumps.is_settling())

    def _collect(self) -> bytes:
        root = self._context()
        for name in names_to_forget(self._state):
            self._active.forget(name)
        profiles = self._lister.run({"": self._list_profiles}, self._deadline)[""]
        if profiles is None:
            profiles = dict.fromkeys(self._known_profiles(), "folder does not answer")
        results: dict[str, dict[Source, SourceResult]] = {}
        for last in (False, True):
            sources = [source for source in self._sources if source.last is last]
            for (name, source), reading in self._read(root, profiles, sources, results).items():
                result = self._active.update(name, source.name, reading, root.now, settling=root.settling)
                results.setdefault(name, {})[source] = result
                self._log_change(name, source, result.reading)
        self._active.save(set(results), root.now)
        self._surroundings.files.forget_unused()

        missing = missing_sources(results, self._settings)
        samples = {
            name: [
                *judge(name, sources, missing, self._settings),
                PROFILE_READABLE(profiles[name] is None if name in profiles else None),
                *chain.from_iterable(result.reading.samples for result in sources.values()),
            ]
            for name, sources in results.items()
        }
        return self._exposition.render({**samples, NO_PROFILE: self._own_samples(results, root.now)})

    def _known_profiles(self) -> Sequence[str]:
        return self._settings.profiles or list(dict.fromkeys((DEFAULT_PROFILE, *self._active.profiles())))

    def _list_profiles(self) -> _Profiles:
        # While the home is away, its profiles are unreadable rather than deleted.
        names, lost = self._known_profiles(), {}
        if self._settings.profiles is None and self.home.root.problem() is None:
            try:
                names = [profile.name for profile in self.home.profiles()]
                lost = {name: "folder is gone" for name in self._active.troubled_profiles() if self.home.lacks(name)}
            except Unknown:
                lost = {_UNLISTED: "cannot be listed"}
        return {name: self.home.profile(name).problem() for name in names} | lost

    def _read(
        self, root: Context, profiles: _Profiles, sources: list[Source], earlier: Results
    ) -> dict[tuple[str, Source], Reading]:
        readings: dict[tuple[str, Source], Reading] = {}
        works: dict[Hashable, Callable[[], Reading]] = {}
        for name in dict.fromkeys((DEFAULT_PROFILE, *profiles)):
            context = root.of(self.home.profile(name))
            near = (result for each in (name, DEFAULT_PROFILE) for result in earlier.get(each, {}).values())
            context.open_kinds = frozenset(issue.kind for result in near for issue in result.issues)
            problem = profiles.get(name)
            for source in sources:
                if not (name == DEFAULT_PROFILE if source.root_wide else name in profiles):
                    continue
                if source.name in self._settings.disabled:
                    readings[name, source] = Reading(SourceState.OFF, "switched off")
                else:
                    readings[name, source] = dark(problem or "timed out")
                    if problem is None:
                        works[name, source] = partial(take_reading, source, context)
        results = self._readers.run(works, self._deadline)
        return {key: results.get(key) or fallback for key, fallback in readings.items()}

    def _own_samples(self, results: Results, now: float) -> Iterator[Sample]:
        yield BUILD_INFO(1, version=__version__)
        unmatched = list(unmatched_severities(results, self._settings.severity))
        for key in set(unmatched) - self._unmatched:
            log.warning("`exporter.severity` has a subject that matches nothing known: %s", clean(key, 200))
        self._unmatched = set(unmatched)
        for problem, key in (*self.settings_problems, *(("unmatched", key) for key in unmatched)):
            yield SETTINGS_PROBLEM(1, problem=problem, key=key)
        for file, problem in self._state.problems().items():
            yield STATE_PROBLEM(1, file=file, problem=problem)
        yield SCRAPE_TIME(now)  # last, so that a reader can tell a whole scrape from one that was cut off

    def _log_change(self, profile: str, source: Source, reading: Reading) -> None:
        trouble = reading.reason if reading.state is SourceState.UNKNOWN else ""
        if reading.crash:
            trouble = f"{reading.crash.reason}, a bug of ours; --log-level debug shows where"
        if trouble != self._logged.get((profile, source.name), ""):
            log.info("%s of %s: %s", source.name, profile, f"unknown ({trouble})" if trouble else reading.state)
            self._logged[profile, source.name] = trouble
