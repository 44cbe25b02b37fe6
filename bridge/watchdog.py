"""The one-shot watchdog. It uses the bridge's ledger, with no thresholds, reminders or ends: a timer sets the pace."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from bridge.alerts.ledger import LEAST_TICKS, AlertLedger
from bridge.alerts.message import alert_message
from bridge.alerts.mutes import MuteReader, Mutes
from bridge.alerts.notifications import Change, Notification, confirmed, notifications_due, rings
from bridge.alerts.routing import ALWAYS, FALLBACK, primary_of, routed
from bridge.alerts.step import step
from bridge.channels.channel import CHANNELS_FORMAT, Channel, recognise
from bridge.channels.registry import send_to_each
from bridge.host.spare_space import save_with_spare_space
from bridge.model.observation import Observation, advisory_sources
from bridge.screen.gaps import not_checked
from bridge.settings import Settings
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, write_atomically
from exporter.collect.local import exporter_folder, watched_home
from exporter.probes.gateway import NO_GATEWAY
from exporter.screen.document import Document
from exporter.screen.snapshot import SOURCE_UNKNOWN, OpenIssue, Profile, Snapshot

_PRINTED = ""
"""The key of the ledger of what was printed."""


class WatchdogLedgers(msgspec.Struct):
    by_channel: dict[str, AlertLedger] = {}
    carried: dict[str, Any] = {}
    """Files of the exporter, by `FORMAT.vVERSION.KEY`, that version 1 kept here. The next run hands them over."""


def _as_ledgers(data: dict[str, Any]) -> object:
    def entry(known: dict[str, Any], channel: str) -> object:
        unlisted = known.get("unlisted", 0)
        told = {"message_id": "", "at": 0, "unlisted": unlisted}
        is_told = channel in (_PRINTED, *known.get("sent_to", ()))
        both = {"issue": known["issue"], "unlisted": unlisted, "due_since": known.get("refused_since")}
        return both | {"began_at": known["issue"].get("since") or 1} | ({"told": told} if is_told else {"held": True})

    known = data.get("known", ())
    channels = {_PRINTED}.union(*(each.get("sent_to", ()) for each in known))
    ledgers = {channel: {"entries": [entry(each, channel) for each in known]} for channel in channels}
    return {"by_channel": ledgers, "carried": data.get("carried", {})}


WATCHDOG_FORMAT = Format("watchdog", 2, WatchdogLedgers, (_as_ledgers,))


class Watchdog:
    def __init__(self, settings: Settings, state: StateFolder, source: str | None) -> None:
        self._settings = settings
        self._state = state
        self._source = source or ""
        self._stored = state.stored(WATCHDOG_FORMAT, self._source)
        self._ledgers = self._stored.value.by_channel
        printed = self._ledgers.get(_PRINTED, AlertLedger()).entries
        self._untold = AlertLedger(tuple(msgspec.structs.replace(each, receipt=None, held=True) for each in printed))
        if self._stored.value.carried:
            self._hand_over()

    def is_news(self, snapshot: Snapshot) -> bool:
        """Whether it has an issue that the last run did not print."""
        due = self._due(_PRINTED, _faults(snapshot, unfold=True), Mutes())
        self._confirm(_PRINTED, due, snapshot.taken_at)
        return bool(due)

    def send(self, snapshot: Snapshot, channels: Sequence[Channel], settings: Settings) -> bool:
        """True if no channel failed. `settings` have the zone of Hermes, which a look may have told."""
        self._settings, now, observation = settings, snapshot.taken_at, _faults(snapshot)
        mutes, primary = MuteReader(self._state.path).at(now, settings), primary_of(channels)
        recognise(channels, self._state.stored(CHANNELS_FORMAT, f"watchdog.{self._source}".rstrip(".")))
        due: dict[Channel, list[Notification]] = {}

        def message_for(channel: Channel) -> tuple[Document, bool] | None:
            behind = self._ledgers[primary.key] if primary and channel.when == FALLBACK else None
            if not (new := due.setdefault(channel, self._due(channel.key, observation, mutes, channel.when, behind))):
                return None
            return alert_message(new, observation, now, settings), rings(new, now, settings)

        fallbacks = [each for each in channels if each.when == FALLBACK]
        outcomes = [
            send_to_each(group, message_for, lambda channel: self._confirm(channel.key, due[channel], now))
            for group in ([each for each in channels if each not in fallbacks], fallbacks)
        ]
        save_with_spare_space(self._stored)
        return all(outcomes)

    def _due(
        self, key: str, observation: Observation, mutes: Mutes, when: str = ALWAYS, primary: AlertLedger | None = None
    ) -> list[Notification]:
        ledger, now = self._ledgers.get(key, self._untold), observation.snapshot.taken_at
        for _ in range(LEAST_TICKS):
            ledger = step(ledger, observation, now, 0, mutes)
        # What has ended is forgotten, so that it is new when it returns. What cannot be checked stays.
        ledger = AlertLedger(tuple(each for each in ledger.entries if each.is_firing and not each.unwatched_since))
        due = notifications_due(ledger, now, self._settings, mutes)
        ledger = confirmed(ledger, [each for each in due if each.change is not Change.BEGAN], "", now, rang=True)
        due = [each for each in due if each.change is Change.BEGAN]
        self._ledgers[key], due = routed(ledger, due, when, primary, now, self._settings.bridge.alerts)
        return due

    def _confirm(self, key: str, due: Sequence[Notification], now: float) -> None:
        self._ledgers[key] = confirmed(self._ledgers[key], due, "", now, rang=True)
        save_with_spare_space(self._stored)

    def _hand_over(self) -> None:
        folder = exporter_folder(watched_home(self._settings), self._settings)
        with StateFolder(folder, "exporter", Role.ONE_SHOT) as state, suppress(OSError):
            for name, data in self._stored.value.carried.items() if state.held else ():
                stored_format, version, key = name.split(".", 2)
                file = folder / ".".join(filter(None, (stored_format, key, "json")))
                write_atomically(file, msgspec.json.encode({"version": int(version[1:]), "data": data}))
            self._stored.value.carried = {}


def _faults(snapshot: Snapshot, *, unfold: bool = False) -> Observation:
    """Without the sources that could not be read, which the exit code tells of."""
    observation = Observation(snapshot)
    observation.present = {
        key: each._replace(folded=each.folded and not unfold)
        for key, each in observation.present.items()
        if key.kind != SOURCE_UNKNOWN
    }
    return observation


def sources_for(source: str) -> set[str]:
    """The gateway is Kanban's dispatcher."""
    return {source, "gateway"} if source == "kanban" else {source}


