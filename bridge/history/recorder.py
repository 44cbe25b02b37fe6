"""Entering looks in the store. A look that brings nothing new stays in memory until the next sample is due."""

import math
from collections.abc import Iterator, Sequence

import msgspec

from bridge.history import measures
from bridge.history.changes import Marks, notice_changes
from bridge.history.clock_steps import ClockSteps, Move
from bridge.history.incidents import Track, follow
from bridge.history.measures import GATEWAY_DOWN, MeasureValues, gateway_is_up, place_of
from bridge.history.records import EventKind, HistoryEvent, Incident, JobRun, Label, WatchedSpan
from bridge.history.store import HistoryStore
from bridge.model.measures import all_measures, rows_of
from bridge.model.observation import Observation
from bridge.settings import BridgeSettings
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model.issues import KINDS, Severity
from exporter.model.metrics import Measure
from exporter.screen import humanize
from exporter.screen.snapshot import Facts, IssueKey, OpenIssue, Profile, Snapshot

MOST_BYTES = 16e6
"""For each installation. It leaves room for the write-ahead log and an hour's growth under 20 MB."""
_MOST_NOTES = 5
_SLOW_LOOK, _LOOK_THAT_TIMES_OUT = 5.0, 20.0
_OWN_TIMES = {
    *("first_seen_at", "seen_at", "saved_at", "sampled_at", "tidied_at", "gateway_seen_at", "gateway_up_at"),
    *("began_at", "first_seen", "alone_since", "ended_at", "unwatched_since"),
}
"""The fields of `Progress` and its parts that were read from our clock."""


class _Known(msgspec.Struct):
    marks: Marks = msgspec.field(default_factory=Marks)
    tallies: dict[str, MeasureValues] = {}
    first_seen_at: float = 0
    seen_at: float = 0


class Progress(msgspec.Struct):
    """Where recording stands. It is saved in one transaction with the rows, so nothing is lost or counted twice."""

    first_seen_at: float | None = None
    seen_at: float | None = None
    span: WatchedSpan | None = None
    saved_at: float = 0
    sampled_at: float = 0
    tidied_at: float = 0
    clock: ClockSteps = msgspec.field(default_factory=ClockSteps)
    tracks: list[Track] = []
    notes: list[OpenIssue] = []
    """Those of the last look. They are no incidents, and only the report asks for them."""
    profiles: dict[str, _Known] = {}

    def first_saw(self, instance: str) -> float:
        known = (each for key, each in self.profiles.items() if key.partition("\n")[0] == instance)
        return min((each.first_seen_at for each in known), default=math.inf)


def progress_of(store: HistoryStore) -> Progress:
    return msgspec.json.decode(store.progress(), type=Progress)


