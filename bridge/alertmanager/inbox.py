"""Alerts from Alertmanager, from their arrival until every channel has them and no repeat can come."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bridge.alertmanager.webhook import Relayed
from bridge.host.spare_space import save_with_spare_space
from exporter.base.clock import DAY, MINUTE
from exporter.base.state_folder import StateFolder
from exporter.base.store import Format

CAPACITY = 5000
"""Of alerts that wait, and of those whose words are kept."""
MOST_REMEMBERED = 50_000
_REMEMBERED_FOR = 7 * DAY


class _Item(msgspec.Struct, frozen=True, omit_defaults=True):
    alert: Relayed
    heard_at: float
    """Its arrival; once it has been sent, its last repeat."""
    waiting: tuple[str, ...] = ()
    message_ids: dict[str, str] = {}
    """By channel."""
    held: bool = False

    def is_for(self, channel: str) -> bool:
        return channel in self.waiting or channel in self.message_ids

    def with_alert(self, **changes: str) -> "_Item":
        return replace(self, alert=replace(self.alert, **changes))


_ByKey = dict[tuple[str, bool], _Item]


class RefusedPost(msgspec.Struct, frozen=True):
    """The last one since any was taken. Nothing of its text is kept."""

    at: float
    had_token: bool
    """Whether the bridge had one to compare with."""


class _Items(msgspec.Struct, frozen=True):
    items: tuple[_Item, ...] = ()
    refused: RefusedPost | None = None


INBOX_FORMAT = Format("alertmanager", 1, _Items)


class Batch(NamedTuple):
    """One message: alerts that all fire, or are all resolved."""

    alerts: list[Relayed]
    urgent: bool
    reply_to: str | None


class Inbox:
    """The server's threads put in, and the event loop takes out. It holds each series' last firing, and its end."""

    def __init__(self, state: StateFolder, channels: Mapping[str, Callable[[Relayed], bool]]) -> None:
        """Each channel comes with whether it takes an alert at once. Only the first can fill the inbox."""
        self._stored = state.stored(INBOX_FORMAT)
        self._channels = channels
        self._first = next(iter(channels), "")
        self._is_muted = False
        self._changing = threading.Lock()

    def accept(self, alerts: Sequence[Relayed], left_out: int, now: float) -> bool:
        """True once they are on disk. Those that could not be saved are still sent, and their retry is a repeat."""
        with self._changing:
            items = self._kept(now, {alert.id: alert.series for alert in alerts})
            has_room, took_all = sum(self._first in item.waiting for item in items.values()) < CAPACITY, True
            for alert in alerts:
                key = alert.key, alert.resolved
                last = items.get((alert.key, True)) or items.get((alert.key, False))
                if last and (last.alert.id, last.alert.resolved) == (alert.id, alert.resolved):
                    items[key] = last if self._first in last.waiting else replace(last, heard_at=now)
                elif has_room and (last or len(items) < MOST_REMEMBERED):
                    self._add(items, replace(alert, left_out=left_out), now)
                    left_out = 0
                else:
                    took_all = False
            self._stored.value = replace(self._stored.value, refused=None)
            return self._store(items.values()) and took_all

    @property
    def refused(self) -> RefusedPost | None:
        return self._stored.value.refused

    def note_refusal(self, now: float, *, had_token: bool) -> None:
        """At most one write a minute, since anyone can post."""
        with self._changing:
            if not self.refused or self.refused.had_token != had_token or abs(now - self.refused.at) > MINUTE:
                self._stored.value = replace(self._stored.value, refused=RefusedPost(now, had_token))
                self._stored.save()

    def next_batch(self, channel: str) -> Batch | None:
        """What fires goes before what is resolved, so that a recovery has a message to reply to."""
        if not (waiting := [item.alert for item in self._waiting(channel)]):
            return None
        items = self._stored.value.items
        if firing := [alert for alert in waiting if not alert.resolved]:
            over = {item.alert.key for item in items if item.alert.resolved}
            return Batch(firing, any(alert.critical and alert.key not in over for alert in firing), None)
        sent_as = {item.alert.key: item.message_ids.get(channel) for item in items if not item.alert.resolved}
        return Batch(waiting, False, next(filter(None, (sent_as.get(alert.key) for alert in waiting)), None))

    def confirm(self, batch: Batch, channel: str, message_id: str) -> None:
        def sent(item: _Item) -> _Item:
            waiting = tuple(each for each in item.waiting if each != channel)
            return replace(item, waiting=waiting, message_ids=item.message_ids | {channel: message_id})

        alerts = set(batch.alerts)
        self._change(lambda item: item.alert in alerts and channel in item.waiting, sent)

    def arrivals_waiting(self, channel: str) -> list[float]:
        return [item.heard_at for item in self._waiting(channel)]

    def set_muted(self, is_muted: bool, now: float) -> None:
        """What begins to fire while all is muted is held, and is sent afterwards if it still fires."""
        self._is_muted = is_muted
        if not is_muted:
            self._change(lambda item: item.held, lambda item: replace(item, held=False, heard_at=now))

    def fall_back(self, primary: str, fallback: str, heard_before: float) -> None:
        """Hands over what the primary has not taken in time, and the end of whatever was handed over."""
        handed = {item.alert.key for item in self._stored.value.items if item.is_for(fallback)}

        def is_due(item: _Item) -> bool:
            is_late = primary in item.waiting and item.heard_at <= heard_before and not item.held
            return (is_late or (item.alert.resolved and item.alert.key in handed)) and not item.is_for(fallback)

        self._change(is_due, lambda item: replace(item, waiting=(*item.waiting, fallback)))

    def save(self) -> None:
        """For a disk that was full and has room again."""
        if self._stored.problem:
            self._stored.save()

    def _add(self, items: _ByKey, alert: Relayed, now: float) -> None:
        firing, end = items.pop((alert.key, False), None), items.pop((alert.key, True), None)
        item = _Item(alert, now, tuple(channel for channel, takes in self._channels.items() if takes(alert)))
        if not alert.resolved:
            # An end that is still unsent would now be false. Those who missed it are owed the next one.
            told = (dict.fromkeys(() if firing.held else firing.waiting, "") | firing.message_ids) if firing else {}
            owed = {channel: sent_as for channel, sent_as in told.items() if not (end and channel in end.message_ids)}
            item = replace(item, message_ids=owed, held=self._is_muted)
        elif firing and firing.held:
            item = replace(item, waiting=tuple(firing.message_ids))
            items[alert.key, False] = replace(firing, waiting=())
        elif firing:
            items[alert.key, False] = firing
        items[alert.key, alert.resolved] = item

    def _waiting(self, channel: str) -> list[_Item]:
        return [item for item in self._stored.value.items if channel in item.waiting and not item.held]

    def _change(self, applies: Callable[[_Item], bool], changed: Callable[[_Item], _Item]) -> None:
        if any(map(applies, self._stored.value.items)):
            with self._changing:
                self._store(changed(item) if applies(item) else item for item in self._stored.value.items)

    def _store(self, items: Iterable[_Item]) -> bool:
        self._stored.value = replace(self._stored.value, items=tuple(items))
        return save_with_spare_space(self._stored)

    def _kept(self, now: float, series_by_id: Mapping[str, str]) -> _ByKey:
        """The older ones lose their words. None that still fires is forgotten, or its next repeat would ring."""
        items = self._stored.value.items
        waiting = [item for item in items if self._first in item.waiting]
        sent = [item for item in items if self._first not in item.waiting and now - item.heard_at < _REMEMBERED_FOR]
        older, recent = sent[:-CAPACITY], sent[-CAPACITY:]
        over = {item.alert.key for item in older if item.alert.resolved}
        bare = (item.with_alert(summary="", labels="") for item in older if item.alert.key not in over)
        kept = (
            item if item.alert.series else item.with_alert(series=series_by_id.get(item.alert.id, ""))
            for item in (*bare, *recent, *waiting)
        )
        return {(item.alert.key, item.alert.resolved): item for item in kept}
