"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning
from exporter.probes.gateway import NO_GATEWAY

AGENT_WAITING = warning(
    "agent_waiting",
    "Agent is waiting for you",
    rule="A turn has waited `agent.waiting_after` for an approval or an answer. Needs the plugin.",
    cost="A turn has stopped for an approval or an answer. An approval that times out counts as a refusal.",
    hint="Answer in the chat of that turn, with `/approve` or `/deny` for a command. Or answer in its terminal.",
    recovery="Agent no longer waits",
    subject="platform",
    under=NO_GATEWAY,
)
AGENT_TURN_HUNG = warning(
    "agent_turn_hung",
    "A turn is stuck",
    rule="A turn has made no progress for `agent.hung_after`. Needs the plugin.",
    cost="A tool or a model call has not returned, and later messages in that chat wait behind it.",
    hint="Send `/stop` in that chat. If the turn goes on, send `/restart` or run `hermes gateway restart`.",
    recovery="The turn is no longer stuck",
    subject="platform",
    by_age=True,
    under=(*NO_GATEWAY, "message_unanswered"),
    remedies=("restart",),
)
