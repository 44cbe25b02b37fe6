"""The metrics of commands. They have no samples while commands are off."""

from exporter.model.metrics import Metric

LISTENING = Metric("hermes_bridge_commands_up", "gauge", "1 while the bot's commands and taps reach the bridge.", ())
IGNORED = Metric(
    "hermes_bridge_ignored_updates_total", "counter", "Messages and taps from people or chats that are not allowed.", ()
)

CONTROL_METRICS = (LISTENING, IGNORED)
