"""Alerts from Alertmanager, from their arrival until every channel has them and no repeat can come."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bridge.alertmanager.webhook import Relayed
from bridge.host.spare_space import save_with_spare_space
from exporter.base.clock import DAY
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format

CAPACITY = 5000
"""Of alerts that wait, and of those whose words are kept."""
MOST_FIRING = 50_000
_REMEMBERED_FOR = 7 * DAY


class _Item(msgspec.Struct, frozen=True, omit_defaults=True):
    alert: Relayed
    heard_at: float
    """Its arrival; once it has been sent, its last repeat."""
    waiting: tuple[str, ...] = ()
    message_ids: dict[str, str] = {}
    """By channel."""

    def is_for(self, channel: str) -> bool:
        return channel in self.waiting or channel in self.message_ids

    def without(self, channel: str) -> "_Item":
        return replace(self, waiting=tuple(each for each in self.waiting if each != channel))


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

    def __init__(self, state: StateFolder, channels: Mapping[str, Callable[[Relayed], bool]]) -> None:
        """Each channel comes with whether it takes an alert at once. Only the first can fill the inbox."""
        self._stored = state.stored(INBOX_FORMAT)
        self._channels = channels
        self._first = next(iter(channels), "")
        self._changing = threading.Lock()

    def accept(self, alerts: Sequence[Relayed], left_out: int, now: float) -> bool:
        """True once they are on disk. Those that could not be saved are still sent, and their retry is a repeat."""
        with self._changing:
            items = {(item.alert.id, item.alert.resolved): item for item in self._kept(now)}
            ended = {
                item.alert.series or item.alert.id: item.alert.id for item in items.values() if item.alert.resolved
            }
            has_room = sum(self._first in item.waiting for item in items.values()) < CAPACITY
            has_room_for_all = True
            for alert in alerts:
                if not alert.resolved and (earlier := ended.pop(alert.series, None) or ended.pop(alert.id, None)):
                    # It fires again, perhaps with the same start. An end that is still unsent would now be false.
                    items.pop((earlier, False), None)
                    items.pop((earlier, True), None)
                if (known := items.get(key := (alert.id, alert.resolved))) is not None:
                    items[key] = known if self._first in known.waiting else replace(known, heard_at=now)
                elif has_room and (alert.resolved or len(items) < MOST_FIRING + CAPACITY):
                    waiting = tuple(channel for channel, takes in self._channels.items() if takes(alert))
                    items[key], left_out = _Item(replace(alert, left_out=left_out), now, waiting), 0
                    ended |= {alert.series: alert.id} if alert.resolved else {}
                else:
                    has_room_for_all = False
            return self._store(items.values()) and has_room_for_all

    def next_batch(self, channel: str, *, muted: bool) -> Batch | None:
        """What fires goes before what is resolved, so that a recovery has a message to reply to."""
        items, waiting = self._stored.value.items, [item.alert for item in self._waiting(channel, muted)]
        if firing := [alert for alert in waiting if not alert.resolved]:
            over = {item.alert.id for item in items if item.alert.resolved}
            return Batch(firing, any(alert.critical and alert.id not in over for alert in firing), None)
        if not waiting:
            return None
        sent_as = {item.alert.id: item.message_ids.get(channel) for item in items if not item.alert.resolved}
        return Batch(waiting, False, next(filter(None, (sent_as.get(alert.id) for alert in waiting)), None))

    def confirm(self, batch: Batch, channel: str, message_id: str) -> None:
        alerts = set(batch.alerts)
        with self._changing:
            self._store(
                replace(item.without(channel), message_ids=item.message_ids | {channel: message_id})
                if item.alert in alerts and channel in item.waiting
                else item
                for item in self._stored.value.items
            )

    def arrivals_waiting(self, channel: str, *, muted: bool = False) -> list[float]:
        return [item.heard_at for item in self._waiting(channel, muted)]

    def hold(self, now: float) -> None:
        """While all is muted: what comes and goes is dropped, and what still fires has not begun to wait."""
        with self._changing:
            items = self._stored.value.items
            unsent = {item.alert.id for item in items if item.waiting and not (item.alert.resolved or item.message_ids)}
            over = {item.alert.id for item in items if item.alert.resolved}
            if unsent:
                self._store(
                    replace(item, heard_at=now, waiting=() if item.alert.id in over else item.waiting)
                    if item.alert.id in unsent
                    else item
                    for item in items
                )

    def fall_back(self, primary: str, fallback: str, heard_before: float) -> None:
        """Hands over what the primary has not taken in time, and the end of whatever was handed over."""
        with self._changing:
            items = self._stored.value.items
            handed = {item.alert.id for item in items if item.is_for(fallback)}
            overdue = {item.alert.id for item in items if primary in item.waiting and item.heard_at <= heard_before}

            def is_due(item: _Item) -> bool:
                is_late = item.alert.id in overdue and primary in item.waiting
                return (is_late or (item.alert.resolved and item.alert.id in handed)) and not item.is_for(fallback)

            if any(map(is_due, items)):
                self._store(
                    replace(item, waiting=(*item.waiting, fallback)) if is_due(item) else item for item in items
                )

    def save(self) -> None:
        """For a disk that was full and has room again."""
        if self._stored.problem:
            self._stored.save()

    def _waiting(self, channel: str, muted: bool) -> list[_Item]:
        waiting = [item for item in self._stored.value.items if channel in item.waiting]
        held = {item.alert.id for item in waiting if not item.alert.resolved} if muted else ()
        return [item for item in waiting if item.alert.id not in held]

    def _store(self, items: Iterable[_Item]) -> bool:
        self._stored.value = _Items(tuple(items))
        return save_with_spare_space(self._stored)

    def _kept(self, now: float) -> list[_Item]:
        """Of the older ones, only what tells a repeat: none that still fires is forgotten, or it would ring again."""
        items = self._stored.value.items
        waiting = [item for item in items if self._first in item.waiting]
        sent = [item for item in items if self._first not in item.waiting and now - item.heard_at < _REMEMBERED_FOR]
        older, recent = sent[:-CAPACITY], sent[-CAPACITY:]
        over = {item.alert.id for item in older if item.alert.resolved}
        bare = (
            replace(item, alert=replace(item.alert, summary="", labels=""))
            for item in older
            if item.alert.id not in over
        )
        return [*bare, *recent, *waiting]
