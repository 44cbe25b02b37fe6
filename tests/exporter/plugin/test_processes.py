"""The installed plugin in processes of its own, and the exporter reading their files."""

import json
import os
import resource
import shutil
import time
from contextlib import closing

import pytest

from exporter.hermes.process_table import ProcessTable
from exporter.plugin.folder import StatusFolder
from exporter.plugin.record import ProcessFile, Totals, Writer
from exporter.probes.plugin.files import plugin_folder, status_folder
from tests.support.plugin import Host, install, process_files, status_of, wait_for_status, watch_home
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    install(tmp_path / "hermes")
    return tmp_path / "hermes"


def turns_total(home):
    """As an exporter with no memory of earlier scrapes counts them."""
    with closing(watch_home(home)) as watch:
        return watch.scrape().value("hermes_agent_turns_total")


def run_one_turn(home):
    with Host(home) as host:
        host.whole_turn("t")
        wait_for(lambda: any(f"-{host.process.pid}-" in path.name for path in process_files(home)))
        wait_for_status(home, lambda status: not status.turns)
        wait_for(lambda: not (status_folder(home) / "sweeping").exists())
        host.exit()


def test_a_process_with_no_turn_writes_nothing(home):
    with Host(home) as host:
        host.exit()
    assert not status_folder(home).exists()


def test_a_killed_process_leaves_a_lost_turn_with_the_same_id(home):
    with Host(home) as host:
        host.call("pre_llm_call", turn_id="t", platform="cli")
        busy = wait_for_status(home, lambda status: status.state == "busy")
    after = wait_for_status(home, lambda status: status.state == "offline")
    assert [(turn.id, turn.outcome) for turn in after.ended] == [(busy.turns[0].id, "lost")]
    assert after.last_error.kind == "process_died"


def test_from_another_container_a_turn_lasts_while_its_file_is_fresh(home):
    with Host(home) as host:
        host.call("pre_llm_call", turn_id="t", platform="cli")
        wait_for_status(home, lambda status: status.turns)
    with closing(watch_home(home, processes=ProcessTable(), now=process_files(home)[0].stat().st_mtime)) as watch:
        assert status_of(watch).state == "busy"
        watch.clock.advance(60)
        assert status_of(watch).state == "offline"


def test_files_of_dead_processes_go_and_their_totals_stay(home):
    for number in range(1, 13):
        run_one_turn(home)
        assert turns_total(home) == number
    assert len(process_files(home)) <= 10

    (status_folder(home) / "process-cut-off.json").write_text("{")
    for path in process_files(home):
        os.utime(path, (0, time.time() - 700))
    run_one_turn(home)
    assert (len(process_files(home)), turns_total(home)) == (1, 13)


def test_a_clearing_that_was_cut_short_counts_nothing_twice(home, tmp_path):
    run_one_turn(home)
    (first,) = process_files(home)
    os.utime(first, (0, time.time() - 700))
    copy = shutil.copy2(first, tmp_path)
    run_one_turn(home)
    assert not first.exists()
    shutil.copy2(copy, first)
    assert turns_total(home) == 2
    run_one_turn(home)
    assert (first.exists(), turns_total(home)) == (False, 3)


def test_a_file_that_may_have_been_cleared_away_is_never_written_again(home):
    folder, one_turn, now = StatusFolder(status_folder(home)), Totals(), time.time()
    one_turn.observe("turn", ("cli", "completed"), 1)
    for written_at in (now - 1000, now - 999, now):
        folder.write(ProcessFile(1, written_at, Writer(1, 1, None, "", False, None), (), None, None, one_turn.series))
    assert (len(process_files(home)), turns_total(home)) == (2, 3)


def test_a_flood_of_hooks_is_written_at_most_twice_a_second(home):
    written = set()

    def flood():
        for _ in range(50):
            host.call("post_tool_call", turn_id="t", tool_name="x")
        written.update(json.loads(path.read_text())["written_at"] for path in process_files(home))
        return len(written) >= 3

    with Host(home) as host:
        host.call("pre_llm_call", turn_id="t")
        wait_for(flood)
    assert max(written) - min(written) > 0.9


def test_no_argument_makes_a_hook_raise_answer_or_spoil_the_file(home):
    keys = "turn_id session_id platform model tool_name usage request status duration_ms api_call_count reason kind"
    with Host(home) as host:
        for odd in (None, -1, 1e308, float("nan"), 10**400, "\ud800", [], {"total_tokens": "x", "body": 1}, True):
            for hook in host.hooks:
                assert host.call(hook) is None
                assert host.call(hook, **dict.fromkeys(keys.split(), odd), new_argument=odd) is None
        host.call("pre_llm_call", turn_id="last", platform="last")
        status = wait_for_status(home, lambda status: any(turn.platform == "last" for turn in status.turns))
    assert status.problem is None


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_with_no_room_the_old_file_stays_whole_and_no_count_is_lost(home):
    with Host(home) as host:
        host.whole_turn("one")
        wait_for(lambda: turns_total(home) == 1)
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (20, resource.RLIM_INFINITY))
        tried = status_folder(home).stat().st_mtime_ns
        host.whole_turn("two")
        wait_for(lambda: status_folder(home).stat().st_mtime_ns != tried, "an attempt to write")
        assert turns_total(home) == 1
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_for(lambda: turns_total(home) == 2)


def test_a_running_plugin_does_not_bring_a_removed_folder_back(home):
    with Host(home) as host:
        shutil.rmtree(plugin_folder(home))
        host.whole_turn("t")
        host.exit()
    assert not plugin_folder(home).exists()
