"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning
from exporter.probes.gateway import NO_GATEWAY

REPLY_LOST = warning(
    "reply_lost",
    "A reply was not delivered",
    rule="A chat reply failed or was abandoned in the last 24 hours, and none was delivered on that platform since.",
    cost="The agent did the work, but its answer never reached the chat, and no later one has.",
    hint="Send `/restart`, or run `hermes gateway restart`: it sends the last day's failed replies again.",
    recovery="Replies no longer fail",
    subject="platform",
    under=(*NO_GATEWAY, "platform_missing", "platform_down"),
    remedies=("restart",),
)
