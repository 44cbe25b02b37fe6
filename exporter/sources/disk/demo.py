from exporter.sdk.stage import Stage
from exporter.sources.disk import MEASURE, Largest
from exporter.sources.disk.issues import DISK_LOW


def _low(stage: Stage) -> None:
    stage.disk_free = 1_400_000_000
    stage.answer(MEASURE, Largest("logs/mcp-stderr.log", 38_200_000_000))


SCENES = {DISK_LOW: _low}
