"""One scrape: every source of every profile, each under a deadline."""

import shutil
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from exporter.base.clock import Clock, JumpWatch
from exporter.base.inputs import Inputs, are_unchanged, depend_on
from exporter.base.state_folder import Role, StateFolder
from exporter.base.workers import Workers
from exporter.collect.active_issues import ActiveIssues, SourceResult, names_to_forget
from exporter.collect.own_state import OwnState
from exporter.collect.profiles import Profiles, known_profiles, list_profiles
from exporter.collect.reading import Reading, take_reading, unread
from exporter.collect.verdicts import Results, Verdict, judge, missing_sources, overall, unmatched_severities
from exporter.hermes.files import Files
from exporter.hermes.home import DEFAULT_PROFILE, Home
from exporter.hermes.process_table import ProcessTable
from exporter.model.exposition import NO_PROFILE, Batch, Exposition, Family, batched, encode
from exporter.model.verdicts import PROFILE_READABLE, SourceState
from exporter.sdk.background import Background
from exporter.sdk.context import Context, DiskUsage, Surroundings
from exporter.sdk.source import Source
from exporter.settings.schema import CommonSettings
from exporter.sources import all_sources

_SERVING_DEADLINE = 4.0
_ONE_SHOT_DEADLINE = 20.0

_Results = dict[tuple[str, Source], SourceResult]


