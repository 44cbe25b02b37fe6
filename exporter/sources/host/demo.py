from exporter.base.clock import HOUR
from exporter.hermes.process_table import Descendant
from exporter.sdk.stage import Stage, StagedProcesses
from exporter.sources.host.issues import GATEWAY_CHILDREN_MANY, HOST_MEMORY_LOW


def _memory_low(stage: Stage) -> None:
    with stage.edit("state/gateway.heartbeat") as beat:
        beat["mem"]["mem_available_kib"] = 90_000


class _Leaking(StagedProcesses):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.by_pid, self._now = stage.processes.by_pid, stage.now

    def descendants(self, pid: int) -> list[Descendant]:
        return [Descendant(self._now - hours * HOUR, 31 * 10**6) for hours in range(1, 43)]


def _children_many(stage: Stage) -> None:
    stage.processes = _Leaking(stage)


SCENES = {HOST_MEMORY_LOW: _memory_low, GATEWAY_CHILDREN_MANY: _children_many}
