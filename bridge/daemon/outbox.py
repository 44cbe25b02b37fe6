"""All that goes to one channel, with a ledger of its own: the sending around the pure steps of `alerts`."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from bridge.alertmanager.inbox import Inbox
from bridge.alertmanager.message import relay_message
from bridge.alerts.ledger import LEDGER_FORMAT, AlertLedger, Entry
from bridge.alerts.message import Precedents, alert_message
from bridge.alerts.mutes import Mutes
from bridge.alerts.notifications import Notification, confirmed, is_quiet, notifications_due, reply_target, rings
from bridge.alerts.routing import outage_notice, routed, with_edit
from bridge.alerts.step import step, waits_for_nothing, with_acknowledgements
from bridge.channels.channel import Channel
from bridge.channels.interface import Composer, Confirmed, Delivery, Failed
from bridge.control.remedies import Remedies
from bridge.daemon.terminal import Terminal
from bridge.history.records import Incident
from bridge.host.spare_space import save_with_spare_space
from bridge.model.observation import Observation
from bridge.settings import Settings
from exporter.base.clock import MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.screen.document import Document, text_of
from exporter.screen.snapshot import OpenIssue, Snapshot

log = logging.getLogger(__name__)

_LONGEST_WAIT = 5 * MINUTE
_NOTHING = Confirmed()
"""Nothing waited to be sent."""
_LOGGED = ("🔴", "🟡", "⚪", "❔", "✅", "☑️", "📭")
"""What begins each heading of a message."""


class AlertButtons(Protocol):
    async def attach(self, message: Document, issues: Sequence[OpenIssue], snapshot: Snapshot) -> Document: ...

    def sent(self, message: Document, message_id: str) -> None:
        """`message` is what `attach` gave."""


_LONGEST_REST = 300.0


class Outbox:
    def __init__(
        self,
        channel: Channel,
        settings: Settings,
        state: StateFolder,
        inbox: Inbox,
        mutes: Callable[[], Mutes],
        clock: Clock,
    ) -> None:
        self.channel = channel
        self.primary: Outbox | None = None
        """The one that this is a fallback for."""
        self.buttons: AlertButtons | None = None
        self.remedies: Remedies | None = None
        self.history: Precedents | None = None
        self.incident_of: Callable[[OpenIssue], Incident | None] = lambda _: None
        self.failures: Counter[str] = Counter()
        self.alert_failure: Failed | None = None
        self.closing = False
        """Once set, no further alert is begun: it could be cut off between its sending and its record."""
        self._settings = settings
        self._inbox = inbox
        self._mutes = mutes
        self._clock = clock
        self._stored = state.stored(LEDGER_FORMAT, channel.key.lower())
        self._has_shown = False
        self._observation: Observation | None = None
        self._due: list[Notification] = []
        self._at_rest: tuple[object, AlertLedger | None, float] = None, None, 0
        """What was present when a step last changed nothing, the ledger, and the time."""

    @property
    def ledger(self) -> AlertLedger:
        return self._stored.value

    @property
    def firing(self) -> list[Entry]:
        return [entry for entry in self.ledger.entries if entry.is_firing]

    @property
    def alerts_waiting(self) -> int:
        return len(self._due) + len(self._inbox.arrivals_waiting(self.channel.key))

    @property
    def is_stuck(self) -> bool:
        """An alert has waited so long that the operator must be told some other way."""
        return self._has_waited(_LONGEST_WAIT)

    def observe(self, observation: Observation) -> None:
        """Called at every look, also while a send hangs, so that what comes and goes meanwhile is not missed."""
        self._observation, alerts, now = observation, self._settings.bridge.alerts, self._clock.now()
        if self.primary:
            self._inbox.fall_back(self.primary.channel.key, self.channel.key, now - alerts.fallback_after)
        if alerts.enabled:
            self._keep(self._stepped(observation, now))
        else:
            self._keep(replace(self.ledger, entries=()))

    def _stepped(self, observation: Observation, now: float) -> AlertLedger:
        ledger, (present, rested, since) = self.ledger, self._at_rest
        if observation.present is present and ledger is rested and 0 <= now - since < _LONGEST_REST:
            return ledger
        stepped = step(ledger, observation, now, self._settings.bridge.alerts.after, self._mutes())
        if stepped == ledger and waits_for_nothing(ledger, observation):
            self._at_rest = observation.present, ledger, now
        return stepped

    async def deliver(self, compose: Composer) -> Delivery:
        """The screen and whatever alerts are due. The outcome is the screen's."""
        # Alerts that are late go first: under a flood limit, the edit could take every call that is allowed.
        late = self._has_waited(self._settings.bridge.period / 2)
        if late:
            await self.send_alerts()
        outcome = await self._attempt(lambda: self.channel.show(compose))
        failure = (outcome.cause, outcome.advice) if isinstance(outcome, Failed) else None
        self._stored.value = with_edit(self.ledger, failure, self._clock.now(), self._settings.bridge.alerts)
        save_with_spare_space(self._stored)
        if not failure and not self._has_shown and self.channel.last_confirmed_at:
            self._has_shown = True
            log.info("%s shows the status message", self.channel.name)
        if not late:
            await self.send_alerts()
        return outcome

    async def send_alerts(self) -> None:
        """One message of ours at most. Of Alertmanager's, one of what fires and one of what is resolved."""
        for send in (self._send_outage, self._send_due, self._send_batch, self._send_batch):
            if not self.closing and (outcome := await self._attempt(send)) is not _NOTHING:
                self.alert_failure = outcome if isinstance(outcome, Failed) else None
                if self.alert_failure and send == self._send_batch:
                    return

    async def _send_due(self) -> Delivery:
        if self._due:
            self._keep(self.ledger)  # a mute may have come since the look
        if not (due := self._due) or self._observation is None:
            return _NOTHING
        now = self._clock.now()
        dated = [Notification(change, self._as_recorded(entry)) for change, entry in due]
        message = alert_message(dated, self._observation, now, self._settings, self.history)
        ring = rings(due, now, self._settings)
        attach = self.buttons.attach if self.buttons else self.remedies.advise if self.remedies else None
        if attach and (firing := [entry.issue for change, entry in due if not change.is_an_end]):
            try:
                message = await attach(message, firing, self._observation.snapshot)
            except Exception:
                log.exception("the alert goes without its buttons and remedies")
        outcome = await self._alert(message, ring, reply_target(due))
        if isinstance(outcome, Confirmed):
            self._keep(confirmed(self.ledger, due, outcome.message_id, now, rang=ring))
            if self.buttons:
                self.buttons.sent(message, outcome.message_id)
        return outcome

    def _as_recorded(self, entry: Entry) -> Entry:
        """With the history's times, which are the more exact, if it has this as one incident."""
        incident = self.incident_of(entry.issue)
        if incident is None or entry.flapping or not (entry.began_at or 0) <= incident.began_at <= entry.changed_at:
            return entry
        return replace(entry, began_at=incident.began_at, ended_at=incident.ended_at or entry.ended_at)

    async def _send_batch(self) -> Delivery:
        if (batch := self._inbox.next_batch(self.channel.key)) is None:
            return _NOTHING
        ring = batch.urgent and not is_quiet(self._settings, self._clock.now())
        outcome = await self._alert(relay_message(batch.alerts), ring, batch.reply_to)
        if isinstance(outcome, Confirmed):
            self._inbox.confirm(batch, self.channel.key, outcome.message_id)
        return outcome

    async def _send_outage(self) -> Delivery:
        primary, was_told = self.primary, self.ledger.told_of_outage
        notice = primary and outage_notice(primary.channel.name, primary.ledger.outage, was_told, self._settings)
        if not notice or (self._mutes().covers_all and not was_told):
            return _NOTHING
        outcome = await self._alert(notice, False, None)
        if isinstance(outcome, Confirmed):
            self._keep(replace(self.ledger, told_of_outage=not was_told))
        return outcome

    async def _alert(self, message: Document, ring: bool, reply_to: str | None) -> Delivery:
        outcome = await self.channel.alert(message, ring=ring, reply_to=reply_to)
        if isinstance(outcome, Confirmed) and not isinstance(self.channel.receiver, Terminal):  # it is the log
            for heading in (text for text in map(text_of, message.lines) if text.startswith(_LOGGED)):
                log.info("sent to %s: %s", self.channel.name, heading)
        return outcome

    def _keep(self, ledger: AlertLedger) -> None:
        now, mutes, primary = self._clock.now(), self._mutes(), self.primary.ledger if self.primary else None
        ledger = with_acknowledgements(ledger, mutes, now)
        due = notifications_due(ledger, now, self._settings, mutes)
        ledger, self._due = routed(ledger, due, self.channel.when, primary, now, self._settings.bridge.alerts)
        if ledger != self.ledger:
            self._stored.value = ledger
            save_with_spare_space(self._stored)

    def _has_waited(self, seconds: float) -> bool:
        since = (self.ledger.waiting_since, *self._inbox.arrivals_waiting(self.channel.key))
        return any(self._clock.now() - each > seconds for each in since if each)

    async def _attempt(self, call: Callable[[], Awaitable[Delivery]]) -> Delivery:
        try:
            outcome = await call()
        except Exception as error:
            log.exception("delivery to %s crashed", self.channel.name)
            outcome = Failed("crashed", f"a bug in the bridge ({type(error).__name__}); please report it")
        if isinstance(outcome, Failed):
            self.failures[outcome.cause] += 1
        if outcome is not _NOTHING:
            log.debug("%s: %s", self.channel.name, outcome.cause if isinstance(outcome, Failed) else "confirmed")
        return outcome
