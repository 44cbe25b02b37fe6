"""Alerts from Alertmanager, from their arrival until every destination has them and no repeat can come."""

import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bridge.alertmanager.webhook import Relayed
from bridge.host.spare_space import save_with_spare_space
from exporter.base.clock import DAY
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format

CAPACITY = 5000
_REMEMBERED_FOR = 7 * DAY


class _Item(msgspec.Struct, frozen=True, omit_defaults=True):
    alert: Relayed
    heard_at: float
    """Its arrival; once it has been sent, its last repeat."""
    waiting: tuple[str, ...] = ()
    message_ids: dict[str, str] = {}
    """By destination."""


class _Items(msgspec.Struct, frozen=True):
    items: tuple[_Item, ...] = ()


INBOX_FORMAT = Format("alertmanager", 1, _Items)


class Batch(NamedTuple):
    """One message: alerts that all fire, or are all resolved."""

    alerts: list[Relayed]
    urgent: bool
    reply_to: str | None


class Inbox:
    """The server's threads put in, and the event loop takes out."""

    def __init__(self, state: StateFolder, destinations: Collection[str]) -> None:
        self._stored = state.stored(INBOX_FORMAT)
        self._destinations = tuple(destinations)
        self._changing = threading.Lock()

    def accept(self, alerts: Sequence[Relayed], left_out: int, now: float) -> bool:
        """True once they are on disk. Those that could not be saved are still sent, and their retry is a repeat."""
        with self._changing:
            items = {(item.alert.id, item.alert.resolved): item for item in self._kept(now)}
            has_room = len(items) < CAPACITY or any(not self._waits(item) for item in items.values())
            for alert in alerts:
                if (known := items.get((alert.id, alert.resolved))) is not None:
                    items[alert.id, alert.resolved] = known if self._waits(known) else replace(known, heard_at=now)
                elif has_room:
                    items[alert.id, alert.resolved] = _Item(replace(alert, left_out=left_out), now, self._destinations)
                    left_out = 0
                else:
                    return False
            self._stored.value = _Items(tuple(items.values()))
            return save_with_spare_space(self._stored)

    def next_batch(self, destination: str) -> Batch | None:
        """What fires goes before what is resolved, so that a recovery has a message to reply to."""
        items = self._stored.value.items
        waiting = [item.alert for item in items if destination in item.waiting]
        if firing := [alert for alert in waiting if not alert.resolved]:
            over = {item.alert.id for item in items if item.alert.resolved}
            return Batch(firing, any(alert.critical and alert.id not in over for alert in firing), None)
        if not waiting:
            return None
        sent_as = {item.alert.id: item.message_ids.get(destination) for item in items if not item.alert.resolved}
        return Batch(waiting, False, next(filter(None, (sent_as.get(alert.id) for alert in waiting)), None))

    def confirm(self, batch: Batch, destination: str, message_id: str) -> None:
        def sent(item: _Item) -> _Item:
            waiting = tuple(each for each in item.waiting if each != destination)
            return replace(item, waiting=waiting, message_ids=item.message_ids | {destination: message_id})

        alerts = set(batch.alerts)
        with self._changing:
            items = self._stored.value.items
            self._stored.value = _Items(tuple(sent(item) if item.alert in alerts else item for item in items))
            save_with_spare_space(self._stored)

    def arrivals_waiting(self, destination: str) -> list[float]:
        return [item.heard_at for item in self._stored.value.items if destination in item.waiting]

    def save(self) -> None:
        """For a disk that was full and has room again."""
        if self._stored.problem:
            self._stored.save()

    def _waits(self, item: _Item) -> bool:
        """Only for the first destination: a dead second one must not fill the inbox and so hold up the first."""
        return any(first in item.waiting for first in self._destinations[:1])

    def _kept(self, now: float) -> list[_Item]:
        items = self._stored.value.items
        waiting = [item for item in items if self._waits(item)]
        recent = [item for item in items if not self._waits(item) and now - item.heard_at < _REMEMBERED_FOR]
        recent.sort(key=lambda item: item.heard_at)
        return [*recent[max(0, len(recent) + len(waiting) - CAPACITY) :], *waiting]
