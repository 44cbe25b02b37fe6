from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import PID, START_TICKS, UPTIME
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Watch, scrape_stage

DAY = 86400
MISSING = ("platform_missing", "slack")


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def issues(stage):
    return scrape_stage(stage).issues("gateway")


def chat(stage, source, started_ago, message_ago=None):
    with stage.database("state.db") as database:
        database.execute(
            "INSERT INTO sessions (id, source, started_at) VALUES ('s', ?, ?)", (source, NOW - started_ago)
        )
        if message_ago:
            message = "INSERT INTO messages (session_id, role, timestamp) VALUES ('s', 'user', ?)"
            database.execute(message, (NOW - message_ago,))


def set_platform(stage, name, state):
    with stage.edit("gateway_state.json") as file:
        file["platforms"][name] = {"state": state, "writer_pid": PID}
        if state is None:
            del file["platforms"][name]


def restart(stage, seconds_ago):
    stage.processes.add(PID, START_TICKS, NOW - seconds_ago)


@pytest.mark.parametrize(
    "config",
    [
        {"platforms": {"slack": {"enabled": True}}},
        {"gateway": {"platforms": {"slack": {"enabled": "yes"}}}},
        {"platforms": {"slack": {"enabled": False}}, "slack": {"enabled": True}},
    ],
)
def test_an_enabled_platform_that_the_gateway_lacks_is_missing_and_stays_on_the_screen(stage, config):
    stage.config |= config
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.issue(*MISSING).severity) == ({MISSING}, "warning")
    assert seen.value("hermes_platform_up", platform="slack") == 0


@pytest.mark.parametrize(
    ("source", "started_ago", "message_ago", "missing"),
    [
        ("slack", DAY, None, True),
        ("slack", 90 * DAY, DAY, True),
        ("slack", 9 * DAY, 8 * DAY, False),
        ("tui", 60, 9, False),
    ],
)
def test_so_is_one_that_was_in_use_this_week(stage, source, started_ago, message_ago, missing):
    chat(stage, source, started_ago, message_ago)
    assert issues(stage) == ({MISSING} if missing else set())


@pytest.mark.parametrize(("logged_ago", "missing"), [(UPTIME - 3, True), (UPTIME + 60, False)])
def test_so_is_one_that_this_gateway_found_no_adapter_for(stage, logged_ago, missing):
    stage.log(logged_ago, "No adapter available for slack")
    assert issues(stage) == ({MISSING} if missing else set())


def test_it_is_critical_when_none_is_left(tmp_path):
    assert scrape_stage(set_stage(tmp_path, NOW, "platform_missing")).issue("platform_missing").severity == "critical"


@pytest.mark.parametrize(
    "excuse",
    [
        lambda stage: stage.config.update(platforms={"slack": {"enabled": False}}),
        lambda stage: restart(stage, 110),
        lambda stage: set_platform(stage, "slack", "disabled"),
        lambda stage: set_platform(stage, "studio:slack", "connected"),
        lambda stage: set_platform(stage, "relay", "connected"),
    ],
    ids=["switched off", "just started", "disabled by Hermes", "another profile's", "through the relay"],
)
def test_the_look_alikes_stay_quiet(stage, excuse):
    chat(stage, "slack", DAY)
    excuse(stage)
    assert issues(stage) == set()


def test_a_platform_that_was_down_and_vanishes_resolves_only_when_it_has_connected(stage):
    set_platform(stage, "slack", "fatal")
    assert issues(stage) == {("platform_down", "slack")}
    set_platform(stage, "slack", None)
    restart(stage, 10)
    assert issues(stage) == {("platform_down", "slack")}
    restart(stage, 130)
    assert issues(stage) == {("platform_down", "slack"), MISSING}
    gateway = stage.processes.by_pid.pop(PID)
    assert issues(stage) == {("gateway_down", ""), ("platform_down", "slack"), MISSING}
    stage.processes.by_pid[PID] = gateway
    set_platform(stage, "slack", "connected")
    assert issues(stage) == set()


def test_one_that_was_connected_with_no_chats_is_missed_until_it_is_switched_off(stage):
    set_platform(stage, "slack", "connected")
    assert issues(stage) == set()
    set_platform(stage, "slack", None)
    assert issues(stage) == {MISSING}
    set_platform(stage, "slack", "connecting")
    assert issues(stage) == {MISSING}
    set_platform(stage, "slack", None)
    stage.config["platforms"] = {"slack": {"enabled": False}}
    assert issues(stage) == set()


@pytest.mark.parametrize(
    ("after_start", "kind"), [(-0.5, "platform_missing"), (7.5, "platform_missing"), (9, "platform_down")]
)
def test_the_last_gateways_farewell_is_not_taken_for_this_ones_word(stage, after_start, kind):
    """On 0.19 an entry names no writer, and a restart can follow a stop within the second."""
    stage.config["platforms"] = {"slack": {"enabled": True}}
    with stage.edit("gateway_state.json") as file, stage.edit("state/gateway.heartbeat") as beat:
        beat["start_time"] += 8
        file["platforms"]["slack"] = {"state": "disconnected", "updated_at": stage.iso(UPTIME - after_start)}
    assert issues(stage) == {(kind, "slack")}


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_state_file_that_is_moved_away_brings_no_platform_back(stage, is_hidden):
    stage.write("config.yaml", {"platforms": {"slack": {"enabled": True}}})
    with closing(Watch(stage.home, now=NOW, processes=None if is_hidden else stage.processes)) as watch:
        assert watch.scrape().issues("gateway") == {MISSING}
        (stage.home / "gateway_state.json").unlink()
        seen = watch.scrape()
    assert (seen.issues("gateway"), seen.source("gateway").state) == ({MISSING}, "unknown")


def _starting(stage):
    with stage.edit("gateway_state.json") as file:
        file["gateway_state"] = "starting"


def _left_out(stage):
    stage.config["platforms"] = {"slack": {"enabled": True}}


@pytest.mark.parametrize("change", [_starting, _left_out, lambda stage: set_platform(stage, "telegram", "retrying")])
def test_the_status_is_not_green_while_it_is_too_early_for_an_issue(stage, change):
    restart(stage, 10)
    assert scrape_stage(stage).health == "healthy"
    change(stage)
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.screen[0]) == (set(), "⚪") and "⏳" in seen.screen, seen.screen
