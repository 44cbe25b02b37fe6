from bridge.demo.stage import Stage
from exporter.base.clock import DAY, HOUR
from exporter.sources import backup

_FILE = "backup-status.json"


def populate(stage: Stage) -> None:
    stage.settings["backup"] = {"status_file": str(stage.folder / _FILE)}
    _finished(stage, 6 * HOUR, ok=True, phase="done", integrity="ok")


def _finished(stage: Stage, seconds_ago: float, **status: object) -> None:
    stage.write(stage.folder / _FILE, {"finished_at": stage.iso(seconds_ago), **status})


SCENES = {
    backup.FAILED: lambda stage: _finished(stage, 6 * HOUR, ok=False, phase="upload", reason="bucket is full"),
    backup.STALE: lambda stage: _finished(stage, 3 * DAY, ok=True, phase="done"),
    backup.UNREADABLE: lambda stage: stage.write(stage.folder / _FILE, '{"ok": tr'),
}
