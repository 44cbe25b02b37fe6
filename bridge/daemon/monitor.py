"""The tick: take a snapshot, and bring every channel up to date with it."""

import asyncio
import logging
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from bridge.alertmanager.message import refusal_advice
from bridge.channels.channel import Channel
from bridge.channels.freshness import LAST_RUN_FORMAT, record_tick
from bridge.channels.interface import Confirmed, Delivery
from bridge.control.remedies import Remedies
from bridge.daemon import metrics
from bridge.daemon.dead_man import DeadMan
from bridge.daemon.dispatcher import Dispatcher
from bridge.daemon.heartbeat import HeartbeatUrl, SignOfLife
from bridge.daemon.outbox import Outbox
from bridge.daemon.reporter import ReportSender
from bridge.daemon.rest import Rest
from bridge.feeds.amend import DEAF, platforms_of
from bridge.feeds.feed import Feed
from bridge.history.keeper import HistoryKeeper
from bridge.history.records import HistoryEvent
from bridge.host.carry_over import note_zone
from bridge.host.port import Port
from bridge.screen.compose import compose, stopped_screen
from bridge.screen.notes import Notes
from bridge.settings import Settings
from bridge.text.render import as_text
from exporter.base.clock import Clock
from exporter.base.inputs import never_the_same, recorded
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format
from exporter.model.metrics import Sample
from exporter.screen.document import Document, Line, bracketed, line, name
from exporter.screen.snapshot import Installation, Snapshot

if TYPE_CHECKING:
    from bridge.control.control import Control

log = logging.getLogger(__name__)

_HISTORY_AWAITED = 0.5


class _LastData(msgspec.Struct):
    at: float | None = None


LAST_DATA_FORMAT = Format("last-data", 1, _LastData)


