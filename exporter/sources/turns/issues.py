"""What can be wrong, what it costs, and what to try."""

from enum import StrEnum

from exporter.model.issues import UPDATE, Case, critical, has_the_same_cause, warning
from exporter.probes.gateway import NO_GATEWAY


class Lapse(StrEnum):
    UNSENT = "the answer was not sent"
    UNDELIVERED = "the answer did not arrive"
    DROPPED = "it was dropped"
    HANGS = "the turn hangs"
    BEHIND = "it waits behind a long turn"
    FAILED = "the turn failed"
    INTERRUPTED = "the turn was cut short"


IN_THE_MODEL, WAITING = "in the model", "waiting"
_NO_PLATFORM = (*NO_GATEWAY, "platform_missing", "platform_down")

MESSAGE_UNANSWERED = warning(
    "message_unanswered",
    "A message got no answer",
    rule="A message has had neither an answer nor a sign of work for 10 minutes, or for 30 while a tool runs or while "
    "it waits behind a working turn. An apology is no answer, and retries count as work for an hour. Two in a "
    "row are critical. It ends with the next answer in that chat, or after a day.",
    cost="Someone wrote to the agent and is still waiting, though the gateway may look well.",
    hint="Write again. If that gets no answer either, send `/restart`.",
    recovery="No message is waiting for its answer",
    by_reason={
        Lapse.HANGS: Case(hint="Send `/stop` in that chat, then write again."),
        Lapse.BEHIND: Case(hint="Wait for the turn that is running, or send `/stop` in that chat and write again."),
        Lapse.UNDELIVERED: Case(hint="Send `/restart`: Hermes then sends the last day's failed replies again."),
        Lapse.FAILED: Case(hint="Write again. If that fails too, send `/new`, or `/model` to choose another model."),
    },
    subject="platform",
    by_age=True,
    under=(
        *_NO_PLATFORM,
        *("chat_paused", "owner_blocked", "reply_lost", "agent_waiting"),
        *("config_invalid", "login_dead", "provider_failing", "turns_failing"),
    ),
    remedies=("restore-config", "restart"),
    follows=(UPDATE,),
)
CHAT_PAUSED = critical(
    "chat_paused",
    "A chat is paused",
    rule="Hermes lost a turn when it was restarted, and its queue holds that chat's messages until the turn is "
    "discarded.",
    cost="The agent saves every message of that chat and answers none, and it said so only once.",
    hint="Send `/discard` in that chat, or `/hermes discard` on Slack. The messages that wait are then answered.",
    recovery="No chat is paused",
    subject="platform",
    under=NO_GATEWAY,
)
TURNS_SLOW = warning(
    "turns_slow",
    "Answers are slow",
    rule="Each of the last five answered turns took over a minute, and over 5 times the median of the 14 days before, "
    "once 3 of them have a turn. The reason is where most of the time went. It ends with a faster turn, or "
    "after a day.",
    cost="The agent answers, but you wait much longer than you are used to.",
    hint="Tell the agent: “Find out why that tool takes so long, or do without it”.",
    recovery="Answers are no longer slow",
    by_reason={
        IN_THE_MODEL: Case(hint="Send `/new` if the chat is very long, or `/model` to choose another model."),
        WAITING: Case(
            hint="The time passed outside the model and the tools: in retries, summaries, plugins or a queue. Send "
            "`/new`, and if that does not help, `/restart`."
        ),
    },
    under=("fallback_in_use", "compression_failing"),
    follows=(UPDATE, "model"),
)
TURNS_FAILING = critical(
    "turns_failing",
    "Chat turns are failing",
    rule="The last two turns, of all chats together or of one chat, ended in a crash or an apology. It ends with the "
    "next good turn there, and for one chat among others that work also after a day. The reason is `crash` or "
    "`provider`. A turn that waits for its provider to come back counts as failed.",
    cost="The gateway runs, but each message gets an apology or nothing in place of an answer.",
    hint="Send `/new` and write again. If that fails too, send `/model` to choose another model.",
    recovery="The agent answers again",
    under=(*NO_GATEWAY, "file_unreadable", "config_invalid", "login_dead", "provider_failing"),
    explains=lambda cause, issue: (
        issue.reason in (Lapse.FAILED, Lapse.DROPPED, Lapse.HANGS) or has_the_same_cause(cause, issue)
    ),
    remedies=("restore-config", "restart"),
    follows=(UPDATE, "model"),
)
OWNER_BLOCKED = warning(
    "owner_blocked",
    "The agent refuses your messages",
    rule="The allow-list refused the home channel's own user, or one who was served in the 7 days before, and has let "
    "none of their messages in since.",
    cost="You, or someone who used the agent this week, are no longer on its allow-list, so it ignores you.",
    hint="On another platform, tell the agent: “Put my id back into the allowed users of {name} in .env”, and send "
    "`/restart` there. Or edit that file and run `hermes gateway restart`. Then write again.",
    recovery="The agent no longer refuses you",
    subject="platform",
    follows=(UPDATE, "platforms", "gateway"),
)
APPROVAL_TIMED_OUT = warning(
    "approval_timed_out",
    "A command was dropped: nobody approved it",
    rule="A command was dropped in the last 6 hours because nobody answered in time.",
    cost="The agent asked for approval, got no answer in time, and left that work undone.",
    hint="Send `/retry`, and answer with `/approve`. For more time, raise `approvals.timeout` in `config.yaml`.",
    recovery="No approval has timed out for 6h",
)
COMPRESSION_FAILING = warning(
    "compression_failing",
    "Long chats cannot be summarised",
    rule="A session's summary failed twice in an hour and has not worked since. It also ends with the session, and a "
    "day after the last failure.",
    cost="The agent forgets the middle of a long chat, or runs out of room and stops answering in it.",
    hint="Send `/compress` to try again, or `/new` to start afresh. If it goes on, check the model under "
    "`auxiliary.compression` in `config.yaml`.",
    recovery="Summaries no longer fail",
    follows=("model", "auxiliary", "compression"),
)
