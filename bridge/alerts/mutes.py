"""Mutes and acknowledgements. The command line and the phone write their file under a lock; the bridge reads it."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock

from bridge.alerts.targets import ALL, Target, typed
from bridge.feeds.normal import NormalIssues, normal_issues
from bridge.screen.notes import Notes
from bridge.settings import Settings
from exporter.base.clock import DAY
from exporter.base.errors import SetupError
from exporter.base.store import Format, Stored
from exporter.screen import humanize
from exporter.screen.document import Line, line, name
from exporter.screen.snapshot import IssueKey, OpenIssue

_CHANGES_KEPT = 100


class Mute(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    subject: str
    until: float
    instance: str = ""
    profile: str = ""
    name: str = ""
    is_maintenance: bool = False

    @property
    def target(self) -> Target:
        return Target(self.kind, self.subject, self.instance, self.profile, self.name)


class OwnerAct(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the owner did, for the log and the history."""

    at: float
    kind: str
    """`mute`, `unmute`, `ack` or `action`."""
    text: str
    instance: str = ""
    profile: str = ""


class Mutes(msgspec.Struct, frozen=True):
    mutes: tuple[Mute, ...] = ()
    acknowledged: tuple[tuple[IssueKey, float], ...] = ()
    """Each with its time. The ledgers take them up, so they are kept for a day only."""
    changes: tuple[OwnerAct, ...] = ()

    def covers(self, issue: OpenIssue) -> bool:
        return any(each.target.covers(issue) for each in self.mutes)

    @property
    def covers_all(self) -> bool:
        return any(each.kind == ALL for each in self.mutes)


MUTES_FORMAT = Format("mutes", 1, Mutes)


class MuteReader:
    """Reads the file again whenever it has changed. One that cannot be read mutes nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / MUTES_FORMAT.file_name() if folder else None
        self._stamp: object = None
        self._mutes = Mutes()

    def at(self, now: float, settings: Settings) -> Mutes:
        """Those in force, with a maintenance window as a mute of all."""
        stamp = None
        with contextlib.suppress(OSError):
            if self._path:
                status = self._path.stat()
                stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._stamp:
            self._stamp, self._mutes = stamp, Stored(self._path, MUTES_FORMAT, writable=False).value
        ends = (window.end_after(now, settings.timezone) for window in settings.bridge.alerts.maintenance)
        windows = (Mute(ALL, "", end, is_maintenance=True) for end in ends if end)
        in_force = (*windows, *(each for each in self._mutes.mutes if each.until > now))
        return msgspec.structs.replace(self._mutes, mutes=in_force)


def mute(folder: Path, targets: Iterable[Target], seconds: float, now: float) -> list[Mute]:
    """Each takes the place of an earlier mute of the same target."""
    new = [Mute(each.kind, each.subject, now + seconds, each.instance, each.profile, each.name) for each in targets]
    with _editing(folder) as stored:
        kept = (old for old in stored.value.mutes if not any(each.target.is_same(old.target) for each in new))
        changes = (_change(now, "mute", each.target, f"was muted for {humanize.duration(seconds)}") for each in new)
        _store(stored, now, changes, (*kept, *new))
    return new


def unmute(folder: Path, target: Target | None, now: float) -> list[Mute]:
    """Ends every mute within `target`, and returns them. What was called normal ends only if its kind is named."""
    with _editing(folder) as stored:
        in_force = [each for each in stored.value.mutes if each.until > now]
        ended = [each for each in in_force if target is None or target.includes(each.target)]
        ended += _end_normal(folder, target, now) if target and target.kind != ALL else []
        changes = (_change(now, "unmute", each.target, "was unmuted") for each in ended)
        _store(stored, now, changes, (each for each in in_force if each not in ended))
    return ended


def call_normal(folder: Path, issues: Collection[OpenIssue], now: float) -> None:
    with _editing(folder) as stored:
        _keep_normal(folder, dict(normal_issues(folder).value.named) | {issue.key: issue.name for issue in issues})
        changes = (_change(now, "mute", Target.of(issue), "was called normal") for issue in issues)
        _store(stored, now, changes, stored.value.mutes)


def _end_normal(folder: Path, target: Target, now: float) -> list[Mute]:
    named = dict(normal_issues(folder).value.named)
    mutes = {key: Mute(key.kind, key.subject, now, key.instance, key.profile, shown) for key, shown in named.items()}
    if ended := {key: each for key, each in mutes.items() if target.includes(each.target)}:
        _keep_normal(folder, {key: shown for key, shown in named.items() if key not in ended})
    return list(ended.values())


def _keep_normal(folder: Path, named: Mapping[IssueKey, str]) -> None:
    stored = normal_issues(folder, writable=True)
    stored.value = NormalIssues(list(named.items()))
    if not stored.save():
        raise SetupError(f"{stored.path} could not be changed; check that the disk has room")


def acknowledge(folder: Path, issues: Iterable[OpenIssue], now: float) -> None:
    """No more reminders for these, until they end, grow worse or have a new cause."""
    by_key = {issue.key: issue for issue in issues}
    changes = (OwnerAct(now, "ack", f"{typed(i)} was acknowledged", i.instance, i.profile) for i in by_key.values())
    with _editing(folder) as stored:
        _store(stored, now, changes, stored.value.mutes, by_key)


def note_act(folder: Path, act: OwnerAct) -> None:
    """For a command that runs beside the bridge, which alone writes the history."""
    with _editing(folder) as stored:
        _store(stored, act.at, [act], stored.value.mutes)


def mute_line(each: Mute, settings: Settings, *, with_zone: bool = False) -> Line:
    until = humanize.moment(each.until, settings.timezone, with_zone=with_zone)
    if each.kind == ALL:
        return line("Maintenance: no alerts" if each.is_maintenance else "All alerts are muted", f" until {until}")
    return line(name(str(each.target)), f" is muted until {until}")


def with_mutes(notes: Notes, mutes: Mutes, settings: Settings) -> Notes:
    widest_first = sorted(mutes.mutes, key=lambda each: (each.kind != ALL, bool(each.subject)))
    return replace(notes, is_muted=mutes.covers, mutes=tuple(mute_line(each, settings) for each in widest_first))


def _change(now: float, kind: str, target: Target, what: str) -> OwnerAct:
    subject = "Everything" if target.kind == ALL else name(str(target)).text
    return OwnerAct(now, kind, f"{subject} {what}", target.instance, target.profile)


def _store(
    stored: Stored[Mutes], now: float, changes: Iterable[OwnerAct], mutes: Iterable[Mute], keys: Iterable[IssueKey] = ()
) -> None:
    acknowledged = {key: at for key, at in stored.value.acknowledged if now - at < DAY} | dict.fromkeys(keys, now)
    in_force = tuple(each for each in mutes if each.until > now)
    stored.value = Mutes(in_force, tuple(acknowledged.items()), (*stored.value.changes, *changes)[-_CHANGES_KEPT:])


@contextlib.contextmanager
def _editing(folder: Path) -> Iterator[Stored[Mutes]]:
    advice = "run this as the bridge's user, and check that the disk has room"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "mutes.lock", mode=0o600, timeout=10):
            stored = Stored(folder / MUTES_FORMAT.file_name(), MUTES_FORMAT, writable=True)
            yield stored
            if not stored.save():
                raise SetupError(f"{stored.path} could not be changed; {advice}")
    except OSError as error:
        raise SetupError(f"cannot write in {folder} ({error.strerror or 'it is locked'}); {advice}") from None
