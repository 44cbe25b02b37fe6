"""A gateway that left for want of work, and a profile that it parked, as upstream's source writes them."""

import json
import sqlite3
from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from bridge.history.measures import gateway_is_up
from exporter.base.clock import DAY
from exporter.sdk.stage import PID
from tests.support.alerting import Bench
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import scrape_home, scrape_stage

IDLE = "auto-started gateway idle for 600s (gateway.unmanaged_idle_exit_seconds)"


def ended(tmp_path, exit_reason):
    home = copy_home("upstream-by-hand", tmp_path, "at-rest")
    with closing(sqlite3.connect(home / "state.db")) as database, database:
        database.execute("DELETE FROM session_admissions")
    (home / "logs/agent.log").write_text("")
    state = json.loads((home / "gateway_state.json").read_text()) | {"exit_reason": exit_reason}
    (home / "gateway_state.json").write_text(json.dumps(state))
    return scrape_home(home, now=NOW + 2 * DAY)


@pytest.mark.parametrize("reason", [IDLE, "auto-started gateway idle; restarting to load PRIVATE"])
def test_a_gateway_that_left_when_idle_is_at_rest_and_never_down(tmp_path, reason):
    seen = ended(tmp_path, reason)
    assert (seen.issues(), seen.health) == (set(), "healthy"), seen.screen
    assert "✓ Gateway at rest" in seen.screen and "PRIVATE" not in seen.text
    assert seen.value("hermes_agent_state", state="idle") == 1
    assert seen.value("hermes_gateway_up") is None and gateway_is_up(seen.installation) is not False


def test_any_other_stop_is_still_down(tmp_path):
    assert ended(tmp_path, None).issues() == {("gateway_down", "")}


def test_a_platform_that_was_missing_is_not_back_when_the_gateway_goes_to_rest(tmp_path):
    stage = set_stage(tmp_path, NOW, "platform_missing")
    assert scrape_stage(stage).issues("gateway") == {("platform_missing", "telegram")}
    (stage.home / "gateway.pid").unlink()
    with stage.edit("gateway_state.json") as state:
        state |= {"gateway_state": "stopped", "exit_reason": IDLE}
    assert scrape_stage(stage).issues("gateway") == {("platform_missing", "telegram")}


def test_a_parked_profile_is_one_critical_alert_and_its_reason_stays_on_the_machine(tmp_path):
    stage = set_stage(tmp_path, NOW, "profile_parked")
    stage.write("profiles/work/cron/jobs.json", (stage.home / "cron/jobs.json").read_text())
    stage.write("profiles/work/cron/ticker_heartbeat", str(NOW - DAY))
    with stage.edit("gateway_state.json") as state:
        state["parked_profiles"] = {"work": "session store unusable: PRIVATE"}
    seen = scrape_stage(stage)
    assert {("profile_parked", "work"), ("cron_ticker_silent", "")} <= seen.issues(profile="work")
    [alert] = Bench().ticks(5, seen.installation)
    assert alert.ring and "Profile is not served: work (its state.db cannot be opened)" in alert.text
    assert seen.issues(profile="default") == set() and "PRIVATE" not in seen.text


@pytest.mark.parametrize("how", ["served again", "parked by the owner", "has its own gateway"])
def test_a_profile_that_is_not_left_unserved_raises_nothing(tmp_path, how):
    stage = set_stage(tmp_path, NOW, "profile_parked")
    if how == "served again":
        with stage.edit("gateway_state.json") as state:
            state |= {"parked_profiles": {}, "served_profiles": ["default", "work"]}
    elif how == "parked by the owner":
        stage.write("profiles/work/gateway.parked", "")
    else:
        stage.processes.add(PID + 1, 1, NOW - 20)
        identity = {"pid": PID + 1, "start_time": 1}
        stage.write("profiles/work/gateway.pid", identity)
        stage.write("profiles/work/gateway_state.json", identity | {"gateway_state": "running", "platforms": {}})
    assert scrape_stage(stage).issues("gateway") == set()
