"""What a start leaves in the logs. tests/e2e/test_gateway_start.py has the real gateways."""

import json

import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import PID, UPTIME
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import scrape_stage

DAMAGED = "Session DB append_message failed: database disk image is malformed"


@pytest.mark.parametrize(("logged_after", "is_its_own"), [(5, False), (15, True)])
def test_the_words_of_a_gateway_that_was_killed_for_a_new_one_are_not_the_new_ones(tmp_path, logged_after, is_its_own):
    stage = set_stage(tmp_path, NOW)
    (stage.home / "logs/errors.log").write_text("")
    start = {"ts": stage.iso(UPTIME - 2), "tag": "gateway.start", "pid": PID, "replace": True}
    stage.write("logs/gateway-exit-diag.log", json.dumps(start) + "\n")
    killed = "Old gateway (PID 17) did not exit after SIGTERM, sending SIGKILL."
    for after, text, logger in sorted([(12, killed, "gateway.run"), (logged_after, DAMAGED, "run_agent")]):
        stage.log(UPTIME - after, text, logger)
    with stage.edit("state/gateway.heartbeat") as beat:
        beat["start_time"] = NOW - UPTIME + 16
    assert (("database_corrupt", "") in scrape_stage(stage).issues()) == is_its_own


@pytest.mark.parametrize(("closed_after", "issues"), [(5, set()), (900, {("platform_down", "telegram")})])
def test_a_refused_duplicate_excuses_only_the_closing_that_came_with_it(tmp_path, closed_after, issues):
    stage = set_stage(tmp_path, NOW)
    (stage.home / "logs/errors.log").write_text("")
    refused = "Profile 'default' and 'studio' both configure telegram with the same credential — refusing"
    stage.log(UPTIME - 5, refused, level="ERROR")
    with stage.edit("gateway_state.json") as state:
        state["served_profiles"] = ["default", "studio"]
        state["platforms"]["telegram"] = {"state": "disconnected", "updated_at": stage.iso(UPTIME - closed_after)}
    assert scrape_stage(stage).issues("gateway") == issues
    (stage.home / "logs/errors.log").write_text("")
    assert scrape_stage(stage).issues("gateway") == issues
