"""Connecting commands and buttons to the running bridge."""

from functools import partial

from bridge.channels.telegram import SERVICE
from bridge.control.control import Control
from bridge.control.request import Monitoring
from bridge.daemon.loop import Daemon
from exporter.base.state_folder import StateFolder


def connect_phone(daemon: Daemon, state: StateFolder, contested: set[int]) -> None:
    """Raises `SetupError` unless the bridge has a bot of its own."""
    monitor = daemon.monitor
    telegram = [outbox for outbox in monitor.outboxes if outbox.channel.name == SERVICE.name]
    monitoring = Monitoring(
        read=monitor.snapshot,
        screen=monitor.screen,
        tick_soon=daemon.tick_soon,
        testing=monitor.testing,
        announced=lambda: [entry for outbox in telegram for entry in outbox.firing],
        history_of=monitor.history.lines,
        record_action=partial(monitor.history.record, "action"),
        remedies=monitor.remedies,
    )
    control = Control(monitor.settings, state, monitor.clock, monitoring, contested)
    monitor.control = telegram[0].buttons = control
    daemon.start_beside("commands", control.run())