def narrowed(snapshot: Snapshot, source: str | None) -> Snapshot:
    """With only what is to be reported."""

    def is_reported(issue: OpenIssue) -> bool:
        in_scope = source in (None, issue.source) or (source == "kanban" and issue.kind in NO_GATEWAY)
        return in_scope and issue.is_fault

    def narrow(profile: Profile) -> Profile:
        return replace(profile, issues=tuple(filter(is_reported, profile.issues)))

    installations = (replace(each, profiles=tuple(map(narrow, each.profiles))) for each in snapshot.installations)
    return replace(snapshot, installations=tuple(installations))


def unreadable(snapshot: Snapshot, source: str | None, required: Collection[str]) -> Iterator[str]:
    """What could not be read, so that silence would be a false calm."""
    ignored = advisory_sources().difference(required)
    for installation in snapshot.installations:
        if installation.failure:
            yield f"{installation.name} ({installation.failure})"
        for gap in not_checked(installation):
            profile = installation.profile(gap.profile)
            is_unread = not gap.source or gap.source in required or (profile and profile.sources[gap.source].is_unread)
            matters = gap.source in ("", *sources_for(source)) if source else gap.source not in ignored
            if is_unread and matters:
                place = f"{installation.name}/{gap.profile}" if snapshot.is_fleet else gap.profile
                yield f"{gap.source or 'the folder'} of {place} ({gap.reason})"
