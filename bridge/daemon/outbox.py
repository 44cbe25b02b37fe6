"""All that goes to one channel, with a ledger of its own: the sending around the pure steps of `alerts`."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator

from msgspec.structs import replace

from bridge.alertmanager.inbox import Inbox
from bridge.alertmanager.message import relay_message
from bridge.alerts.ledger import LEDGER_FORMAT, Ledger
from bridge.alerts.message import alert_message
from bridge.alerts.mutes import Mutes
from bridge.alerts.notifications import Notification, confirmed, is_quiet, notifications_due, reply_target, rings
from bridge.alerts.observation import Observation
from bridge.alerts.step import step
from bridge.channels.channel import Channel
from bridge.channels.interface import Composer, Confirmed, Delivery, Failed
from bridge.host.spare_space import save_with_spare_space
from bridge.text.document import Line, bracketed, line, name
from bridge.text.humanize import plural
from exporter.base.clock import MINUTE, Clock
from exporter.base.state_folder import StateFolder
from exporter.settings.schema import Settings

log = logging.getLogger(__name__)

_LONGEST_WAIT = 5 * MINUTE


class Outbox:
    def __init__(self, channel: Channel, settings: Settings, state: StateFolder, inbox: Inbox, clock: Clock) -> None:
        self.channel = channel
        self.failures: Counter[str] = Counter()
        self.alert_failure: Failed | None = None
        self.closing = False
        """Once set, no further alert is begun: it could be cut off between its sending and its record."""
        self._settings = settings
        self._inbox = inbox
        self._clock = clock
        self._ledger = state.stored(LEDGER_FORMAT, channel.name.lower())
        self._has_shown = False
        self._mutes = Mutes()
        self._observation: Observation | None = None
        self._news: list[Notification] = []

    @property
    def alerts_waiting(self) -> int:
        return len(self._news) + len(self._inbox.arrivals_waiting(self.channel.name))

    @property
    def is_stuck(self) -> bool:
        """An alert has waited so long that the operator must be told some other way."""
        return self._has_waited(_LONGEST_WAIT)

    def banner(self) -> Iterator[Line]:
        if self.alert_failure and (waiting := self.alerts_waiting):
            yield line(f"📭 {plural(waiting, 'alert')} could not be sent", bracketed(name(self.alert_failure.cause)))

    def observe(self, observation: Observation, mutes: Mutes) -> None:
        """Called at every tick, also while a send hangs, so that what comes and goes meanwhile is not missed."""
        self._observation, self._mutes = observation, mutes
        alerts, now = self._settings.bridge.alerts, self._clock.now()
        self._keep(
            step(self._ledger.value, observation, now, alerts.after, mutes.covers) if alerts.enabled else Ledger()
        )

    async def deliver(self, compose: Composer) -> Delivery:
        """The screen and whatever alerts are due. The outcome is the screen's."""
        # Alerts that are late go first: under a flood limit, the edit could take every call that is allowed.
        late = self._has_waited(self._settings.bridge.period / 2)
        if late:
            await self._send_alerts()
        outcome = await self._attempt(lambda: self.channel.show(compose))
        if isinstance(outcome, Confirmed) and not self._has_shown and self.channel.last_confirmed_at:
            self._has_shown = True
            log.info("%s shows the status message", self.channel.name)
        if not late:
            await self._send_alerts()
        return outcome

    async def relay(self) -> None:
        """Two messages at most: what fires, and what is resolved."""
        for _ in range(2):
            if self._inbox.arrivals_waiting(self.channel.name) and not self.closing:
                self._note(await self._attempt(self._send_batch))
                if self.alert_failure:
                    return

    async def _send_alerts(self) -> None:
        self.alert_failure = None
        if self._news and (observation := self._observation) and not self.closing:
            self._note(await self._attempt(lambda: self._send_news(observation)))
        await self.relay()

    async def _send_news(self, observation: Observation) -> Delivery:
        news, now = self._news, self._clock.now()
        message, ring = alert_message(news, observation, now, self._settings), rings(news, now, self._settings)
        outcome = await self.channel.alert(message, ring=ring, reply_to=reply_target(news))
        if isinstance(outcome, Confirmed):
            self._keep(confirmed(self._ledger.value, news, outcome.message_id, now, rang=ring))
        return outcome

    async def _send_batch(self) -> Delivery:
        if (batch := self._inbox.next_batch(self.channel.name)) is None:
            return Confirmed()
        ring = batch.urgent and not is_quiet(self._settings, self._clock.now())
        outcome = await self.channel.alert(relay_message(batch.alerts), ring=ring, reply_to=batch.reply_to)
        if isinstance(outcome, Confirmed):
            self._inbox.confirm(batch, self.channel.name, outcome.message_id)
        return outcome

    def _keep(self, ledger: Ledger) -> None:
        now = self._clock.now()
        self._news = notifications_due(ledger, now, self._settings, self._mutes.covers)
        waiting_since = min(ledger.waiting_since or now, now) if self._news else None
        self._ledger.value = replace(ledger, waiting_since=waiting_since)
        save_with_spare_space(self._ledger)

    def _has_waited(self, seconds: float) -> bool:
        since = (self._ledger.value.waiting_since, *self._inbox.arrivals_waiting(self.channel.name))
        return any(self._clock.now() - each > seconds for each in since if each)

    def _note(self, outcome: Delivery) -> None:
        self.alert_failure = outcome if isinstance(outcome, Failed) else None

    async def _attempt(self, call: Callable[[], Awaitable[Delivery]]) -> Delivery:
        try:
            outcome = await call()
        except Exception as error:
            log.exception("delivery to %s crashed", self.channel.name)
            outcome = Failed("crashed", f"a bug in the bridge ({type(error).__name__}); please report it")
        if isinstance(outcome, Failed):
            self.failures[outcome.cause] += 1
        log.debug("%s: %s", self.channel.name, outcome.cause if isinstance(outcome, Failed) else "confirmed")
        return outcome