class Monitor:
    def __init__(
        self, settings: Settings, feed: Feed, state: StateFolder, channels: Sequence[Channel], clock: Clock
    ) -> None:
        """The first channel is the one that the heartbeat and the last confirmation speak for."""
        self.settings = settings
        self.clock = clock
        self.folder = state.path
        self.channels = channels
        self.is_demo = state.path is None
        self.dispatcher = Dispatcher(channels, settings, state, clock)
        self.inbox, self.outboxes = self.dispatcher.inbox, self.dispatcher.outboxes
        self.dead_man = DeadMan(settings, state, clock)
        self.signs_of_life: dict[str, SignOfLife] = {"dead_man": self.dead_man}
        if settings.bridge.heartbeat_url:
            self.signs_of_life["heartbeat"] = HeartbeatUrl(settings.bridge.heartbeat_url)
        self.notices: tuple[Line, ...] = ()
        """About the bridge's own settings; they stand under the top line."""
        self.ports: Sequence[Port] = ()
        self.control: Control | None = None
        self.testing: set[tuple[str, str, str]] = set()
        self.reporter = ReportSender(settings, state, channels, clock)
        self.history = HistoryKeeper(settings, state, clock)
        self.remedies = Remedies(settings, state, clock)
        for outbox in self.outboxes:
            outbox.remedies = self.remedies
            outbox.history, outbox.incident_of = self.history.lines, self.history.incident
        # `once` edits the message before it gives a sign of life, so it shows what came of the last one.
        self._earlier_troubles = state.stored(LAST_RUN_FORMAT).value.troubles if state.role is Role.ONE_SHOT else {}
        self._feed = feed
        self._state = state
        self._last_data = state.stored(LAST_DATA_FORMAT)
        self._started_at = clock.now()
        self.latest: Snapshot | None = None
        self.rest = Rest(settings.bridge.alerts.after, clock)

    @property
    def is_busy(self) -> bool:
        """Closing now would kill an action or a test, or cut off a message that would then be sent again."""
        channels = (*self.channels, *self.reporter.channels)
        is_acting = self.control and self.control.actions.is_running
        return bool(is_acting or self.testing or any(each.calls_under_way for each in channels))

    async def tick(self) -> list[Delivery]:
        """One tick, to its end. The outcome of the screen at each channel."""

        async def serve(outbox: Outbox) -> Delivery:
            outcome = await self.deliver(outbox, snapshot)
            if self.earns_heartbeat(outbox, outcome):
                await asyncio.gather(*(sign.send() for sign in self.signs_of_life.values()))
            return outcome

        snapshot = await self.look()
        await asyncio.to_thread(self.history.catch_up, _HISTORY_AWAITED)  # for its lines in this tick's alerts
        deliveries = await asyncio.gather(*map(serve, self.outboxes))
        await self.dead_man.withdraw_left()
        self.record_tick()
        await self.reporter.send_due()
        return deliveries

    def record_tick(self) -> None:
        """Once a period, and not at every look, which would keep a disk from ever resting."""
        failing = {each.channel.name: each.alert_failure.advice for each in self.outboxes if each.alert_failure}
        record_tick(
            self._state, self.channels, failing, self._troubles(), self.settings.bridge.period, self.clock.now()
        )
        self._last_data.save()

    async def show_stopped(self, channel: Channel) -> Delivery:
        screen = stopped_screen(self.clock.now(), self.settings)
        return await channel.show(lambda _: screen, final=True)

    async def close(self) -> None:
        self.rest.close()
        await asyncio.to_thread(self.history.close)
        await asyncio.gather(*(outbox.channel.close() for outbox in self.outboxes))

    async def look(self) -> Snapshot:
        """Take a snapshot, and enter it in every ledger."""
        for port in self.ports:
            port.take()
        with recorded() as inputs:
            snapshot = await self.snapshot()
        await self.remedies.prepare(snapshot)
        note_zone(self._state, snapshot.zone_name)
        self._state.problems()  # also writes a deleted folder again
        try:
            self.dispatcher.observe(snapshot)
        except Exception as error:
            log.exception("the alerts crashed")
            self.dispatcher.observe(snapshot := self._crashed(error))
        self._enter_in_history(snapshot)
        self.latest = snapshot
        self.rest.note(snapshot, inputs, self._own_state())
        if self.control:
            try:
                self.control.observe(snapshot)
            except Exception:
                log.exception("the buttons crashed; the message and alerts go on")
        return snapshot

    async def glance(self) -> bool:
        """In place of a look. True if the last one still holds, and there is nothing to send."""
        is_waiting = any(outbox.alerts_waiting for outbox in self.outboxes)
        if is_waiting or self.latest is None or not await self.rest.goes_on(self._own_state()):
            return False
        self._enter_in_history(replace(self.latest, taken_at=self.clock.now()))
        return True

    async def snapshot(self) -> Snapshot:
        try:
            snapshot = await self._feed.snapshot()
        except Exception as error:
            log.exception("the scrape crashed")
            snapshot = self._crashed(error)
        if any(installation.failure is None for installation in snapshot.installations):
            self._last_data.value = _LastData(snapshot.updated_at)
        return snapshot

    def screen(self, snapshot: Snapshot, notes: Notes) -> Document:
        problems = self._state.problems() | self.history.problems()
        remarks = [line("⚠️ State file ", name(file), f" is {what}") for file, what in problems.items()]
        for sign in self.signs_of_life.values():
            if sign.failure and not sign.trouble:
                remarks.append(line(f"⚠️ {sign.title} fails", bracketed(name(sign.failure.cause))))
        notes = replace(
            notes,
            banner=(*notes.banner, *self._banner()),
            remarks=(*notes.remarks, *remarks),
            last_good_data_at=self._last_data.value.at,
        )
        return compose(snapshot, self.settings, self.dispatcher.noted(notes))

    def screen_state(self, snapshot: Snapshot) -> Hashable:
        """What about the screen is worth an edit before the period is over."""
        issues = frozenset((issue.key, issue.severity) for issue in snapshot.issues)
        return snapshot.health, issues, self._own_state()

    def plain_screen(self) -> str | None:
        """Of the last look, without the details. Called from the server's threads."""
        return as_text(replace(self.screen(self.latest, Notes()), folds=())) if self.latest else None

    async def deliver(self, outbox: Outbox, snapshot: Snapshot) -> Delivery:
        def compose_screen(notes: Notes) -> Document:
            screen = self.screen(snapshot, replace(notes, delivered=True))
            return self.control.decorate(screen) if self.control and outbox.buttons else screen

        return await outbox.deliver(compose_screen)

    def earns_heartbeat(self, outbox: Outbox, screen: Delivery) -> bool:
        # The terminal takes every screen and has no confirmations: nobody may be looking at it.
        channel = outbox.channel
        reached_someone = isinstance(screen, Confirmed) and (channel.last_confirmed_at or not channel.keeps_screen)
        return outbox is self.outboxes[0] and bool(reached_someone) and not outbox.is_stuck

    def samples(self) -> Iterator[Sample]:
        """Called from the server's threads, hence the copies."""
        yield metrics.LAST_CONFIRMED(self.outboxes[0].channel.last_confirmed_at)
        yield metrics.START_TIME(self._started_at)
        yield metrics.PERIOD(self.settings.bridge.period)
        for each in self.latest.installations if self.latest else ():
            deaf = {issue.subject for issue in each.issues if issue.kind == DEAF}
            for platform in deaf.union(*map(platforms_of, each.profiles)):
                yield metrics.PLATFORM_DEAF(platform in deaf, installation=each.name, platform=platform)
        if self.control:
            yield metrics.LISTENING(self.control.is_listening)
            yield metrics.IGNORED(self.control.poller.ignored)
        failures = {outbox.channel.name.lower(): dict(outbox.failures) for outbox in self.outboxes}
        failures |= {label: dict(sign.failures) for label, sign in self.signs_of_life.items()}
        for channel, by_cause in failures.items():
            yield from (metrics.FAILURES(count, destination=channel, cause=cause) for cause, count in by_cause.items())
        yield from (
            metrics.ALERTS_WAITING(outbox.alerts_waiting, destination=outbox.channel.name.lower())
            for outbox in self.outboxes
        )

    def _enter_in_history(self, snapshot: Snapshot) -> None:
        changes = self.dispatcher.mutes().changes
        self.history.observe(
            snapshot, [HistoryEvent(it.at, it.kind, it.text, it.instance, it.profile) for it in changes]
        )

    def _own_state(self) -> Hashable:
        return self._banner(), self.dispatcher.screen_state()

    def _troubles(self) -> dict[str, str]:
        """Of the monitor's own parts, for the message and for `doctor`."""
        parts: list[Port | SignOfLife] = [*self.ports, *self.signs_of_life.values()]
        return {each.title: each.trouble for each in parts if each.trouble}

    def _banner(self) -> tuple[Line, ...]:
        has_token = bool(self.settings.bridge.alertmanager.token_file)
        refused = refusal_advice(self.inbox.refused, self.clock.now(), has_token=has_token)
        return (
            *self.notices,
            *(line(f"⚠️ {topic}: {text}") for topic, text in (self._earlier_troubles | self._troubles()).items()),
            *([line(f"⚠️ {refused}")] if refused else ()),
            *(self.control.banner() if self.control else ()),
        )

    def _crashed(self, error: Exception) -> Snapshot:
        """A bug must be loud: a bridge that died of it would leave a calm message standing."""
        never_the_same()
        return Snapshot((Installation("bridge", failure=f"crashed: {type(error).__name__}"),), self.clock.now())