class Recorder:
    def __init__(self, store: HistoryStore, settings: BridgeSettings, interval: float, *, resumes: bool) -> None:
        """`interval` is the time between looks. Unless it `resumes`, as `once` does, the time before it is unseen."""
        self.progress = progress_of(store)
        self._store = store
        self._settings = settings
        self._interval = interval
        self._keeps_series = settings.prometheus.url is None
        self._last: dict[str, tuple[Facts, dict[str, JobRun]]] = {}
        self._last_look: dict[tuple[str, str], Profile] = {}
        self._settled_on: object = None
        """What was present, if time alone would change no track."""
        if not resumes:
            self.progress.span = None

    def record(self, snapshot: Snapshot, told: Sequence[HistoryEvent] = ()) -> bool:
        """True if an incident may have begun or ended, or there is an event. The caller commits."""
        progress, now = self.progress, snapshot.taken_at
        last = max(progress.seen_at or 0, progress.saved_at)
        for move in (moves := list(progress.clock.follow(last or now, now, self._interval))):
            self._move(move)
            self._settled_on = None
        tracks, incidents = self._follow(snapshot)
        closed, unseen = self._watch(snapshot)
        sample = abs(now - progress.sampled_at) >= MINUTE - 1 or bool(unseen)
        events = [*unseen, *(each for each in told if each.at > now - self._settings.history.keep)]
        points: list[tuple[Measure, Label, float]] = []
        for installation in snapshot.installations:
            for profile in installation.profiles:
                key = f"{installation.name}\n{profile.name}"
                known = progress.profiles[key] = progress.profiles.get(key) or _Known(first_seen_at=now)
                known.seen_at = now
                events += notice_changes(known.marks, installation.name, profile, now, after_gap=bool(unseen))
                facts, runs = self._last.get(key, (None, {}))
                if profile.facts is facts and not sample:
                    continue
                self._last[key] = profile.facts, (latest := measures.last_runs(profile.facts))
                self._store.put_runs(installation.name, profile.name, dict(latest.items() - runs.items()), now)
                if self._keeps_series and (not self._is_as_last_time(installation.name, profile) or sample):
                    place = place_of(installation.name, profile.name, is_fleet=snapshot.is_fleet)
                    points += _points(known.tallies, place, profile, sample=sample)
        is_news, progress.tracks = tracks != progress.tracks or bool(events or incidents or moves), tracks
        if is_news or closed or points or sample or abs(now - progress.saved_at) >= self._settings.period:
            notes = (each for each in snapshot.issues if each.kind in KINDS and not each.is_fault)
            progress.notes = [each for each in notes if KINDS[each.kind].severity is Severity.INFO][:_MOST_NOTES]
            self._store.put_incidents(incidents)
            self._store.put_events(events)
            self._store.put_points(int(now), points)
            self._store.put_spans(closed if self._keeps_series else ())
            progress.saved_at, progress.sampled_at = now, now if sample else progress.sampled_at
            self._tidy(now, len(snapshot.installations))
            self.save()
        return is_news

    def _follow(self, snapshot: Snapshot) -> tuple[list[Track], list[Incident]]:
        before, present, after = self.progress.tracks, Observation(snapshot).present, self._settings.alerts.after
        if present is self._settled_on:
            return before, []
        tracks, incidents = follow(
            before, snapshot, after, self._last_absent, lambda key: self._marks(key).gateway_seen_at or 0
        )
        all_stand = all(each.has_stood and not each.alone_since and each.issue.key in present for each in tracks)
        self._settled_on = present if all_stand and tracks == before else None
        return tracks, incidents

    def _is_as_last_time(self, instance: str, profile: Profile) -> bool:
        """No counter can have grown then."""
        last = self._last_look.get((instance, profile.name))
        self._last_look[instance, profile.name] = profile
        return last is profile

    def save(self) -> None:
        if self.progress.span and self._keeps_series:
            self._store.put_spans([self.progress.span])
        self._store.put_progress(msgspec.json.encode(self.progress))

    def _move(self, move: Move) -> None:
        progress, store = self.progress, self._store
        self.save()
        if leap := move.leap:
            store.forget_event(leap.until, EventKind.UNSEEN)
        store.move(move.after, move.by)
        if leap and (left := move(leap.until) - leap.since) > self._interval + 1:
            store.put_events([_unseen(move(leap.until), left)])
        if span := progress.span:
            progress.span = span._replace(began_at=move(span.began_at), ended_at=move(span.ended_at))
        known = progress.profiles.values()
        for record in (progress, *progress.tracks, *known, *(each.marks for each in known)):
            for field in _OWN_TIMES.intersection(record.__struct_fields__):
                if time := getattr(record, field):
                    msgspec.structs.force_setattr(record, field, move(time))

    def _marks(self, key: IssueKey) -> Marks:
        return self.progress.profiles.get(f"{key.instance}\n{key.profile}", _Known()).marks

    def _last_absent(self, key: IssueKey) -> float:
        """An issue's own `since` can be earlier: that of a dead gateway is its last heartbeat."""
        up_at = self._marks(key).gateway_up_at if key.kind == GATEWAY_DOWN else 0
        return max(up_at, self._store.last_end(key))

    def _watch(self, snapshot: Snapshot) -> tuple[list[WatchedSpan], list[HistoryEvent]]:
        """Carry the open span on. Returns the one that this look closed, and the unseen stretch that it ended."""
        progress, now, installations = self.progress, snapshot.taken_at, snapshot.installations
        span, failures = progress.span, [each.failure for each in installations]
        if all(failures):
            progress.span = None
            return [span] if span else [], []
        longest = 2 * self._interval + (_LOOK_THAT_TIMES_OUT if any(failures) else _SLOW_LOOK)
        ups = [gateway_is_up(each) for each in installations]
        new = WatchedSpan(now, now, snapshot.health, ups.count(True) / len(ups), ups.count(False) / len(ups))
        last_seen, progress.seen_at = progress.seen_at, now
        if span and 0 <= now - span.ended_at <= longest:
            span = span._replace(ended_at=now)
            progress.span = span if span[2:] == new[2:] else new
            return [] if progress.span is span else [span], []
        progress.span, unseen = new, []
        if last_seen is None:
            progress.first_seen_at = now
        if last_seen and now - last_seen > self._interval + 1:  # a reload misses no look
            unseen.append(_unseen(now, now - last_seen, "" if snapshot.is_fleet else installations[0].name))
        return [span] if span else [], unseen

    def _tidy(self, now: float, installations: int) -> None:
        progress, keep = self.progress, self._settings.history.keep + self.progress.clock.doubted(now)
        if abs(now - progress.tidied_at) >= HOUR:
            self._store.thin(progress.tidied_at, now)
            self._store.forget(now - keep)
            # While Prometheus is down, a look has one installation in place of the fleet.
            ever_seen = {key.partition("\n")[0] for key in progress.profiles}
            self._store.shrink(now, MOST_BYTES, max(installations, len(ever_seen)))
            if now // DAY != progress.tidied_at // DAY:
                self._store.forget_unused_series()
            progress.profiles = {key: each for key, each in progress.profiles.items() if now - each.seen_at < keep}
            progress.tidied_at = now


def _unseen(until: float, seconds: float, instance: str = "") -> HistoryEvent:
    """Dated at its end, so that it shows in every period that reaches into it."""
    return HistoryEvent(until, EventKind.UNSEEN, f"Watching again after {humanize.duration(seconds)} unseen", instance)


def _points(
    tallies: dict[str, MeasureValues], place: str, profile: Profile, *, sample: bool
) -> Iterator[tuple[Measure, Label, float]]:
    """Counters when they have grown. A sample adds the gauges, and the zeros that tell idle time from unseen time."""
    for measure in all_measures().values():
        is_due = measure.is_kept and (sample or measure.is_counter)
        if not is_due or (tally := measures.values_of(measure, profile.facts)) is None:
            continue
        values = tally.values
        if measure.is_counter:
            before, tallies[measure.name] = tallies.get(measure.name), tally
            values = tally.since(before or tally, measure)
            if before and not sample and not any(values.values()):
                continue
        infos = rows_of(measure.named_by, profile.facts)
        yield from ((measure, measures.label_of(measure, place, key, infos), value) for key, value in values.items())
