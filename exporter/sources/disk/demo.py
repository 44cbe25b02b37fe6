from exporter.sdk.stage import Stage
from exporter.sources.disk import MEASURE
from exporter.sources.disk.issues import DISK_LOW
from exporter.sources.disk.largest import Largest


def _low(stage: Stage) -> None:
    stage.disk_free = 1_400_000_000
    stage.answer(MEASURE, Largest("logs/mcp-stderr.log", 38_200_000_000))


SCENES = {DISK_LOW: _low}
