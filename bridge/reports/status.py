"""What `status` prints of a snapshot: the screen, or JSON for scripts, whose field names are public."""

from contextlib import suppress
from datetime import UTC, datetime

from bridge.alerts.mutes import MuteReader, with_mutes
from bridge.host.state import bridge_folder
from bridge.screen.compose import compose, views_of
from bridge.screen.describe import describe
from bridge.screen.gaps import not_checked
from bridge.screen.notes import Notes
from bridge.screen.topics import agent_state
from bridge.settings import Settings
from bridge.text.render import as_text
from exporter.base.errors import SetupError
from exporter.model.issues import Severity
from exporter.screen.document import text_of
from exporter.screen.snapshot import OpenIssue, Snapshot
from exporter.screen.topic import View


def status_screen(snapshot: Snapshot, settings: Settings) -> str:
    notes = Notes()
    with suppress(SetupError):  # with no folder there are no mutes
        notes = with_mutes(notes, MuteReader(bridge_folder(settings)).at(snapshot.taken_at, settings), settings)
    return as_text(compose(snapshot, settings, notes))


def status_report(snapshot: Snapshot, settings: Settings) -> dict[str, object]:
    profiles = [profile for installation in snapshot.installations for profile in installation.profiles]
    return {
        "status": snapshot.health,
        "updated_at": iso_time(snapshot.updated_at),
        "agent": {"state": agent_state(profiles)},
        "not_checked": [
            {"instance": installation.name, "profile": gap.profile, "source": gap.source, "reason": gap.reason}
            for installation in snapshot.installations
            for gap in not_checked(installation)
        ],
        "issues": issue_reports(snapshot, settings),
        "unlisted_issues": sum(count for profile in profiles for count in profile.unlisted.values()),
    }


def issue_reports(snapshot: Snapshot, settings: Settings) -> list[dict[str, object]]:
    """Every issue, worst first and in a stable order."""
    views = {
        (installation.name, view.profile.name): view
        for installation in snapshot.installations
        for view in views_of(installation, settings)
    }
    return [
        issue_fields(issue, views.get((issue.instance, issue.profile)))
        | {"since": iso_time(issue.since) if issue.since else None}
        for issue in sorted(snapshot.issues, key=lambda issue: (list(Severity).index(issue.severity), issue.key))
    ]


def issue_fields(issue: OpenIssue, view: View | None = None) -> dict[str, object]:
    fields = ("instance", "profile", "source", "kind", "severity", "subject")
    return {field: getattr(issue, field) for field in fields} | {
        "text": text_of(describe(issue, view)),
        **{field: getattr(issue, field) or None for field in ("cause", "provider", "evidence")},
    }


def iso_time(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
