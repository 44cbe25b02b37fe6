"""Whether Telegram carries messages. The gateway's topic has its item in the ✓ row."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Check, Topic, View, Wording
from bridge.screen.topics.telegram_adapter import ADAPTER_WORDING, adapter_details
from bridge.text import humanize
from bridge.text.document import Line, bracketed, line, name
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
    severities = {issue.kind: issue.severity for issue in view.profile.issues if issue.severity is not Severity.INFO}
    if kind := next((kind for kind in _TROUBLES if kind.name in severities), None):
        yield Check("Telegram", f"{'🔴' if severities[kind.name] is Severity.CRITICAL else '⚠️'} {_TROUBLES[kind]}")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    last, threshold = facts.value(quiet.LAST_INBOUND), facts.value(quiet.QUIET_AFTER)
    if last and threshold:
        yield line(f"last message {view.ago(last)} · warns after {humanize.duration(threshold)} of silence")
    elif view.profile.answers("telegram"):
        yield line("no message yet")
    yield from adapter_details(view)
    for row in facts.rows(log.LAST_SEND_ERROR):
        yield line(f"last failed send {view.ago(row.value)}", bracketed(name(row.label("reason"))))


def _silence(view: View, _: OpenIssue) -> str | None:
    last = view.facts.value(quiet.LAST_INBOUND)
    return f"last message {view.ago(last)}" if last else None


def _failed_sends(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(log.RECENT_SEND_ERRORS)
    return f"{count:.0f} in 1h" if count else None


WORDING = {
    **ADAPTER_WORDING,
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
