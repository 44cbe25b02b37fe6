"""Folding consequences under their cause: a dead gateway is one event, not thirty overdue jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bridge.model.snapshot import Installation, OpenIssue
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import Severity
from exporter.sources.gateway import INFO

_DEAFNESS = {"telegram_no_sends", "telegram_stalled", "telegram_quiet", "telegram_send_errors", "telegram_conflict"}
_NO_GATEWAY = {
    *_DEAFNESS,
    *("platform_down", "reply_lost", "agent_waiting", "agent_turn_hung"),
    *("cron_ticker_silent", "cron_ticks_failing", "cron_overdue", "cron_stuck", "cron_interrupted"),
    *("kanban_not_dispatched", "kanban_not_promoted", "kanban_claim_expired", "kanban_quiescent"),
    *("kanban_worker_dead", "kanban_heartbeat_stale", "kanban_overrun"),
}
# Deepest cause first. A cause with a subject explains only issues of that subject, or of the source so named.
_EXPLAINS: Mapping[str, set[str]] = {
    "gateway_restart_loop": {"gateway_down", *_NO_GATEWAY},
    "gateway_down": _NO_GATEWAY,
    "gateway_frozen": _NO_GATEWAY,
    "platform_down": {"reply_lost", *_DEAFNESS},
    "telegram_stalled": {"telegram_quiet", "telegram_no_sends"},
    "telegram_no_sends": {"telegram_send_errors"},
    "cron_ticker_silent": {"cron_overdue"},
    "cron_ticks_failing": {"cron_overdue"},
    "database_corrupt": {"database_locked"},
    "login_dead": {"provider_failing", "login_expired"},
    "gemini_daily_limit": {"provider_failing"},
}


@dataclass(frozen=True)
class Event:
    issue: OpenIssue
    consequences: tuple[OpenIssue, ...] = ()

    @property
    def severity(self) -> Severity:
        critical = any(issue.severity is Severity.CRITICAL for issue in self.consequences)
        return Severity.CRITICAL if critical else self.issue.severity


def events_of(installation: Installation) -> list[Event]:
    """Its warnings and critical issues, causes first."""
    issues = [issue for issue in installation.issues if issue.severity is not Severity.INFO]
    # A profile with no live gateway of its own depends on the root's.
    independent = {
        profile.name
        for profile in installation.profiles
        if profile.facts.word(INFO, "evidence") not in (None, "root") and profile.name != DEFAULT_PROFILE
    }
    return fold(issues, independent)


def fold(issues: Sequence[OpenIssue], independent: set[str]) -> list[Event]:
    order = list(_EXPLAINS)
    causes = sorted((issue for issue in issues if issue.kind in _EXPLAINS), key=lambda issue: order.index(issue.kind))
    folded: dict[OpenIssue, list[OpenIssue]] = {}
    for issue in (*causes, *(issue for issue in issues if issue.kind not in _EXPLAINS)):
        cause = next((each for each in causes if each in folded and _explains(each, issue, independent)), None)
        if cause:
            folded[cause].append(issue)
        else:
            folded[issue] = []
    return [Event(issue, tuple(consequences)) for issue, consequences in folded.items()]


def _explains(cause: OpenIssue, issue: OpenIssue, independent: set[str]) -> bool:
    if issue.kind not in _EXPLAINS[cause.kind] or cause.subject not in ("", issue.subject, issue.source):
        return False
    through_root = cause.profile == DEFAULT_PROFILE and cause.source == "gateway" and not cause.subject
    return cause.profile == issue.profile or (
        through_root and issue.profile not in independent and issue.kind != "gateway_down"
    )
