"""The last backup."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined, line, name
from exporter.sources import backup

_OWN_KINDS = {"snapshot": "snapshot", "pre_update": "pre-update archive", "full": "full archive"}


def _last_good(view: View, _: OpenIssue | None = None) -> str | None:
    made_at = view.facts.value(backup.LAST_SUCCESS)
    return f"last good {view.ago(made_at)}" if made_at else None


def _checks(view: View) -> Iterator[Check]:
    # Hermes' own backups are held to nothing, so they earn no ✓.
    if view.facts.value(backup.MAX_AGE):
        troubled = view.profile.issues_of(backup.FAILED, backup.STALE)
        made_at, max_age = view.facts.value(backup.LAST_SUCCESS), view.facts.value(backup.MAX_AGE) or 0
        last_run = view.facts.value(backup.LAST_RUN)
        if troubled:
            yield Check("Backup", f"⚠️ {_last_good(view) or 'no good one known'}")
        elif made_at and view.now - made_at <= max_age and last_run in (None, made_at):
            yield Check("Backup")


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    if own := facts.by(backup.OWN, "kind"):
        ages = (line(_OWN_KINDS.get(kind) or name(kind), f" {view.ago(own[kind])}") for kind in sorted(own))
        yield line("made by Hermes: ", joined(" · ", ages))
    elif last_good := _last_good(view):
        size, max_age = facts.value(backup.SIZE), facts.value(backup.MAX_AGE)
        yield joined(
            " · ",
            (
                last_good,
                humanize.size(size) if size else None,
                "passed its integrity check" if facts.value(backup.VERIFIED) else None,
                f"warns when {humanize.duration(max_age)} old" if max_age else None,
            ),
        )


WORDING = {
    backup.FAILED: Wording(
        "Backup failed",
        "What the agent has learnt since the last good backup exists only once.",
        "Ask the agent to run your backup job and show its output, or run it yourself.",
        recovery="Backup no longer fails",
    ),
    backup.STALE: Wording(
        "Backup is overdue",
        "The backup job has stopped running, or no longer finishes.",
        "Ask the agent to run your backup job, then check its timer. If it runs less often, raise `backup.max_age`.",
        _last_good,
        recovery="Backup is no longer overdue",
    ),
    backup.UNREADABLE: Wording(
        "Backup status is unreadable",
        "The monitor cannot tell whether there is any backup.",
        "Ask the agent what your backup job last wrote. Then check `backup.status_file` or `backup.directory`.",
        recovery="Backup status can be read again",
    ),
}

TOPIC = Topic("backup", "Backup", WORDING, _details, _checks)
