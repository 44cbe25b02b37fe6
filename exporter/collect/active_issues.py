"""What is remembered between scrapes and across restarts: which issues stand, and since when."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from exporter.base.clock import MINUTE
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format
from exporter.collect.reading import Reading, unread
from exporter.model.issues import KINDS, Issue
from exporter.model.verdicts import SourceState
from exporter.sdk.source import Unchecked

_SAVE_TIMES_EVERY = 5 * MINUTE
_PREFIX = "forget-"


def ask_to_forget(folder: Path, name: str) -> None:
    (folder / f"{_PREFIX}{name}").touch(0o600)


def names_to_forget(state: StateFolder) -> list[str]:
    """A process that may not write here follows the requests too, and leaves them for the one that may."""
    names = []
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(state.path)) if state.path else ():
            if entry.name.startswith(_PREFIX):
                names.append(entry.name.removeprefix(_PREFIX))
                if state.held and state.role is not Role.DRY_RUN:
                    Path(entry).unlink()
    return names


class _Remembered(msgspec.Struct, omit_defaults=True):
    was_ok: bool = False
    judged_at: float | None = None
    """When it last judged every subject."""
    issues: list[Issue] = []
    stores: dict[str, str] = {}
    """Those that were read before, each with the subject of its issues."""


class _Sources(msgspec.Struct):
    by_profile: dict[str, dict[str, _Remembered]] = {}


ACTIVE_ISSUES_FORMAT = Format("standing", 1, _Sources)


@dataclass(frozen=True, eq=False)
class SourceResult:
    reading: Reading
    issues: list[Issue]
    """Each with its onset; those kept from before are among them."""
    kept: frozenset[tuple[str, str]] = frozenset()
    kept_from: float | None = None

    @property
    def outline(self) -> object:
        return self.reading.state, [issue.key for issue in self.issues]


class ActiveIssues:
    def __init__(self, state: StateFolder) -> None:
        self._stored = state.stored(ACTIVE_ISSUES_FORMAT)
        self._changed = False
        self._saved_at = 0.0

    def update(self, profile: str, source: str, reading: Reading, now: float, *, settling: bool) -> SourceResult:
        remembered = self._stored.value.by_profile.setdefault(profile, {}).setdefault(source, _Remembered())
        reading = self._with_what_is_gone(remembered, reading)
        before = {issue.key: issue for issue in remembered.issues}
        current: dict[tuple[str, str], Issue] = {}
        keep_firing = (issue for issue in reading.keep_firing if issue.key in before)
        for issue in filter(None, (*reading.issues, *keep_firing, reading.crash)):
            earlier = before.get(issue.key)
            if earlier or not (settling and KINDS[issue.kind].by_age):
                onset = earlier.since if earlier else issue.since
                current.setdefault(issue.key, msgspec.structs.replace(issue, since=min(onset or now, now)))
        kept = {
            key: issue
            for key, issue in before.items()
            if key not in current
            and any(keep.covers(issue.subject) for keep in reading.unchecked)
            and _stands_unchecked(issue, source)
        }
        issues = [*current.values(), *kept.values()]
        was_ok = remembered.was_ok or reading.state is SourceState.OK
        self._changed |= (issues, was_ok) != (remembered.issues, remembered.was_ok)
        remembered.issues, remembered.was_ok = issues, was_ok
        if not kept:
            remembered.judged_at = now if issues else None
        return SourceResult(reading, issues, frozenset(kept), remembered.judged_at)

    def confirm(self, profile: str, source: str, now: float) -> None:
        """Its last reading still holds."""
        if (remembered := self._stored.value.by_profile[profile][source]).issues:
            remembered.judged_at = now

    def _with_what_is_gone(self, remembered: _Remembered, reading: Reading) -> Reading:
        if reading.stores is None:
            return reading
        found = {store.name: store.subject for store in reading.stores if not store.retired}
        listed = {store.name for store in reading.stores}
        gone = {name: subject for name, subject in remembered.stores.items() if name not in listed}
        self._changed |= remembered.stores != found | gone
        remembered.stores = found | gone
        if not gone:
            return unread(reading.reason) if reading.schema_missing and remembered.was_ok else reading
        return replace(
            reading,
            state=SourceState.UNKNOWN,
            reason=f"{min(gone)} is gone",
            # Without the store, a count of what it held would read 0.
            samples=reading.samples if all(gone.values()) else [],
            unchecked=[*reading.unchecked, *map(Unchecked, gone.values())],
        )

    def forget(self, name: str) -> None:
        """Stop missing what a source, or a profile, had before."""
        for profile, sources in self._stored.value.by_profile.items():
            for source, remembered in sources.items():
                if name in (profile, source):
                    remembered.stores, remembered.was_ok, self._changed = {}, False, True

    def save(self, profiles: set[str], now: float) -> None:
        """Profiles that are gone are forgotten."""
        by_profile = self._stored.value.by_profile
        for gone in by_profile.keys() - profiles:
            del by_profile[gone]
            self._changed = True
        if self._changed or abs(now - self._saved_at) > _SAVE_TIMES_EVERY:
            self._changed = not self._stored.save()
            self._saved_at = now

    def profiles(self) -> list[str]:
        return list(self._stored.value.by_profile)

    def troubled_profiles(self) -> list[str]:
        """Those whose issues would resolve, though nothing was mended, if their folder went away."""
        by_profile = dict(self._stored.value.by_profile)
        return [name for name, sources in by_profile.items() if any(s.was_ok and s.issues for s in [*sources.values()])]


def _stands_unchecked(issue: Issue, source: str) -> bool:
    """A crash is over once the source runs again, and a kind from another release cannot be judged by this one."""
    return issue.kind in KINDS and KINDS[issue.kind].source == source
