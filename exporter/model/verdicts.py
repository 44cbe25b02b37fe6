"""The metrics that carry the exporter's verdicts, and those about the exporter itself."""

from enum import StrEnum

from exporter.model.metrics import gauge


class SourceState(StrEnum):
    OK = "ok"
    STALE = "stale"
    UNKNOWN = "unknown"
    UNSUPPORTED = "unsupported"
    OFF = "off"

    @property
    def is_unread(self) -> bool:
        return self in (SourceState.UNKNOWN, SourceState.STALE)


LISTED_PER_KIND = 50

HEALTH = gauge("health", "1 for the current status: critical, warning, unknown or healthy.", "status")
ISSUE = gauge(
    "issue",
    f"1 while the issue stands; the {LISTED_PER_KIND} oldest of each kind are listed.",
    *("source", "kind", "severity", "subject"),
)
ISSUE_INFO = gauge(
    "issue_info", "An issue's display name and its reason in a word.", "kind", "subject", "name", "reason"
)
ISSUE_CAUSE = gauge(
    "issue_cause_info",
    "Why the turns, the job or the model calls of an issue failed, with the evidence.",
    *("kind", "subject", "cause", "provider", "evidence"),
    detail=True,
)
ISSUE_UPDATE = gauge(
    "issue_update_timestamp_seconds",
    "For a crash, when Hermes' code changed under the gateway that still runs.",
    *("kind", "subject"),
    detail=True,
)
ISSUE_START = gauge("issue_start_timestamp_seconds", "When the issue began.", "kind", "subject")
ISSUE_LAST_SEEN = gauge(
    "issue_last_seen_timestamp_seconds", "When an issue that can no longer be checked was last seen.", "kind", "subject"
)
ISSUE_IGNORED = gauge(
    "issue_ignored", "1 for an issue that `severity` sets to ignore.", "source", "kind", "subject", "name", detail=True
)
OPEN_ISSUES = gauge("open_issues", "How many issues stand, listed or not.", "source", "kind", "severity")
SOURCE_STATE = gauge(
    "source_state", "1 for the current state: ok, stale, unknown, unsupported or off.", "source", "state"
)
SOURCE_REASON = gauge("source_reason_info", "Why the source is not ok.", "source", "reason")
SOURCE_ADVISORY = gauge("source_advisory", "1 for a source whose gaps never grey the status.", "source")
SOURCE_MISSING = gauge(
    "source_missing", "1 for a source that is needed but that no profile has.", "source", detail=True
)
SOURCE_GAP = gauge(
    "source_gap_info",
    "A source that is unknown, stale or missing. A healthy installation has none, so it is cheap to ask of a fleet.",
    *("source", "state", "reason"),
    detail=True,
)
SOURCE_DURATION = gauge("source_duration_seconds", "How long the source took to read.", "source")
PROFILE_READABLE = gauge("profile_readable", "Whether the profile's folder can be read.", detail=True)
TIMEZONE_INFO = gauge("timezone_info", "The time zone that Hermes is set to; empty if none is.", "zone", detail=True)

BUILD_INFO = gauge("exporter_build_info", "The exporter's version.", "version")
SETTINGS_PROBLEM = gauge(
    "exporter_settings_problem_info",
    "A changed settings file that is `invalid`, a key that has `restart_needed`, or an `unmatched` severity subject.",
    *("problem", "key"),
    detail=True,
)
STATE_PROBLEM = gauge(
    "exporter_state_problem_info", "A damaged, newer, unreadable or unsaved state file.", "file", "problem", detail=True
)
SCRAPE_TIME = gauge("exporter_scrape_timestamp_seconds", "When this scrape was read; its last sample.", detail=True)
