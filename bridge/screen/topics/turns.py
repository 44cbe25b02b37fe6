"""Whether the agent answers."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Case, Section, Topic, View, Wording
from bridge.text.document import Line, joined, line
from exporter.hermes.patterns.turns import Outcome
from exporter.sources.turns import approvals, compression, outcomes, refusals


def _details(view: View) -> Iterator[Line]:
    answered_at, failed = map(view.facts.value, (outcomes.LAST_ANSWER, outcomes.IN_A_ROW))
    if answered_at or failed:
        last = f"last good answer {view.ago(answered_at)}" if answered_at else "no good answer in the log"
        yield joined(" · ", (last, f"{failed:.0f} failed since" if failed else None))
    elif view.profile.answers("turns"):
        yield line("no chat in the log yet")


def _in_a_row(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(outcomes.IN_A_ROW)
    return f"{count:.0f} in a row" if count else None


def _dropped(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(approvals.RECENT_TIMEOUTS)
    return f"{count:.0f} in 6h" if count and count > 1 else None


WORDING = {
    outcomes.FAILING: Wording(
        "Chat turns are failing",
        "The gateway runs, but each message gets an apology or nothing in place of an answer.",
        "Send `/restart`, then write again. `hermes logs errors` has the cause.",
        _in_a_row,
        recovery="The agent answers again",
        by_reason={
            Outcome.PROVIDER: Case(
                hint="Send `/model` to choose another model, or `/new` if the chat is very long, then write again. "
                "`hermes logs errors` has the cause."
            ),
        },
    ),
    refusals.OWNER_BLOCKED: Wording(
        "The agent refuses your messages",
        "You, or someone who used the agent this week, are no longer on its allow-list, so it ignores you.",
        "Ask the agent on another platform to put your id back into the allowed users in `.env`, and send `/restart` "
        "there. Or edit that file and run `hermes gateway restart`. Then write again.",
        recovery="The agent no longer refuses you",
    ),
    approvals.TIMED_OUT: Wording(
        "A command was dropped: nobody approved it",
        "The agent asked for approval, got no answer in time, and left that work undone.",
        "Ask the agent to try again, and answer with `/approve`. For more time, raise `approvals.timeout` in "
        "`config.yaml`.",
        _dropped,
        recovery="No approval has timed out for 6h",
    ),
    compression.COMPRESSION_FAILING: Wording(
        "Long chats cannot be summarised",
        "The agent forgets the middle of a long chat, or runs out of room and stops answering in it.",
        "Send `/compress` to try again, or `/new` to start afresh. If it goes on, check the model under "
        "`auxiliary.compression` in `config.yaml`.",
        recovery="Summaries no longer fail",
    ),
}

TOPIC = Topic("turns", "Turns", WORDING, _details, section=Section.CHAT)
