"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import ANY_SECTION, UPDATE, Case, critical, warning
from exporter.probes.gateway import NO_GATEWAY
from exporter.probes.gateway.liveness import STOPPED

GATEWAY_DOWN = critical(
    "gateway_down",
    "Gateway is down",
    rule="A gateway once ran here and is not up. The reason says how it ended. "
    "One that a terminal started, and that left for want of work, is at rest and raises nothing.",
    cost="The agent answers no message, runs no cron job and starts no Kanban worker.",
    hint="Run `hermes gateway start`. If it stops again, `hermes logs errors` says why.",
    recovery="Gateway is back",
    by_reason={STOPPED: Case("Gateway was stopped", "When you are ready, run `hermes gateway start`.", planned=True)},
    under=("gateway_restart_loop",),
    follows=(UPDATE, ANY_SECTION),
    remedies=("restart",),
)
GATEWAY_FROZEN = critical(
    "gateway_frozen",
    "Gateway is frozen",
    rule="The process lives, but its heartbeat is older than `gateway.frozen_after`.",
    cost="The process exists, so a service manager sees nothing wrong, but it does no work.",
    hint="It cannot read your chat now. Run `hermes gateway restart`, and check that the machine has memory left.",
    recovery="Gateway is no longer frozen",
    by_age=True,
    follows=(UPDATE,),
    remedies=("restart",),
)
GATEWAY_RESTART_LOOP = critical(
    "gateway_restart_loop",
    "Gateway keeps restarting",
    rule="It started 5 times in 10 minutes, not counting planned restarts.",
    cost="It starts and dies, over and over, and every turn under way is lost each time.",
    hint="Stop the service and run `hermes gateway run` in a terminal to see why it exits.",
    recovery="Gateway has stopped restarting",
    follows=(UPDATE, ANY_SECTION),
)
PROFILE_PARKED = critical(
    "profile_parked",
    "Profile is not served",
    rule="The running gateway lists the profile among those that it could not take on. Your own `gateway.parked` file "
    "raises nothing.",
    cost="This profile answers no message and runs no job, while the others work.",
    hint="Run `hermes gateway status` to see why. Mend that, and send /restart to another profile.",
    recovery="Profile is no longer parked",
    subject="profile",
    under=("file_unreadable", "database_corrupt"),
    explains=lambda *_: True,
)
GATEWAY_DESCRIPTORS_LOW = warning(
    "gateway_descriptors_low",
    "Gateway is running out of file descriptors",
    rule="85% of the file descriptor limit is in use.",
    cost="At the limit it can open no file and no connection, and fails in ways that look unrelated.",
    hint="Send /restart, or run `hermes gateway restart`. If it comes back, raise `LimitNOFILE`.",
    recovery="Gateway is no longer short of file descriptors",
    follows=(UPDATE,),
    remedies=("restart",),
)
DISPATCH_HALTED = warning(
    "dispatch_halted",
    "Hermes is paused",
    rule="An `ESTOP` file halts cron and Kanban dispatch.",
    cost="Someone used the emergency stop. No job, card or new chat turn starts until it is lifted.",
    hint="When it is safe, send /pause off, or run `hermes resume`.",
    recovery="Hermes is no longer paused",
)
PLATFORM_DOWN = warning(
    "platform_down",
    "Platform is down",
    rule="It has been disconnected for `gateway.platform_grace`. A fatal error is critical at once. "
    "It is also critical if no platform is left.",
    cost="The gateway runs, but messages on that platform neither arrive nor leave.",
    hint="Send /restart from another platform, or run `hermes gateway restart`. Check its token and the network.",
    recovery="Platform is no longer down",
    subject="platform",
    by_age=True,
    under=(*NO_GATEWAY, "file_unreadable", "config_invalid", "platform_missing"),
    follows=(UPDATE, "platforms", "gateway"),
    remedies=("restart",),
)
PLATFORM_MISSING = warning(
    "platform_missing",
    "Platform is missing",
    rule="It is enabled or was in use in the last 7 days, but this gateway lacks it. "
    "It is critical if no platform is left.",
    cost="The gateway started without it, for want of its token or library, and does not try to connect.",
    hint="Put its token back into `.env` and run `hermes gateway restart`; on another platform you can tell the agent "
    "to. If you dropped it on purpose, run `hermes config set platforms.{id}.enabled false`.",
    recovery="Platform is no longer missing",
    subject="platform",
    by_age=True,
    under=(*NO_GATEWAY, "file_unreadable", "config_invalid"),
    follows=(UPDATE, "platforms", "gateway"),
)
