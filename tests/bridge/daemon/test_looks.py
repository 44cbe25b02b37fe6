"""The bridge looks more often than it edits."""

import time

import httpx
import pytest

from bridge.daemon.loop import EditSchedule
from bridge.demo.scenes import set_stage
from tests.support.loopback import LoopbackServer, Response
from tests.support.programs import free_port, start_bridge
from tests.support.scraping import scrape_stage


def test_a_flapping_status_stays_within_a_groups_flood_limit_and_its_last_state_is_shown():
    schedule, edits = EditSchedule(), []
    for tenth in range(6000):
        screen_state = tenth % 2 if tenth < 5900 else "settled"
        if schedule.takes_early(screen_state, tenth / 10):
            schedule.shown = screen_state
            edits.append(tenth / 10)
    assert max(sum(start <= each < start + 60 for each in edits) for start in edits) <= 12
    assert schedule.shown == "settled"


def test_an_edit_that_failed_is_tried_again_and_an_unchanged_screen_is_left():
    schedule = EditSchedule()
    assert [schedule.takes_early("red", now) for now in (0, 5)] == [True, True]
    schedule.shown = "red"
    assert not schedule.takes_early("red", 1000)


class Exporter(LoopbackServer):
    def __init__(self, folder):
        self.folder, self.scrapes = folder, 0
        self.play("healthy")
        super().__init__()

    def play(self, scene):
        self.text = scrape_stage(set_stage(self.folder / scene, time.time(), scene)).text

    def answer(self, request):
        self.scrapes += 1
        return Response(200, self.text, "text/plain")


@pytest.mark.slow
def test_a_change_is_shown_and_rings_within_the_period_and_no_change_is_no_edit(telegram, tmp_path):
    port = free_port()
    env = {
        "HERMES_BRIDGE_LOOK_EVERY": "0.2",
        "HERMES_BRIDGE_ALERTS_AFTER": "1",
        "HERMES_BRIDGE_LISTEN": f"127.0.0.1:{port}",
    }
    with (
        Exporter(tmp_path) as exporter,
        start_bridge("run", "--exporter", exporter.url, "--period", "1h", env=telegram.env | env) as bridge,
    ):
        bridge.wait_for(lambda: telegram.chat.pinned and exporter.scrapes > 8, "some looks")
        assert "editMessageText" not in telegram.methods
        exporter.play("gateway_down")
        bridge.wait_for(lambda: telegram.chat.unpinned, "the alert")
        assert telegram.chat.pinned.top_line.startswith("🔴")
        assert telegram.methods.count("editMessageText") == 1
        screen = httpx.get(f"http://127.0.0.1:{port}/screen").text
        assert "Gateway is down" in screen and "Monitor" not in screen
