"""A daemon runs a source again only when something that it read has changed, or time has passed."""

import copy
import subprocess
import sys
from contextlib import closing

import pytest

from bridge.demo.scenes import all_scenes, set_stage
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.files import list_folder, read_bytes
from exporter.base.inputs import ask
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.runner import Runner
from exporter.hermes.home import find_home
from exporter.hermes.processes import SystemProcesses
from exporter.model.exposition import encode
from exporter.model.metrics import Metric
from exporter.sdk.background import Slow
from exporter.sdk.source import Source
from exporter.sdk.stage import PID
from exporter.sources.agent.demo import FILE
from tests.support.scraping import Seen
from tests.support.waiting import wait_for

NOW = 1798200000
VALUE = Metric("hermes_value", "gauge", "", ())


def look(runner, reuse_for=30):
    return Seen(encode(runner.collect(reuse_for)), NOW)


def until_at_rest(runner):
    """A file that was written this instant is not trusted to stay the same."""

    def durations():
        return look(runner).rows("hermes_source_duration_seconds")

    wait_for(lambda: durations() == durations() == durations(), "every source to rest")


class Probe:
    """A daemon with one source, which serves `measure(context)`."""

    def __init__(self, home, measure):
        (home / "config.yaml").touch()
        self.runs, self.clock = 0, SetClock(NOW)

        def read(context):
            self.runs += 1
            yield VALUE(measure(context))

        state, sources = StateFolder(None, "exporter", Role.DAEMON), [Source("probe", read)]
        parts = {"processes": SystemProcesses(), "clock": self.clock, "environment": {}, "sources": sources}
        self.runner = Runner(find_home(home, {}), settings_from({}), state, **parts, deadline=60)
        self.close = self.runner.close
        until_at_rest(self.runner)

    def value(self):
        return look(self.runner).value(VALUE.name)


def size_of_a(context):
    return len(read_bytes(context.path / "a", 100) or b"")


@pytest.mark.parametrize(
    "measure",
    [size_of_a, lambda context: context.shared(size_of_a), lambda context: len(list_folder(context.path)) - 1],
    ids=["file", "shared", "folder"],
)
def test_a_source_rests_until_what_it_read_changes_or_its_time_is_up(tmp_path, measure):
    with closing(Probe(tmp_path, measure)) as probe:
        runs = probe.runs
        probe.clock.advance(29)
        assert (probe.value(), probe.runs) == (0, runs)
        probe.clock.advance(1)
        assert (probe.value(), probe.runs) == (0, runs + 1)
        (tmp_path / "a").write_text("x")
        assert probe.value() == 1
        until_at_rest(probe.runner)
        (tmp_path / "a").unlink()
        assert probe.value() == 0


def test_the_death_of_a_process_shows_at_the_next_look(tmp_path):
    with (
        subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as child,
        closing(Probe(tmp_path, lambda context: bool(context.processes.find(child.pid)))) as probe,
    ):
        assert probe.value() == 1
        child.communicate()
        assert probe.value() == 0


def test_slow_work_is_started_when_due_and_shown_when_done(tmp_path):
    task, answers = Slow("count", int, 60), iter((1, 2))
    with closing(Probe(tmp_path, lambda context: context.slow(task, lambda: next(answers), every=5).value)) as probe:
        assert probe.value() == 1
        probe.clock.advance(5)
        wait_for(lambda: probe.value() == 2, "the second answer")


def test_a_mere_sign_of_life_from_the_plugin_is_news_only_after_a_silence(tmp_path):
    def beat(**more):
        with stage.edit(FILE) as file:
            file |= {"written_at": stage.clock.now(), **more}
            file["telegram"]["progress_at"] = stage.clock.now()

    def agent():
        seen = look(runner)
        return seen.source("agent").state, seen.value("hermes_source_duration_seconds", source="agent")

    stage = set_stage(tmp_path, NOW)
    stage.state.role = Role.DAEMON
    with closing(stage.runner()) as runner:
        until_at_rest(runner)
        before = agent()
        stage.clock.advance(10)
        beat()
        assert agent() == before
        beat(last_error={"kind": "timeout", "at": NOW})
        assert look(runner).value("hermes_agent_last_error_timestamp_seconds", kind="timeout") == NOW
        beat(written_at=NOW - 80)
        stage.clock.advance(30)
        assert agent()[0] == "unknown"
        beat()
        assert agent()[0] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("scene", all_scenes())
def test_a_fault_in_the_files_or_processes_shows_at_once_after_a_rest(tmp_path, scene):
    stage = set_stage(tmp_path, NOW)
    stage.state.role, find = Role.DAEMON, stage.processes.find
    stage.processes.find = lambda pid: ask(find, pid)

    def only_measured_in_time():
        figures = {pid: (each.usage, each.open_files) for pid, each in stage.processes.by_pid.items()}
        return copy.deepcopy((stage.disk_free, figures.get(PID), list(vars(stage.processes))))

    with closing(stage.runner()) as runner:
        until_at_rest(runner)
        config, figures = copy.deepcopy(stage.config), only_measured_in_time()
        all_scenes()[scene](stage)
        if stage.config != config:
            stage.write("config.yaml", stage.config)
        if PID in stage.processes.by_pid and only_measured_in_time() != figures:
            stage.clock.advance(30)
        assert look(runner).issues() == look(runner, 0).issues()
