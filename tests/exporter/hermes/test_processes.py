import os
import subprocess
import time

import psutil
import pytest

from exporter.base.errors import Unknown
from exporter.hermes import processes
from exporter.hermes.memory_room import Room, cgroup_room
from exporter.hermes.processes import SystemProcesses

MB = 10**6


@pytest.mark.parametrize(("our_shift", "hermes_shift"), [(45, 0), (0, 45), (3600, 7)])
def test_on_macos_a_process_stays_itself_when_the_boot_time_moves(monkeypatch, our_shift, hermes_shift):
    """As in psutil's `_psosx.adjust_proc_create_time`, each program adds the shift since it loaded psutil."""
    true_start = psutil.Process.create_time
    started_at = true_start(psutil.Process(os.getppid()))
    monkeypatch.setattr(processes, "_LINUX", False)
    monkeypatch.setattr(processes, "_OWN_START", true_start(psutil.Process()), raising=False)
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: true_start(process) + our_shift)
    found = SystemProcesses().find(os.getppid())
    assert found.is_from(round((started_at + hermes_shift) * 100))
    assert found.started_at == pytest.approx(started_at, abs=0.01)
    assert not found.is_from(round((started_at - 60) * 100)), "an earlier process with this pid"


def test_a_start_is_known_to_a_clock_tick_though_the_boot_time_has_whole_seconds():
    before = time.time()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        after, found = time.time(), SystemProcesses().find(child.pid)
    assert before - 0.02 <= found.started_at + found.early_by <= after + 0.02


def test_descriptors_that_are_listed_but_cannot_be_read_are_unknown(monkeypatch):
    def refuse(_):
        raise PermissionError(13, "as AppArmor does")

    monkeypatch.setattr(os, "readlink", refuse)
    with pytest.raises(Unknown, match="permission denied"):
        SystemProcesses().open_files(os.getpid())


V2 = {"memory.max": 500 * MB, "memory.current": 490 * MB, "memory.stat": f"anon 1\ninactive_file {7 * MB}\n"}
V1 = {"memory.limit_in_bytes": 500 * MB, "memory.usage_in_bytes": 490 * MB, "memory.stat": f"total_active_file {MB}"}


@pytest.mark.parametrize(
    ("membership", "groups", "room"),
    [
        ("0::/a/b", {"a/b": V2}, Room(500 * MB, 17 * MB)),
        ("0::/a/b", {"a": V2, "a/b": V2 | {"memory.max": "max"}}, Room(500 * MB, 17 * MB)),
        ("0::/", {"": V2 | {"memory.stat": f"active_file {400 * MB}"}}, Room(500 * MB, 410 * MB)),
        ("0::/../other", {"": V2}, None),
        ("4:memory:/a\n1:cpu:/\n0::/", {"memory/a": V1}, Room(500 * MB, 11 * MB)),
        ("4:memory:/a", {"memory/a": V1 | {"memory.limit_in_bytes": 9223372036854771712}}, None),
    ],
    ids=["own limit", "a parent's", "only cache", "another container", "v1", "v1 without a limit"],
)
def test_a_cgroups_room_is_its_tightest_limit_less_what_is_not_cache(tmp_path, membership, groups, room):
    for folder, files in groups.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / folder / name).write_text(str(content))
    assert cgroup_room(membership, tmp_path) == room
