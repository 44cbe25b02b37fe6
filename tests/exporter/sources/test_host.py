import pytest

from bridge.demo.scenes import set_stage
from exporter.hermes.memory_room import Room
from exporter.hermes.process_table import Descendant
from exporter.sdk.stage import PID
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Seen, scrape_stage

ROOMY, TIGHT = Room(1000, 50), Room(1000, 49)


@pytest.mark.parametrize(
    ("told_kib", "machine", "cgroup", "low"),
    [
        (40_000, ROOMY, None, True),
        (0, None, None, True),
        (900_000, TIGHT, None, False),
        (900_000, None, TIGHT, True),
        (None, TIGHT, ROOMY, True),
        (None, ROOMY, None, False),
    ],
)
def test_memory_is_low_by_the_heartbeat_else_the_machine_or_by_the_cgroup(tmp_path, told_kib, machine, cgroup, low):
    stage = set_stage(tmp_path, NOW)
    with stage.edit("state/gateway.heartbeat") as beat:
        beat["mem"] = {"mem_total_kib": 2_000_000, "mem_available_kib": told_kib}
    stage.processes.machine_memory = lambda: machine
    stage.processes.cgroup_memory = {PID: cgroup}.get
    assert scrape_stage(stage).issues() == ({("host_memory_low", "")} if low else set())


@pytest.mark.parametrize(("count", "age", "many"), [(30, 601, True), (29, 601, False), (200, 590, False)])
def test_thirty_old_children_are_many_and_the_table_is_walked_once_a_minute(tmp_path, count, age, many):
    stage, walks = set_stage(tmp_path, NOW), []
    stage.processes.descendants = lambda pid: walks.append(pid) or [Descendant(NOW - age, 1000)] * count
    runner = stage.runner()
    seen = Seen(runner.scrape(), NOW)
    assert seen.issues() == ({("gateway_children_many", "")} if many else set())
    assert seen.value("hermes_gateway_children_resident_memory_bytes") == count * 1000
    for _ in range(12):
        stage.clock.advance(5)
        runner.scrape()
    assert walks == [PID, PID]
