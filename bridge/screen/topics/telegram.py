"""Whether Telegram carries messages. The gateway's topic has its item in the ✓ row."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, bracketed, joined, line, name
from exporter.model.issues import Severity
from exporter.sources.gateway.platforms import PLATFORM_UP
from exporter.sources.telegram import adapter, log, quiet

_TROUBLES = {
    adapter.STALLED: "receives nothing",
    adapter.NO_SENDS: "cannot send",
    log.CONFLICT: "shared with another poller",
    log.SEND_ERRORS: "sends are failing",
    quiet.QUIET: "quiet",
}


def _checks(view: View) -> Iterator[Check]:
    if view.facts.value(PLATFORM_UP, platform="telegram") == 0:
        return  # the gateway's topic says why
    severities = {issue.kind: issue.severity for issue in view.profile.issues if issue.is_fault}
    if kind := next((kind for kind in _TROUBLES if kind.name in severities), None):
        yield Check("Telegram", f"{'🔴' if severities[kind.name] is Severity.CRITICAL else '⚠️'} {_TROUBLES[kind]}")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    last, threshold = facts.value(quiet.LAST_INBOUND), facts.value(quiet.QUIET_AFTER)
    if last and threshold:
        yield line(f"last message {view.ago(last)} · warns after {humanize.duration(threshold)} of silence")
    elif view.profile.answers("telegram"):
        yield line("no message yet")
    polled, updated = facts.value(adapter.POLL_PROGRESS), facts.value(adapter.LAST_UPDATE)
    of_adapter = (
        f"Hermes checked for new ones {view.ago(polled)}" if polled else None,
        f"last got one {view.ago(updated)}" if updated else None,
        "sends blocked" if facts.value(adapter.SEND_GATE_OPEN) == 0 else None,
    )
    yield joined(" · ", of_adapter)
    for row in facts.rows(log.LAST_SEND_ERROR):
        yield line(f"last failed send {view.ago(row.value)}", bracketed(name(row.label("reason"))))


def _silence(view: View, _: OpenIssue) -> str | None:
    last = view.facts.value(quiet.LAST_INBOUND)
    return f"last message {view.ago(last)}" if last else None


def _failed_sends(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(log.RECENT_SEND_ERRORS)
    return f"{count:.0f} in 1h" if count else None


WORDING = {
    adapter.NO_SENDS: Wording(
        "Telegram sends are blocked",
        "The adapter refuses every send until polling works again, so no reply and no cron report leaves.",
        "Send `/restart`, which may still arrive. If not, check the network and that no other program polls this bot, "
        "then run `hermes gateway restart`.",
        recovery="Telegram sends are no longer blocked",
    ),
    adapter.STALLED: Wording(
        "Telegram polling has stalled",
        "The gateway may still say connected, but no message reaches the agent.",
        "Send `/restart` on another platform if you have one. If not, check that the machine reaches Telegram, then "
        "run `hermes gateway restart`.",
        recovery="Telegram polling has resumed",
    ),
    quiet.QUIET: Wording(
        "Telegram is unusually quiet",
        "Either nobody wrote, or the gateway has gone deaf while it still says that it is connected.",
        "Send the agent a message. If no answer comes, run `hermes gateway restart`.",
        _silence,
        recovery="Telegram is no longer quiet",
    ),
    log.SEND_ERRORS: Wording(
        "Telegram sends are failing",
        "Replies and cron results come late or not at all.",
        "Check that you have not blocked the bot, and send it `/restart`. `hermes logs errors` says why sends fail.",
        _failed_sends,
        recovery="Telegram sends no longer fail",
    ),
    log.CONFLICT: Wording(
        "Another program polls the Telegram bot",
        "Each message goes to only one of the two, and after five conflicts Hermes gives up on Telegram.",
        "Ask the agent to look for another gateway or script that has this bot's token. Stop that one, or give it a "
        "bot of its own. Then send `/restart`.",
        recovery="No other program polls the Telegram bot",
    ),
}

TOPIC = Topic("telegram", "Telegram", WORDING, _details, _checks)
