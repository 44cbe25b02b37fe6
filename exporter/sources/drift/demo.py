from exporter.base.clock import MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.drift.issues import CONFIG_DRIFT

_FILE = "drift-report.json"


def populate(stage: Stage) -> None:
    stage.settings["drift"] = {"report_file": str(stage.folder / _FILE)}
    _report(stage, 0)


def _report(stage: Stage, changed: int) -> None:
    report = {"exit_code": min(changed, 1), "stdout": f"keys_changed={changed} keys_total=84\n"}
    stage.write(stage.folder / _FILE, {"checked_at": stage.iso(9 * MINUTE), **report})


SCENES = {CONFIG_DRIFT: lambda stage: _report(stage, 3)}
