"""One gateway serving several profiles: each fault is told once, under the profile that has it."""

import shutil

import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import PID
from exporter.sources.agent.screen import overall_state
from exporter.sources.providers.demo import failed_call
from exporter.sources.replies.demo import add_reply
from tests.support.scraping import scrape_stage

NOW = 1_800_000_000.0


@pytest.fixture
def stage(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.write("profiles/studio/SOUL.md", "")
    with stage.edit("gateway_state.json") as state:
        state["served_profiles"] = ["default", "studio"]
    return stage


def issues_by_profile(seen):
    return {(issue.profile, issue.kind) for issue in seen.installation.issues}


def add_platform(stage, name, state):
    with stage.edit("gateway_state.json") as file:
        file["platforms"][name] = {"state": state, "writer_pid": PID}


def add_studios_reply(stage, state, seconds_ago):
    add_reply(stage, state, seconds_ago)
    with stage.database("state.db") as database:
        database.execute("ALTER TABLE delivery_obligations ADD COLUMN adapter_profile TEXT")
        database.execute("UPDATE delivery_obligations SET adapter_profile = 'studio' WHERE state = ?", (state,))


def test_a_reply_that_one_bot_lost_is_not_mended_by_another_bots(stage):
    add_studios_reply(stage, "failed", 60)
    with stage.database("state.db") as database:
        database.execute("INSERT INTO delivery_obligations VALUES ('telegram', 'delivered', ?, 'default')", (NOW - 5,))
    seen = scrape_stage(stage)
    assert issues_by_profile(seen) == {("studio", "reply_lost")}
    assert [seen.value("hermes_replies", name, state="failed") for name in ("default", "studio")] == [0, 1]


@pytest.mark.parametrize(("served", "state"), [(["studio"], "unknown"), ([], "unsupported")])
def test_the_roots_broken_ledger_darkens_only_the_profiles_that_it_serves(stage, served, state):
    with stage.edit("gateway_state.json") as file:
        file["served_profiles"] = served
    stage.write("state.db", "no database " * 100)
    assert scrape_stage(stage).source("replies", "studio").state == state


def test_a_served_profiles_dead_platform_degrades_the_agent(stage):
    add_platform(stage, "studio:discord", "fatal")
    assert overall_state(scrape_stage(stage).installation.profiles) == "degraded"


def test_a_dead_gateway_lends_no_profile_the_platforms_of_another(stage):
    add_platform(stage, "studio:discord", "connected")
    del stage.processes.by_pid[PID]
    assert scrape_stage(stage).source("telegram", "studio").reason == "not in use"


def test_records_that_hermes_copied_from_the_roots_log_count_once(stage):
    for seconds_ago in range(30, 0, -5):
        failed_call(stage, seconds_ago, "other", "HTTP 503")
    shutil.copytree(stage.home / "logs", stage.home / "profiles/studio/logs")
    assert issues_by_profile(scrape_stage(stage)) == {("default", "provider_failing")}
    stage.settings["profiles"] = ["studio"]
    assert issues_by_profile(scrape_stage(stage)) == {("studio", "provider_failing")}
