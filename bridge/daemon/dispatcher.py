"""Every channel's outbox, and what they share: the mutes, Alertmanager's inbox and the log."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from bridge.alertmanager.inbox import Inbox
from bridge.alertmanager.webhook import Relayed
from bridge.alerts.mutes import MuteReader, Mutes, mute_line, with_mutes
from bridge.alerts.routing import ALWAYS, CRITICAL, FALLBACK, primary_of
from bridge.alerts.targets import parse_target
from bridge.channels.channel import Channel
from bridge.daemon.outbox import Outbox
from bridge.model.observation import Observation
from bridge.screen.notes import Notes
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import StateFolder
from exporter.model.issues import Health
from exporter.screen.document import Line, bracketed, line, name, text_of
from exporter.screen.humanize import plural
from exporter.screen.snapshot import Snapshot

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, channels: Sequence[Channel], settings: Settings, state: StateFolder, clock: Clock) -> None:
        for target in settings.bridge.alerts.ring:
            try:
                parse_target(target)
            except SetupError as error:
                raise SetupError(f"`bridge.alerts.ring`: {error}") from None
        self._settings = settings
        self._clock = clock
        self._reader = MuteReader(state.path)
        primary = primary_of(channels)

        def takes_at_once(channel: Channel) -> Callable[[Relayed], bool]:
            return lambda alert: alert.critical if channel.when == CRITICAL else channel.when == ALWAYS or not primary

        in_order = sorted(channels, key=lambda channel: channel is not primary)
        self.inbox = Inbox(state, {channel.key: takes_at_once(channel) for channel in in_order})
        self.inbox.set_muted(self.mutes().covers_all, clock.now())
        self.outboxes = [Outbox(channel, settings, state, self.inbox, self.mutes, clock) for channel in channels]
        for outbox in self.outboxes:
            if outbox.channel.when == FALLBACK:
                outbox.primary = next((each for each in self.outboxes if each.channel is primary), None)
        self._logged_health: Health | None = None
        self._logged_mutes = Mutes(changes=self.mutes().changes)

    def mutes(self) -> Mutes:
        return self._reader.at(self._clock.now(), self._settings)

    def observe(self, snapshot: Snapshot) -> None:
        observation, mutes = (
            Observation(snapshot, self._settings.exporter.required, is_listed=not self._settings.bridge.prometheus.url),
            self.mutes(),
        )
        self._log(snapshot.health, mutes)
        self.inbox.set_muted(mutes.covers_all, self._clock.now())
        for outbox in sorted(self.outboxes, key=lambda each: each.primary is not None):
            outbox.observe(observation)
        self.inbox.save()

    def noted(self, notes: Notes) -> Notes:
        """With the mutes, and with every channel that fails."""
        idle = (each for each in self.outboxes if not each.alerts_waiting)
        remarks = [
            line("⚠️ ", name(each.channel.name), " did not take its last alert", bracketed(name(failure.cause)))
            for each in idle
            if (failure := each.alert_failure)
        ]
        notes = replace(notes, banner=(*notes.banner, *self._banner()), remarks=(*notes.remarks, *remarks))
        return with_mutes(notes, self.mutes(), self._settings)

    def screen_state(self) -> Hashable:
        """It differs whenever `noted` would change the main screen."""
        return self.mutes().mutes, tuple(self._banner())

    def _banner(self) -> Iterator[Line]:
        for outbox in self.outboxes:
            channel = name(outbox.channel.name)
            if (failure := outbox.alert_failure) and (waiting := outbox.alerts_waiting):
                where = line(" to ", channel) if len(self.outboxes) > 1 else None
                yield line(f"📭 {plural(waiting, 'alert')} could not be sent", where, bracketed(name(failure.cause)))
            elif (outage := outbox.ledger.outage) and outage.has_lasted and outbox is not self.outboxes[0]:
                yield line("📭 ", channel, " did not take its last update", bracketed(name(outage.cause)))

    def _log(self, health: Health, mutes: Mutes) -> None:
        if health is not self._logged_health:
            log.info("the status is %s%s", health, f" (it was {self._logged_health})" if self._logged_health else "")
        before, self._logged_health, self._logged_mutes = self._logged_mutes, health, mutes
        for each in before.mutes:
            if each.target not in (other.target for other in mutes.mutes):
                log.info("the mute of %s has ended", name(str(each.target)).text)
        for each in mutes.mutes:
            if each not in before.mutes:
                log.info("%s", text_of(mute_line(each, self._settings)))
        for change in mutes.changes:
            if change.kind == "ack" and change not in before.changes:
                log.info("%s", name(change.text).text)
