"""Folding consequences under their cause: a dead gateway is one event, not thirty overdue jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bridge.model.snapshot import Installation, OpenIssue
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import KINDS, Severity
from exporter.sources import all_sources
from exporter.sources.gateway import INFO

_DEAFNESS = {"telegram_no_sends", "telegram_stalled", "telegram_quiet", "telegram_send_errors", "telegram_conflict"}
_NO_GATEWAY = {
    *_DEAFNESS,
    *("platform_missing", "platform_down", "reply_lost", "agent_waiting", "agent_turn_hung"),
    *("cron_ticker_silent", "cron_ticks_failing", "cron_overdue", "cron_stuck", "cron_interrupted"),
    *("kanban_not_dispatched", "kanban_not_promoted", "kanban_claim_expired", "kanban_quiescent"),
    *("kanban_worker_dead", "kanban_heartbeat_stale", "kanban_overrun"),
}
_NO_SETTINGS = {"platform_missing", "platform_down", "turns_failing", "provider_failing", "errors_repeating"}
_NO_CRON = {"cron_ticker_silent", "cron_ticks_failing", "cron_overdue", "cron_missed"}
_SETTINGS_FILES = (".env", "auth.json", "auth.lock", "config.yaml")
# Deepest cause first. A kind can also name its causes where it is declared, with `under`.
_EXPLAINS: Mapping[str, set[str]] = {
    "gateway_restart_loop": {"gateway_down", *_NO_GATEWAY},
    "gateway_down": _NO_GATEWAY,
    "gateway_frozen": _NO_GATEWAY,
    "file_unreadable": {"config_invalid", "login_dead", "database_unwritable", *_NO_SETTINGS, *_NO_CRON},
    "config_invalid": {"cron_failed", "cron_blocked", *_NO_SETTINGS},
    "platform_missing": {"platform_down", "reply_lost", *_DEAFNESS},
    "platform_down": {"reply_lost", *_DEAFNESS},
    "owner_blocked": {"telegram_quiet"},
    "telegram_stalled": {"telegram_quiet", "telegram_no_sends"},
    "telegram_no_sends": {"telegram_send_errors"},
    "cron_ticker_silent": {"cron_overdue"},
    "cron_ticks_failing": {"cron_overdue"},
    "database_corrupt": {"database_locked", "database_unwritable"},
    "database_locked": {"database_unwritable"},
    "disk_low": {"database_unwritable"},
    "database_unwritable": {"errors_repeating"},
    "login_dead": {"provider_failing", "login_expired"},
    "gemini_daily_limit": {"provider_failing"},
}
_RANKS = {kind: rank for rank, kind in enumerate(_EXPLAINS)}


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
    issues = [issue for issue in installation.issues if issue.is_fault]
    # A profile with no live gateway of its own depends on the root's.
    independent = {
        profile.name
        for profile in installation.profiles
        if profile.facts.word(INFO, "evidence") not in (None, "root") and profile.name != DEFAULT_PROFILE
    }
    return fold(issues, independent)


def fold(issues: Sequence[OpenIssue], independent: set[str]) -> list[Event]:
    """Each issue goes under its deepest cause."""
    ordered = sorted(issues, key=lambda issue: _RANKS.get(issue.kind, len(_RANKS)))
    kinds = {cause for issue in issues for cause in causes_of(issue.kind)}
    causes = [issue for issue in ordered if issue.kind in kinds]

    def root(issue: OpenIssue) -> OpenIssue:
        cause = next((each for each in causes if _explains(each, issue, independent)), None)
        return root(cause) if cause else issue

    roots = {issue: root(issue) for issue in ordered}
    folded: dict[OpenIssue, list[OpenIssue]] = {issue: [] for issue in ordered if roots[issue] == issue}
    for issue in ordered:
        if issue not in folded:
            folded[roots[issue]].append(issue)
    return [Event(issue, tuple(consequences)) for issue, consequences in folded.items()]


@lru_cache(maxsize=256)
def causes_of(kind: str) -> frozenset[str]:
    all_sources()  # which declare the kinds
    causes = {cause for cause, explained in _EXPLAINS.items() if kind in explained}
    causes.update(KINDS[kind].under if kind in KINDS else ())
    return frozenset({*causes, "gateway_frozen", "gateway_restart_loop"} if "gateway_down" in causes else causes)


def _explains(cause: OpenIssue, issue: OpenIssue, independent: set[str]) -> bool:
    if cause.kind not in causes_of(issue.kind) or not _concerns(cause, issue):
        return False
    through_root = cause.profile == DEFAULT_PROFILE and cause.source == "gateway" and not cause.subject
    return cause.profile == issue.profile or (
        through_root and issue.profile not in independent and issue.kind != "gateway_down"
    )


def _concerns(cause: OpenIssue, issue: OpenIssue) -> bool:
    """As a rule, a cause with a subject explains only issues of that subject, or of the source so named."""
    match cause.kind, issue.kind:
        case "config_invalid", _:
            return cause.reason != "timezone"
        case "file_unreadable", "database_unwritable":
            return cause.subject.startswith("state.db")
        case "file_unreadable", kind if cause.subject in _SETTINGS_FILES:
            return kind not in _NO_CRON
        case "file_unreadable", kind:
            return kind == "errors_repeating" or (kind in _NO_CRON and cause.subject.startswith("cron"))
        case "provider_failing", "turns_failing":
            return True
        case "login_dead", "turns_failing":
            return cause.severity is Severity.CRITICAL  # a spare login can be dead for months
    return cause.subject in ("", issue.subject, issue.source)
