import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from bridge.demo.scenes import set_stage
from exporter.collect.live_status import live_status
from exporter.hermes.process_table import ProcessTable
from exporter.probes.plugin.files import parse_process, parse_retired, plugin_folder
from exporter.probes.plugin.reports import running_version
from exporter.sdk.stage import PID
from exporter.sources.agent.demo import FILE
from exporter.sources.agent.screen import overall_state
from exporter.sources.cron.demo import STOCK_SYNC, add_run
from tests.support.scraping import scrape_stage

NOW = 1_800_000_000.0
SAMPLES = Path(__file__).parents[2] / "formats" / "plugin"


def status_of(stage):
    with closing(stage.runner()) as runner:
        return live_status(runner.contexts())


def state_metric(seen):
    return next((row.label("state") for row in seen.rows("hermes_agent_state") if row.value), "unknown")


@pytest.mark.parametrize(
    ("scenes", "state"),
    [
        ((), "idle"),
        (("platform_down",), "degraded"),
        (("platform_down", "busy"), "busy"),
        (("busy", "agent_waiting"), "attention"),
        (("agent_waiting", "gateway_down"), "offline"),
    ],
)
def test_the_first_state_that_applies_wins_in_both_views(tmp_path, scenes, state):
    stage = set_stage(tmp_path, NOW, *scenes)
    seen = scrape_stage(stage)
    assert (status_of(stage).state, state_metric(seen)) == (state, state)


def test_running_turns_of_platforms_whose_names_are_masked_alike_stay_apart(tmp_path):
    stage = set_stage(tmp_path, NOW, "busy")
    with stage.edit(FILE) as file:
        file["turns"] = [file["turns"][0] | {"id": each, "platform": f"relay-5550001{each}"} for each in "12"]
    rows = scrape_stage(stage).rows("hermes_agent_running_turns")
    assert [row.value for row in rows if row.label("platform").startswith("relay-***")] == [1, 1]


def test_a_model_that_gives_no_answers_is_degraded(tmp_path):
    stage = set_stage(tmp_path, NOW, "provider_failing")
    with stage.database("state.db") as database:
        database.execute("DELETE FROM session_model_usage")  # so no other provider has answered
    assert (status_of(stage).state, state_metric(scrape_stage(stage))) == ("degraded", "degraded")


@pytest.mark.parametrize(("active", "state"), [(0, "idle"), (1, "busy")])
def test_without_the_plugin_the_gateways_files_give_the_state(tmp_path, active, state):
    stage = set_stage(tmp_path, NOW)
    shutil.rmtree(plugin_folder(stage.home))
    with stage.edit("gateway_state.json") as file:
        file["active_agents"] = active
    seen = scrape_stage(stage)
    assert (state_metric(seen), seen.health, seen.value("hermes_agent_plugin_up")) == (state, "healthy", None)
    assert (status_of(stage).state, status_of(stage).plugin) == (state, False)


@pytest.mark.parametrize(("counted", "run_began", "turns"), [(1, 64, 0), (2, 64, 1), (1, 80, 1), (1, 50, 1)])
def test_a_cron_run_that_the_gateway_counted_and_forgot_is_no_turn(tmp_path, counted, run_began, turns):
    stage = set_stage(tmp_path, NOW)
    add_run(stage, STOCK_SYNC, "completed", run_began)  # of eight seconds
    with stage.edit("gateway_state.json") as file:
        file |= {"active_agents": counted, "updated_at": stage.iso(60)}
    seen = scrape_stage(stage)
    assert (seen.value("hermes_gateway_active_agents"), state_metric(seen)) == (turns, "busy" if turns else "idle")


@pytest.mark.parametrize(
    ("scene", "key", "seconds", "issues"),
    [
        ("agent_waiting", "waiting_since", 9, set()),
        ("agent_waiting", "waiting_since", 10, {"agent_waiting"}),
        ("agent_waiting", "progress_at", 7200, {"agent_waiting"}),
        ("busy", "progress_at", 1799, set()),
        ("busy", "progress_at", 1800, {"agent_turn_hung"}),
        ("busy", "started_at", 7200, set()),
    ],
)
def test_waiting_and_hanging_have_their_thresholds(tmp_path, scene, key, seconds, issues):
    stage = set_stage(tmp_path, NOW, scene)
    with stage.edit(FILE) as file:
        file["turns"][0][key] = NOW - seconds
    assert scrape_stage(stage).issues() == {(kind, "telegram") for kind in issues}


@pytest.mark.parametrize(
    ("change", "issues"),
    [
        ({"shut_since": NOW - 119}, set()),
        ({"shut_since": NOW - 120}, {"telegram_no_sends"}),
        ({"progress_at": NOW - 299}, set()),
        ({"progress_at": NOW - 300}, {"telegram_stalled"}),
        ({"progress_at": None, "polling_since": NOW - 300}, {"telegram_stalled"}),
        ({"progress_at": None, "polling_since": None}, set()),
    ],
)
def test_the_adapters_counters_have_their_thresholds(tmp_path, change, issues):
    stage = set_stage(tmp_path, NOW)
    with stage.edit(FILE) as file:
        file["telegram"] |= change
    assert scrape_stage(stage).issues() == {(kind, "") for kind in issues}


