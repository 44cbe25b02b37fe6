"""Whether Telegram carries messages. The gateway's topic has its item in the ✓ row."""

from collections.abc import Iterator

from exporter.model.issues import Severity
from exporter.screen import humanize
from exporter.screen.document import Line, bracketed, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Check, Topic, View
from exporter.sources import telegram
from exporter.sources.gateway.platforms import PLATFORM_UP
from exporter.sources.hearing.screen import question
from exporter.sources.telegram import adapter, issues, log

_MARKS = {Severity.CRITICAL: "🔴", Severity.WARNING: "⚠️", Severity.INFO: "❔"}
_TROUBLES = {
    issues.TELEGRAM_STALLED: "receives nothing",
    issues.TELEGRAM_NO_SENDS: "cannot send",
    issues.TELEGRAM_CONFLICT: "shared with another poller",
    issues.TELEGRAM_SEND_ERRORS: "sends are failing",
    issues.TELEGRAM_QUIET: "quiet",
}


def _checks(view: View) -> Iterator[Check]:
    if view.facts.value(PLATFORM_UP, platform="telegram") == 0:
        return  # the gateway's topic says why
    severities = {issue.kind: issue.severity for issue in view.profile.issues if issue.is_announced}
    if any((each.kind, each.subject) == ("platform_deaf", "telegram") for each in view.profile.issues):
        return
    if kind := next((kind for kind in _TROUBLES if kind.name in severities), None):
        yield Check("Telegram", f"{_MARKS[severities[kind.name]]} {_TROUBLES[kind]}")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    last, threshold = facts.value(telegram.LAST_INBOUND), facts.value(telegram.QUIET_AFTER)
    if last and threshold and view.now - last > threshold / 2:
        yield line(f"last message {view.ago(last)} · asks after {humanize.duration(threshold)} of silence")
    elif not last and view.profile.answers("telegram"):
        yield line("no message yet")
    polled, updated = facts.value(adapter.POLL_PROGRESS), facts.value(adapter.LAST_UPDATE)
    of_adapter = (
        f"Hermes checked for new ones {view.ago(polled)}" if polled else None,
        f"last got one {view.ago(updated)}" if updated else None,
        "sends blocked" if facts.value(adapter.SEND_GATE_OPEN) == 0 else None,
    )
    if view.profile.issues_of(issues.TELEGRAM_STALLED) or facts.value(adapter.SEND_GATE_OPEN) == 0:
        yield joined(" · ", of_adapter)
    for row in facts.rows(log.LAST_SEND_ERROR):
        yield line(f"last failed send {view.ago(row.value)}", bracketed(name(row.label("reason"))))


def _silence(view: View, _: OpenIssue) -> str | None:
    last = view.facts.value(telegram.LAST_INBOUND)
    return f"last message {view.ago(last)}" if last else None


def _failed_sends(view: View, _: OpenIssue) -> str | None:
    count = view.facts.value(log.RECENT_SEND_ERRORS)
    return f"{count:.0f} in 1h" if count else None


TOPIC = Topic(
    details=_details,
    checks=_checks,
    question=question,
    figures={issues.TELEGRAM_QUIET: _silence, issues.TELEGRAM_SEND_ERRORS: _failed_sends},
)
