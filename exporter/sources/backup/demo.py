from exporter.base.clock import DAY, HOUR
from exporter.sdk.stage import Stage
from exporter.sources.backup.issues import BACKUP_FAILED, BACKUP_STALE, BACKUP_UNREADABLE

_FILE = "backup-status.json"


def populate(stage: Stage) -> None:
    stage.settings["backup"] = {"status_file": str(stage.folder / _FILE)}
    _finished(stage, 6 * HOUR, ok=True, phase="done", integrity="ok")


def _finished(stage: Stage, seconds_ago: float, **status: object) -> None:
    stage.write(stage.folder / _FILE, {"finished_at": stage.iso(seconds_ago), **status})


SCENES = {
    BACKUP_FAILED: lambda stage: _finished(stage, 6 * HOUR, ok=False, phase="upload", reason="bucket is full"),
    BACKUP_STALE: lambda stage: _finished(stage, 3 * DAY, ok=True, phase="done"),
    BACKUP_UNREADABLE: lambda stage: stage.write(stage.folder / _FILE, '{"ok": tr'),
}
