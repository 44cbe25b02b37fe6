"""A bridge at rest leaves a look out only while that look would find nothing new."""

import asyncio
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from bridge.alerts.mutes import mute
from bridge.alerts.targets import parse_target
from bridge.daemon.monitor import Monitor
from bridge.feeds.embedded import Embedded
from bridge.feeds.exporters import Exporters
from bridge.feeds.feed import AmendedFeed, Together
from bridge.feeds.normal import NORMAL_FORMAT
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.files import read_bytes
from exporter.base.lookout import Lookout
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.runner import Runner
from exporter.hermes.home import find_home
from exporter.hermes.processes import SystemProcesses
from exporter.model.issues import KINDS
from exporter.sdk.source import Source
from tests.support.alerting import NOON, Chat
from tests.support.programs import free_port
from tests.support.waiting import wait_for


class Rig:
    """The real monitor on a source that fails when a process is gone, or a file is there."""

    def __init__(self, folder, resources):
        self.home, self.folder, self.clock = folder / "hermes", folder / "bridge", SetClock(NOON)
        self.home.mkdir()
        (self.home / "config.yaml").touch()
        waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        self.process = resources.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))

        def read(context):
            if not context.processes.find(self.process.pid) or read_bytes(context.path / "fault", 100):
                yield KINDS["gateway_down"]()

        self.settings = settings_from({"exporter": {"home": str(self.home)}, "bridge": {"state_dir": str(self.folder)}})
        parts = {"processes": SystemProcesses(), "clock": self.clock, "environment": {}, "deadline": 60}
        exporters, sources = StateFolder(None, "exporter", Role.DAEMON), [Source("gateway", read)]
        self.runner = Runner(find_home(self.home, {}), self.settings, exporters, **parts, sources=sources)
        resources.callback(self.runner.close)
        local = Embedded(lambda: self.runner.collect(30), self.clock, ExitStack())
        self.feed, self.chat = AmendedFeed(self.settings, Role.DAEMON, local), Chat(self.clock)
        state = resources.enter_context(StateFolder(self.folder, "bridge", Role.DAEMON))
        self.monitor = Monitor(self.settings, self.feed, state, [self.chat], self.clock)
        resources.callback(lambda: asyncio.run(self.monitor.close()))

    def rests(self):
        return asyncio.run(self.monitor.glance())

    def live(self, seconds):
        """As the daemon does. The number of looks."""
        looks = 0
        for _ in range(seconds // 5):
            self.clock.advance(5)
            if not self.rests():
                asyncio.run(self.monitor.tick())
                looks += 1
        return looks

    def come_to_rest(self):
        wait_for(lambda: self.live(80) and self.rests(), "the rest")


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as resources:
        rig = Rig(tmp_path, resources)
        rig.come_to_rest()
        yield rig


def test_at_rest_there_is_a_look_every_half_minute_and_the_history_has_no_gap(rig):
    assert rig.live(300) == 10
    rig.monitor.history.catch_up(60)
    assert rig.monitor.history._writer._recorder.progress.seen_at == rig.clock.now()


CHANGES = {
    "a process dies": lambda rig: rig.process.communicate(),
    "a file appears": lambda rig: (rig.home / "fault").write_text("x"),
    "the home goes": lambda rig: rig.home.rename(rig.home.with_name("away")),
    "a profile is made": lambda rig: shutil.copytree(rig.home, rig.home / "profiles" / "work"),
    "a scraper has it read again": lambda rig: rig.runner.collect(),
    "a mute": lambda rig: mute(rig.folder, [parse_target("all")], 600, rig.clock.now()),
    "something is called normal": lambda rig: (rig.folder / NORMAL_FORMAT.file_name()).write_text("{}"),
    "the clock goes back": lambda rig: rig.clock.jump(-3600),
    "the owner asks": lambda rig: rig.monitor.rest.end(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_ends_the_rest_at_once(rig, change):
    CHANGES[change](rig)
    assert not rig.rests()


def test_an_alert_and_its_recovery_come_on_time_and_a_standing_issue_lets_it_rest(rig):
    (rig.home / "fault").write_text("x")
    assert (rig.live(45), len(rig.chat.alerts)) == (9, 0)
    assert (rig.live(5), len(rig.chat.alerts)) == (1, 1)
    rig.come_to_rest()
    (rig.home / "fault").unlink()
    assert (rig.live(50), len(rig.chat.alerts)) == (10, 2)


def test_an_alert_that_could_not_be_sent_is_tried_at_every_look(rig):
    rig.chat.mishap = "down"
    rig.process.communicate()
    assert rig.live(200) == 40


def test_there_is_no_rest_beside_an_exporter_in_another_process(rig):
    remote = settings_from({"bridge": {"exporters": [f"http://127.0.0.1:{free_port()}/metrics"]}})
    rig.feed.plain = Together(rig.feed.plain, Exporters(remote.bridge, {}, rig.clock))
    rig.clock.advance(30)
    assert rig.live(120) == 24


def test_a_question_that_never_returns_counts_as_a_change():
    with closing(Lookout()) as lookout:
        assert not lookout.sees_no_change({(time.sleep, (30,)): None})
