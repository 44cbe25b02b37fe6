"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, critical, info, warning
from exporter.probes.gateway import NO_GATEWAY

TELEGRAM_NO_SENDS = critical(
    "telegram_no_sends",
    "Telegram sends are blocked",
    rule="The adapter has refused to send for 2 minutes. Needs the plugin.",
    cost="The adapter refuses every send until polling works again, so no reply and no cron report leaves.",
    hint="Send `/restart`, which may still arrive. If not, check the network and that no other program polls this bot, "
    "then run `hermes gateway restart`.",
    recovery="Telegram sends are no longer blocked",
    by_age=True,
    under=(*NO_GATEWAY, "platform_missing", "platform_down", "telegram_stalled"),
    follows=(UPDATE, "platforms", "gateway"),
    remedies=("restart",),
)
TELEGRAM_STALLED = critical(
    "telegram_stalled",
    "Telegram polling has stalled",
    rule="Polling has made no progress for 5 minutes. Needs the plugin and Hermes 0.22.",
    cost="The gateway may still say connected, but no message reaches the agent.",
    hint="Send `/restart` on another platform if you have one. If not, check that the machine reaches Telegram, then "
    "run `hermes gateway restart`.",
    recovery="Telegram polling has resumed",
    by_age=True,
    under=(*NO_GATEWAY, "platform_missing", "platform_down"),
    follows=(UPDATE, "platforms", "gateway"),
    remedies=("restart",),
)
TELEGRAM_QUIET = info(
    "telegram_quiet",
    "Telegram is unusually quiet",
    rule="No message has come for twice the longest gap of the last 7 days. That time is kept between "
    "`telegram.quiet_min` and `telegram.quiet_max`. Or it has been connected for a day and never heard anything.",
    cost="Either nobody wrote, or the gateway has gone deaf while it still says that it is connected.",
    hint="Write to the agent; `hermes-bridge test-chat telegram` watches it arrive. If the silence is normal, set "
    "`telegram_quiet` to `ignore` under `exporter.severity`.",
    asks=True,
    normal="That is normal",
    recovery="Telegram is no longer quiet",
    by_age=True,
    under=(*NO_GATEWAY, "platform_missing", "platform_down", "owner_blocked", "telegram_stalled", "platform_deaf"),
)
TELEGRAM_SEND_ERRORS = warning(
    "telegram_send_errors",
    "Telegram sends are failing",
    rule="3 sends failed in an hour; the retries of one count once.",
    cost="Replies and cron results come late or not at all.",
    hint="Check that you have not blocked the bot, and send it `/restart`. `hermes logs errors` says why sends fail.",
    recovery="Telegram sends no longer fail",
    under=(*NO_GATEWAY, "platform_missing", "platform_down", "telegram_no_sends"),
)
TELEGRAM_CONFLICT = warning(
    "telegram_conflict",
    "Another program polls the Telegram bot",
    rule="Telegram reported another program on the bot twice in 10 minutes.",
    cost="Each message goes to only one of the two, and after five conflicts Hermes gives up on Telegram.",
    hint="Stop the other gateway or script that has this bot's token, or give it a bot of its own. "
    "If you cannot find it, revoke the token at @BotFather and put the new one into `.env`.",
    recovery="No other program polls the Telegram bot",
    under=(*NO_GATEWAY, "platform_missing", "platform_down"),
)
