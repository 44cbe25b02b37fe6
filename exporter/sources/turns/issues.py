"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import critical, has_the_same_cause, warning
from exporter.probes.gateway import NO_GATEWAY

TURNS_FAILING = critical(
    "turns_failing",
    "Chat turns are failing",
    rule="The last two chat turns ended in a crash or an apology, and no good turn came since. "
    "The reason is `crash` or "
    "`provider`. A turn that waits for its provider to come back counts as failed.",
    cost="The gateway runs, but each message gets an apology or nothing in place of an answer.",
    hint="Send `/new` and write again. If that fails too, send `/model` to choose another model.",
    recovery="The agent answers again",
    under=(*NO_GATEWAY, "file_unreadable", "config_invalid", "login_dead", "provider_failing"),
    explains=has_the_same_cause,
)
OWNER_BLOCKED = warning(
    "owner_blocked",
    "The agent refuses your messages",
    rule="The allow-list refused the home channel's own user, or one who was served in the 7 days before, and has let "
    "none "
    "of their messages in since.",
    cost="You, or someone who used the agent this week, are no longer on its allow-list, so it ignores you.",
    hint="Ask the agent on another platform to put your id back into the allowed users in `.env`, and send `/restart` "
    "there. Or edit that file and run `hermes gateway restart`. Then write again.",
    recovery="The agent no longer refuses you",
    subject="platform",
)
APPROVAL_TIMED_OUT = warning(
    "approval_timed_out",
    "A command was dropped: nobody approved it",
    rule="A command was dropped in the last 6 hours because nobody answered in time.",
    cost="The agent asked for approval, got no answer in time, and left that work undone.",
    hint="Ask the agent to try again, and answer with `/approve`. For more time, raise `approvals.timeout` in "
    "`config.yaml`.",
    recovery="No approval has timed out for 6h",
)
COMPRESSION_FAILING = warning(
    "compression_failing",
    "Long chats cannot be summarised",
    rule="A session's summary failed twice in an hour and has not worked since. "
    "It also ends with the session, and a day "
    "after the last failure.",
    cost="The agent forgets the middle of a long chat, or runs out of room and stops answering in it.",
    hint="Send `/compress` to try again, or `/new` to start afresh. If it goes on, check the model under "
    "`auxiliary.compression` in `config.yaml`.",
    recovery="Summaries no longer fail",
)