@pytest.mark.parametrize("scene", ["healthy", "agent_turn_hung", "telegram_stalled"])
def test_a_plugin_that_stopped_writing_is_unknown_and_neither_calm_nor_loud(tmp_path, scene):
    stage = set_stage(tmp_path, NOW, scene)
    with stage.edit(FILE) as file:
        file["written_at"] = NOW - 100
    seen = scrape_stage(stage)
    assert (seen.health, state_metric(seen), seen.issues()) == ("unknown", "unknown", set())
    assert status_of(stage).problem == "the plugin stopped writing"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.pop("turns"),
        lambda file: file.update(version=2),
        lambda file: file.update(written_at=1e300),
        lambda file: file["writer"].update(pid=10**30),
        lambda file: file["turns"][0].update(waiting_since=None),
        lambda file: file["turns"][0].update(started_at=float("nan")),
        lambda file: file["turns"][0].update(tool="\ud800"),
        lambda file: file["turns"][0].update(outcome="fine", ended_at=NOW),
        lambda file: file["totals"][0].update(counts=[1]),
        lambda file: file["totals"][0].update(labels=[]),
    ],
)
def test_a_spoilt_file_is_unknown_keeps_its_issues_and_serves_no_lower_total(tmp_path, spoil):
    stage = set_stage(tmp_path, NOW, "agent_waiting")
    scrape_stage(stage)
    with stage.edit(FILE) as file:
        spoil(file)
    seen = scrape_stage(stage)
    assert (seen.source("agent").state, seen.issues()) == ("unknown", {("agent_waiting", "telegram")}), seen
    assert (status_of(stage).state, seen.value("hermes_agent_turns_total")) == ("unknown", None)


def test_histograms_are_cumulative(tmp_path):
    text = scrape_stage(set_stage(tmp_path, NOW)).text
    labels = 'outcome="completed",platform="telegram",profile="default"'
    for bound, count in (("2.5", 0), ("5.0", 1), ("30.0", 3), ("+Inf", 4)):
        assert f'hermes_agent_turn_duration_seconds_bucket{{le="{bound}",{labels}}} {count}.0' in text
    assert f"hermes_agent_turn_duration_seconds_sum{{{labels}}} 82.0" in text


def test_a_process_that_began_a_new_file_is_counted_from_both_and_shown_from_the_newer(tmp_path):
    stage = set_stage(tmp_path, NOW, "busy")
    older = json.loads((stage.home / FILE).read_text())
    stage.write(FILE.replace(".json", "-older.json"), older | {"written_at": NOW - 400})
    stage.write(FILE, older | {"turns": []})
    seen = scrape_stage(stage)
    assert (state_metric(seen), seen.value("hermes_agent_turns_total")) == ("idle", 8)


def test_from_another_container_a_restarted_gateways_old_turn_is_lost_at_once(tmp_path):
    stage = set_stage(tmp_path, NOW, "busy")
    stage.processes = ProcessTable()
    with stage.edit(FILE) as file:
        file["writer"]["start_ticks"], file["written_at"] = 1, NOW - 20
    with stage.edit("state/gateway.heartbeat") as beat:
        beat["start_time"] = NOW - 15
    status = status_of(stage)
    assert (status.state, [turn.outcome for turn in status.ended]) == ("idle", ["lost"])


def test_the_running_version_is_known_only_while_that_gateway_lives(tmp_path):
    stage = set_stage(tmp_path, NOW)
    with closing(stage.runner()) as runner:
        assert running_version(runner.contexts()[0]) == "0.22.2"
        del stage.processes.by_pid[PID]
        assert running_version(runner.contexts()[0]) is None


def test_a_profile_with_no_gateway_changes_nothing_but_one_whose_gateway_died_does(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.write("profiles/work/config.yaml", "{}")
    assert status_of(stage).state == "idle"
    platforms = {"discord": {"state": "connected", "writer_pid": 77}}
    stage.write("profiles/work/gateway_state.json", {"pid": 77, "gateway_state": "running", "platforms": platforms})
    assert status_of(stage).state == "degraded"
    assert overall_state(scrape_stage(stage).installation.profiles) == "degraded"


def test_a_home_that_vanished_is_unknown(tmp_path):
    stage = set_stage(tmp_path, NOW)
    with closing(stage.runner()) as runner:
        shutil.rmtree(stage.home)
        assert live_status(runner.contexts()).state == "unknown"


def test_the_first_version_of_the_plugins_files_still_opens():
    process = parse_process((SAMPLES / "process.v1.json").read_bytes())
    assert (process.turns[0].tools, process.telegram.generation) == (("terminal",), 2)
    assert sum(parse_retired((SAMPLES / "retired.v1.json").read_bytes()).totals[0].counts) == 1
