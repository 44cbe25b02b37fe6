"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import critical, info
from exporter.probes.gateway import NO_GATEWAY

_NOT_CONNECTED = (*NO_GATEWAY, "platform_missing", "platform_down")

PLATFORM_DEAF = critical(
    "platform_deaf",
    "The agent does not hear",
    rule="No message arrived in the 2 minutes of `/test` or `hermes-bridge test-chat`, and none has since. The bridge "
    "raises it, so it is a series of `hermes_bridge_platform_deaf` and not of `hermes_issue`.",
    cost="The gateway says that it is connected, but what you write there does not reach the agent.",
    hint="If you did not write in time, write now: any message ends this. Otherwise run `hermes gateway restart`, then "
    "`hermes-bridge test-chat {id}`. If it stays deaf, check that Hermes allows your user and may read the chat.",
    recovery="The agent hears again",
    subject="platform",
    under=(*_NOT_CONNECTED, "telegram_stalled"),
    remedies=("restart",),
    source="bridge",
)
PLATFORM_QUIET = info(
    "platform_quiet",
    "Unusually quiet",
    rule="No message has come for twice the longest gap of the week before the last one, and for at least 6 hours, or "
    "a day while less than 3 days are known. Or it has been connected for a day and never heard anything. Telegram "
    "has `telegram_quiet` instead.",
    cost="Either nobody wrote, or the gateway has gone deaf there while it still says that it is connected.",
    hint="Write to the agent there; `hermes-bridge test-chat {id}` watches it arrive. If the silence is normal, set "
    "`platform_quiet:{id}` to `ignore` under `exporter.severity`.",
    subject="platform",
    by_age=True,
    asks=True,
    normal="That is normal",
    under=(*_NOT_CONNECTED, "owner_blocked", "platform_deaf"),
)
