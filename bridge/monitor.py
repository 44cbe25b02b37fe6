"""The tick: take a snapshot, and bring every destination up to date with it."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from bridge import metrics
from bridge.alerts.inbox import Inbox
from bridge.alerts.mutes import MuteReader
from bridge.alerts.sighting import Sighting
from bridge.destination import Confirmed, Destination, Outcome
from bridge.heartbeat import Heartbeat
from bridge.lane import Lane
from bridge.scrape.feed import Feed
from bridge.scrape.snapshot import Installation, Snapshot
from bridge.screen.compose import compose
from bridge.screen.document import Document, bracketed, line, name
from bridge.screen.notes import Notes
from exporter.clock import Clock
from exporter.metrics import Sample
from exporter.settings.schema import Settings
from exporter.state import StateFolder
from exporter.store import Format

log = logging.getLogger(__name__)


class _LastData(msgspec.Struct):
    at: float | None = None


LAST_DATA_FORMAT = Format("last-data", 1, _LastData)


class Monitor:
    def __init__(
        self, settings: Settings, feed: Feed, state: StateFolder, destinations: Sequence[Destination], clock: Clock
    ) -> None:
        """The first destination is the one that the heartbeat and the last confirmation speak for."""
        self.settings = settings
        self.clock = clock
        self.inbox = Inbox(state, [destination.name for destination in destinations])
        self.lanes = [Lane(destination, settings, state, self.inbox, clock) for destination in destinations]
        self.heartbeat = Heartbeat(settings.bridge.heartbeat_url) if settings.bridge.heartbeat_url else None
        self._feed = feed
        self._state = state
        self._last_data = state.stored(LAST_DATA_FORMAT)
        self._mutes = MuteReader(state.path)
        self._started_at = clock.now()

    async def tick(self) -> list[Outcome]:
        """One tick, to its end. The outcome of the screen at each destination."""

        async def serve(lane: Lane) -> Outcome:
            outcome = await self.deliver(lane, snapshot)
            if self.heartbeat and self.earns_heartbeat(lane, outcome):
                await self.heartbeat.send()
            return outcome

        snapshot = await self.look()
        return await asyncio.gather(*map(serve, self.lanes))

    async def close(self) -> None:
        await asyncio.gather(*(lane.destination.close() for lane in self.lanes))

    async def look(self) -> Snapshot:
        """Take a snapshot, and enter it in every ledger."""
        snapshot = await self.snapshot()
        try:
            self._observe(snapshot)
        except Exception as error:
            log.exception("the alerts crashed")
            self._observe(snapshot := self._crashed(error))
        self.inbox.save()
        return snapshot

    async def snapshot(self) -> Snapshot:
        try:
            snapshot = await self._feed.snapshot()
        except Exception as error:
            log.exception("the scrape crashed")
            snapshot = self._crashed(error)
        if any(installation.failure is None for installation in snapshot.installations):
            self._last_data.value = _LastData(snapshot.updated_at)
            self._last_data.save()
        return snapshot

    def screen(self, snapshot: Snapshot, notes: Notes) -> Document:
        remarks = [line("⚠️ State file ", name(file), f" is {what}") for file, what in self._state.problems().items()]
        if self.heartbeat and self.heartbeat.failure:
            remarks.append(line("⚠️ `heartbeat_url` fails", bracketed(name(self.heartbeat.failure))))
        notes = replace(
            notes,
            remarks=(*notes.remarks, *remarks),
            last_good_data_at=self._last_data.value.at,
            is_muted=self._mutes.at(self.clock.now()).covers,
        )
        return compose(snapshot, self.settings, notes)

    async def deliver(self, lane: Lane, snapshot: Snapshot) -> Outcome:
        return await lane.deliver(
            lambda notes: self.screen(snapshot, replace(notes, banner=(*notes.banner, *lane.banner()), delivered=True))
        )

    def earns_heartbeat(self, lane: Lane, screen: Outcome) -> bool:
        # The terminal takes every screen and has no confirmations: nobody may be looking at it.
        reached_someone = isinstance(screen, Confirmed) and lane.destination.last_confirmed_at is not None
        return lane is self.lanes[0] and reached_someone and not lane.is_stuck

    def samples(self) -> Iterator[Sample]:
        """Called from the server's threads, hence the copies."""
        yield metrics.LAST_CONFIRMED(self.lanes[0].destination.last_confirmed_at)
        yield metrics.START_TIME(self._started_at)
        yield metrics.PERIOD(self.settings.bridge.period)
        failures = {lane.destination.name.lower(): dict(lane.failures) for lane in self.lanes}
        if self.heartbeat:
            failures["heartbeat"] = dict(self.heartbeat.failures)
        for destination, by_cause in failures.items():
            yield from (
                metrics.FAILURES(count, destination=destination, cause=cause) for cause, count in by_cause.items()
            )
        yield from (
            metrics.ALERTS_WAITING(lane.alerts_waiting, destination=lane.destination.name.lower())
            for lane in self.lanes
        )

    def _observe(self, snapshot: Snapshot) -> None:
        sighting = Sighting(snapshot, self.settings.exporter.required)
        for lane in self.lanes:
            lane.observe(sighting, self._mutes.at(self.clock.now()))

    def _crashed(self, error: Exception) -> Snapshot:
        """A bug must be loud: a bridge that died of it would leave a calm message standing."""
        return Snapshot((Installation("bridge", failure=f"crashed: {type(error).__name__}"),), self.clock.now())
