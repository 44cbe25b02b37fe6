"""The bridge's own metrics. They are kept out of the exporter's registry, which never serves them."""

from exporter.model.metrics import Metric

LAST_CONFIRMED = Metric(
    "hermes_bridge_last_confirmed_timestamp_seconds",
    "gauge",
    "When the status message was last confirmed: by Telegram, or by Discord where that is the only destination.",
    (),
)
START_TIME = Metric("hermes_bridge_start_time_seconds", "gauge", "When the bridge started.", ())
PERIOD = Metric("hermes_bridge_period_seconds", "gauge", "Time between edits while nothing changes.", ())
FAILURES = Metric(
    "hermes_bridge_failures_total",
    "counter",
    "Edits, alerts and heartbeats that were not confirmed.",
    ("destination", "cause"),
)
ALERTS_WAITING = Metric(
    "hermes_bridge_alerts_waiting", "gauge", "Alerts that are due and not yet confirmed.", ("destination",)
)
LISTENING = Metric("hermes_bridge_commands_up", "gauge", "1 while the bot's commands and taps reach the bridge.", ())
IGNORED = Metric(
    "hermes_bridge_ignored_updates_total", "counter", "Messages and taps from people or chats that are not allowed.", ()
)
PLATFORM_DEAF = Metric(
    "hermes_bridge_platform_deaf",
    "gauge",
    "1 from a test in which the platform heard nothing until its next message.",
    ("installation", "platform"),
)

BRIDGE_METRICS = (PLATFORM_DEAF, LAST_CONFIRMED, START_TIME, PERIOD, FAILURES, ALERTS_WAITING, LISTENING, IGNORED)
