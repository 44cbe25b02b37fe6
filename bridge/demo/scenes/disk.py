from bridge.demo.stage import Stage
from exporter.sources.disk import DISK_LOW


def _low(stage: Stage) -> None:
    stage.disk_free = 1_400_000_000


SCENES = {DISK_LOW: _low}