class Runner:
    def __init__(
        self,
        home: Home,
        settings: CommonSettings,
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
        self.own_state = OwnState(state)
        self._settings = settings.exporter
        self._state = state
        self._clock = clock
        self._deadline = deadline or (_SERVING_DEADLINE if state.role is Role.DAEMON else _ONE_SHOT_DEADLINE)
        self._jumps = JumpWatch(clock)
        self._active = ActiveIssues(state)
        self._exposition = Exposition()
        self._readers: Workers[Reading] = Workers()
        self._lister: Workers[Profiles] = Workers()
        self._comparer: Workers[_Results] = Workers()
        self._results: _Results = {}
        self._verdicts: dict[tuple[SourceResult, bool], Verdict] = {}
        self._is_steady = False
        self._swept_at = 0.0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._collections = 0
        self._latest: list[Family] = []
        self._profiles: Profiles = {}
        self._inputs: Inputs = {}

    def collect(self, reuse_for: float = 0) -> list[Family]:
        """From a collection that began after this call. Callers who wait together share one.

        A daemon does not run a source again if all that it read is the same, and it ran within `reuse_for` seconds.
        """
        begun, reuse_for = self._collections, reuse_for if self._state.role is Role.DAEMON else 0
        with self._lock:
            if self._collections == begun or not self._latest:
                self._collections += 1
                self._latest = []
                self._latest = self._collect(reuse_for)
                self._inputs = {(self._stands, (self._collections, reuse_for)): True}
            depend_on(self._inputs)
            return self._latest

    def collect_completely(self) -> list[Family]:
        """For one-shot commands: also waits for the slow sources, each up to its deadline."""
        families = self.collect()
        return self.collect() if self._surroundings.background.wait() else families

    def scrape(self) -> bytes:
        return encode(self.collect())

    def scrape_completely(self) -> bytes:
        return encode(self.collect_completely())

    def take_as_normal(self, issues: frozenset[tuple[str, str, str]]) -> None:
        """Each by its profile, kind and subject. They count as ignored."""
        with self._lock:
            if issues != self._surroundings.normal:
                self._surroundings, self._is_steady = replace(self._surroundings, normal=issues), False

    def reconfigure(self, settings: CommonSettings) -> None:
        """Go on with the same home and state folder. What was worked out under the old settings is dropped."""
        with self._lock:
            self._surroundings = replace(self._surroundings, settings=settings, files=Files(), memory={})
            self._settings, self._is_steady = settings.exporter, False

    def keep_warm(self) -> None:
        """Scrape when nobody else does: slow sources start their work at a scrape, and would otherwise go stale."""

        def loop() -> None:
            seen, pause = self._collections, 1.0  # the periods are known only once the sources have run
            while not self._closed.wait(pause):
                if self._collections == seen and not (self._inputs and are_unchanged(self._inputs, {})):
                    self.collect()
                with self._lock:
                    seen, pause = self._collections, self._surroundings.background.shortest_period / 2

        threading.Thread(target=loop, name="keep-warm", daemon=True).start()

    def contexts(self) -> list[Context]:
        """Every watched profile at this instant, for views that need less than a whole scrape."""
        root = self._context()
        return [root.of(self.home.profile(name)) for name in self._list_profiles()]

    def close(self) -> None:
        self._closed.set()
        self._readers.close()
        self._lister.close()
        self._comparer.close()
        self._state.close()

    def _context(self) -> Context:
        return Context(self._surroundings, self.home.root, self._clock.now(), settling=self._jumps.is_settling())

    def _collect(self, reuse_for: float) -> list[Family]:
        root = self._context()
        for name in names_to_forget(self._state):
            self._active.forget(name)
            self._is_steady = False
        profiles = self._lister.run({"": self._list_profiles}, self._deadline)[""]
        if profiles is None:
            profiles = dict.fromkeys(known_profiles(self._settings.profiles, self._active), "folder does not answer")
        before, same = self._results, self._unchanged(root, reuse_for)
        self._results, self._is_steady, self._profiles = {}, not root.settling, profiles
        results: dict[str, dict[Source, SourceResult]] = {}
        for last in (False, True):
            sources = [source for source in self._sources if source.last is last]
            reusable = same if self._is_steady else {}
            for (name, source), reading in self._read(root, profiles, sources, results, reusable).items():
                if (result := before.get((name, source))) and result.reading is reading:
                    self._active.confirm(name, source.name, root.now)
                else:
                    earlier = result
                    result = self._active.update(name, source.name, reading, root.now, settling=root.settling)
                    self.own_state.log_change(name, source.name, result.reading)
                    # What one source has found can bear on the others, so they all look again.
                    self._is_steady &= earlier is not None and earlier.outline == result.outline
                self._results[name, source] = results.setdefault(name, {})[source] = result
        self._active.save(set(results), root.now)
        # Only once every source has run since the last sweep, or the files of those that rest would be dropped.
        if all(result.reading.taken_at > self._swept_at for result in same.values()):
            self._surroundings.files.forget_unused()
            self._swept_at = root.now
        own = self.own_state.samples(list(unmatched_severities(results, self._settings.severity)), root.now)
        return self._exposition.families({**self._batches(results, profiles), NO_PROFILE: [batched(own)]})

    def _unchanged(self, root: Context, reuse_for: float) -> _Results:
        recent = {key: each for key, each in self._results.items() if _is_reusable(each, root.now, reuse_for)}

        def compare() -> _Results:
            answers: Inputs = {}
            return {key: result for key, result in recent.items() if are_unchanged(result.reading.inputs, answers)}

        if not recent or not self._is_steady or root.settling:
            return {}
        return self._comparer.run({"": compare}, self._deadline)[""] or {}

    def _stands(self, collection: int, reuse_for: float) -> bool:
        """Whether that collection is the latest, and another would run no source."""
        now, answers = self._clock.now(), Inputs()
        running = [each for (_, source), each in self._results.items() if source.name not in self._settings.disabled]
        return (
            self._is_steady
            and all(_is_reusable(each, now, reuse_for) for each in running)
            and all(are_unchanged(each.reading.inputs, answers) for each in running)
            and self._list_profiles() == self._profiles
            and collection == self._collections
        )

    def _batches(self, results: Results, profiles: Profiles) -> dict[str, list[Batch]]:
        missing, known, batches = missing_sources(results, self._settings), self._verdicts, {}
        self._verdicts = {}
        for name, sources in results.items():
            verdicts = []
            for source, result in sources.items():
                key = result, source.name in missing
                self._verdicts[key] = known.get(key) or judge(name, source, *key, self._surroundings.settings_of(name))
                verdicts.append(self._verdicts[key])
            readable = PROFILE_READABLE(profiles[name] is None if name in profiles else None)
            batches[name] = [
                *(verdict.batch for verdict in verdicts),
                batched((*overall(verdicts), readable)),
                *(result.reading.batch for result in sources.values()),
            ]
        return batches

    def _list_profiles(self) -> Profiles:
        return list_profiles(self.home, self._settings.profiles, self._active)

    def _read(
        self, root: Context, profiles: Profiles, sources: list[Source], earlier: Results, same: _Results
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
                elif problem is None and (name, source) in same:
                    readings[name, source] = same[name, source].reading
                else:
                    readings[name, source] = unread(problem or "timed out")
                    if problem is None:
                        works[name, source] = partial(take_reading, source, context)
        results = self._readers.run(works, self._deadline)
        return {key: results.get(key) or fallback for key, fallback in readings.items()}


def _is_reusable(result: SourceResult, now: float, reuse_for: float) -> bool:
    reading = result.reading
    return 0 <= now - reading.taken_at < reuse_for and reading.state is not SourceState.UNKNOWN and not result.kept
