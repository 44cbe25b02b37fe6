"""The last backup."""

from collections.abc import Iterator

from exporter.screen import humanize
from exporter.screen.document import Line, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Check, Topic, View
from exporter.sources import backup
from exporter.sources.backup.issues import BACKUP_FAILED, BACKUP_STALE

_OWN_KINDS = {"snapshot": "snapshot", "pre_update": "pre-update archive", "full": "full archive"}


def _last_good(view: View, _: OpenIssue | None = None) -> str | None:
    made_at = view.facts.value(backup.LAST_SUCCESS)
    return f"last good {view.ago(made_at)}" if made_at else None


def _checks(view: View) -> Iterator[Check]:
    # Hermes' own backups are held to nothing, so they earn no ✓.
    if view.facts.value(backup.MAX_AGE):
        troubled = view.profile.issues_of(BACKUP_FAILED, BACKUP_STALE)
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
        size = facts.value(backup.SIZE)
        verified = "passed its integrity check" if facts.value(backup.VERIFIED) else None
        yield joined(" · ", (last_good, humanize.size(size) if size else None, verified))


TOPIC = Topic(details=_details, checks=_checks, figures={BACKUP_STALE: _last_good})
