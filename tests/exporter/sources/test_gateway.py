import json
from datetime import datetime

import pytest

from bridge.demo.scenes import set_stage
from exporter.hermes.process_table import ProcessTable
from exporter.sdk.stage import PID, StagedProcesses
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Seen, Watch, scrape_home, scrape_stage

# Each recorded state: how the gateway had ended (None: alive), and the agent's state.
TRUTH = {
    None: (None, "idle"),
    "starting": (None, "idle"),
    "busy": (None, "busy"),
    "telegram-outage": (None, "idle"),
    "draining": (None, "busy"),
    "sigterm": ("terminated", "offline"),
    "killed": ("killed", "offline"),
    "stopped": ("stopped", "offline"),
}
CASES = [
    *((version, state, *truth) for version in ("0.19.0", "0.22.2") for state, truth in TRUTH.items()),
    ("0.19.0", "token-rejected", None, "degraded"),
    ("0.22.2", "token-rejected", "failed to start", "offline"),
]


def recorded(tmp_path, version, state):
    home = copy_home(f"gateway-{version}", tmp_path, state)
    file = json.loads((home / "gateway_state.json").read_text())
    return home, file, datetime.fromisoformat(file["updated_at"]).timestamp()


def table_with(file, started_at):
    processes = StagedProcesses()
    processes.add(file["pid"], file["start_time"], started_at)
    return processes


def beat(home, pid, at):
    (home / "state/gateway.heartbeat").write_text(json.dumps({"pid": pid, "updated_at": at}))


def assert_verdict(seen, ended, agent):
    assert seen.value("hermes_gateway_up") == (ended is None), seen
    assert seen.value("hermes_agent_state", state=agent) == 1, seen
    assert seen.issues("gateway") == ({("gateway_down", "")} if ended else set()), seen
    if ended:
        assert seen.issue("gateway_down").reason.startswith(ended)
        assert not seen.value("hermes_platform_up")
        assert seen.value("hermes_gateway_active_agents") is None


@pytest.mark.parametrize(("version", "state", "ended", "agent"), CASES)
def test_each_recorded_state_gives_its_true_verdict(tmp_path, version, state, ended, agent):
    home, file, then = recorded(tmp_path, version, state)
    processes = StagedProcesses() if ended else table_with(file, then - 250 if state != "starting" else then - 5)
    if state in ("telegram-outage", "draining", "busy", None):
        assert json.loads((home / "state/gateway.heartbeat").read_text())["pid"] == file["pid"]
    assert_verdict(scrape_home(home, now=then + 1, processes=processes), ended, agent)


@pytest.mark.parametrize(("version", "state", "ended", "agent"), CASES)
def test_and_also_where_the_process_table_cannot_be_seen(tmp_path, version, state, ended, agent):
    home, _, then = recorded(tmp_path, version, state)
    three_missed_beats = 91 if state == "killed" else 1
    assert_verdict(scrape_home(home, now=then + three_missed_beats), ended, agent)


def test_a_later_process_with_the_same_pid_is_not_the_gateway(tmp_path):
    home, file, then = recorded(tmp_path, "0.19.0", "killed")
    processes = table_with(file | {"start_time": file["start_time"] + 5000}, then)
    assert scrape_home(home, now=then + 1, processes=processes).issue("gateway_down").reason == "killed"


def test_a_process_that_was_seen_once_is_dead_the_moment_it_is_gone_even_after_our_restart(tmp_path):
    class Unsure(StagedProcesses):
        would_show = ProcessTable.would_show

    home, file, then = recorded(tmp_path, "0.22.2", None)
    processes = Unsure()
    processes.add(file["pid"], file["start_time"], then - 30)
    watch = Watch(home, now=then, processes=processes, state_dir=tmp_path / "state")
    assert watch.scrape().value("hermes_gateway_up") == 1
    processes.by_pid.clear()
    assert watch.restarted().scrape().value("hermes_gateway_up") == 0


def test_a_gateway_that_beats_on_after_we_missed_it_is_in_another_container(tmp_path):
    home, file, then = recorded(tmp_path, "0.22.2", None)
    watch = Watch(home, now=then, processes=StagedProcesses())
    assert watch.scrape().value("hermes_gateway_up") == 0
    watch.clock.advance(30)
    beat(home, file["pid"], then + 20)
    assert watch.scrape().value("hermes_gateway_info", evidence="heartbeat") == 1


def test_a_start_that_never_ends_is_a_failed_start(tmp_path):
    home, _, then = recorded(tmp_path, "0.22.2", "starting")
    assert scrape_home(home, now=then + 91).issue("gateway_down").reason == "failed to start"


@pytest.mark.parametrize(
    ("process_age", "beat_age", "frozen"), [(900, 181, True), (900, 170, False), (170, 900, False)]
)
def test_a_live_process_with_an_old_heartbeat_is_frozen_but_not_when_young(tmp_path, process_age, beat_age, frozen):
    home, file, _ = recorded(tmp_path, "0.22.2", None)
    beat(home, file["pid"], NOW - beat_age)
    seen = scrape_home(home, now=NOW, processes=table_with(file, NOW - process_age))
    assert seen.issues("gateway") == ({("gateway_frozen", "")} if frozen else set())


@pytest.mark.parametrize("heartbeat", ["deleted", "in the future"])
def test_a_frozen_gateway_does_not_recover_by_a_heartbeat_that_cannot_be_judged(tmp_path, heartbeat):
    home, file, _ = recorded(tmp_path, "0.22.2", None)
    beat(home, file["pid"], NOW - 600)
    watch = Watch(home, now=NOW, processes=table_with(file, NOW - 900))
    watch.scrape()
    if heartbeat == "deleted":
        (home / "state/gateway.heartbeat").unlink()
    else:
        beat(home, file["pid"], NOW + 3600)
    seen = watch.scrape()
    assert (seen.source("gateway").state, seen.issues("gateway")) == ("unknown", {("gateway_frozen", "")})


def test_a_platform_is_down_after_its_grace_although_each_retry_stamps_it_anew(tmp_path):
    home, file, then = recorded(tmp_path, "0.19.0", "token-rejected")
    watch = Watch(home, now=then, processes=table_with(file, then - 5))
    assert watch.scrape().issues("gateway") == set()
    watch.clock.advance(121)
    file["platforms"]["telegram"]["updated_at"] = then + 120
    (home / "gateway_state.json").write_text(json.dumps(file))
    seen = watch.scrape()
    issue = seen.issue("platform_down", "telegram")
    assert (issue.severity, issue.reason) == ("critical", "connect error")
    assert "rejected by the server" not in seen.text


def test_one_platform_of_two_is_a_warning_unless_it_is_fatal(tmp_path):
    stage = set_stage(tmp_path, NOW, "platform_down")
    assert scrape_stage(stage).issue("platform_down").severity == "warning"
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["discord"] |= {"state": "fatal", "error_code": "PRIVATE-TEXT in a code"}
    seen = scrape_stage(stage)
    assert (seen.issue("platform_down").severity, seen.issue("platform_down").reason) == ("critical", "fatal")


@pytest.mark.parametrize("left_over", [{"writer_pid": 1}, {"updated_at": "2026-01-01T00:00:00+00:00"}])
def test_a_platform_that_an_earlier_process_left_in_the_file_is_ignored(tmp_path, left_over):
    stage = set_stage(tmp_path, NOW)
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["slack"] = {"state": "fatal", **left_over}
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.value("hermes_platform_up", platform="slack")) == (set(), None)


def test_a_gateway_that_stays_starting_does_not_hide_a_dead_platform(tmp_path):
    stage = set_stage(tmp_path, NOW, "platform_down")
    with stage.edit("gateway_state.json") as state:
        state["gateway_state"] = "starting"
    assert scrape_stage(stage).issues() == {("platform_down", "discord")}


def test_a_gateway_that_cannot_open_its_database_is_not_green(tmp_path):
    stage = set_stage(tmp_path, NOW)
    with stage.edit("gateway_state.json") as state:
        state["session_store"] = {"status": "unavailable"}
    assert "Not checked: gateway (it cannot open state.db)" in scrape_stage(stage).screen


def test_four_starts_in_ten_minutes_are_no_loop(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.write("gateway-starts.log", "".join(f"{NOW - ago}\n" for ago in (601, 400, 300, 200, 100)))
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.value("hermes_gateway_recent_starts")) == (set(), 4)


@pytest.mark.parametrize(
    ("exit_record", "loop"),
    [
        ({"tag": "gateway.exit_clean"}, False),
        ({"tag": "asyncio.run.SystemExit", "code": 75}, False),
        ({"tag": "asyncio.run.SystemExit", "code": 78}, True),
        ({"tag": "gateway.exit_nonzero"}, True),
    ],
)
def test_planned_restarts_are_no_loop(tmp_path, exit_record, loop):
    stage = set_stage(tmp_path, NOW, "gateway_restart_loop")
    exits = [json.dumps(exit_record | {"ts": stage.iso(minutes * 60 + 5)}) for minutes in range(6, 0, -1)]
    stage.write("logs/gateway-exit-diag.log", "\n".join(["cut off", *exits]))
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.value("hermes_gateway_recent_starts")) == (
        {("gateway_restart_loop", "")} if loop else set(),
        6,
    )


def test_a_planned_restart_is_no_issue_unless_the_gateway_stays_away(tmp_path):
    home, file, then = recorded(tmp_path, "0.19.0", "stopped")
    (home / "gateway_state.json").write_text(json.dumps(file | {"restart_requested": True}))
    seen = scrape_home(home, now=then + 80)
    assert (seen.issues("gateway"), seen.source("gateway").reason) == (set(), "restarting")
    assert scrape_home(home, now=then + 91).issue("gateway_down").reason == "did not restart"


def test_on_macos_a_start_that_hermes_read_again_after_sleep_is_still_this_gateways(tmp_path):
    stage = set_stage(tmp_path, NOW, "platform_down")
    start = int(NOW - 3 * 86400) * 100
    stage.processes.add(PID, start, start / 100)
    with stage.edit("gateway.pid") as recorded_at_start, stage.edit("gateway_state.json") as state:
        recorded_at_start["start_time"] = start
        state["start_time"] = state["platforms"]["discord"]["writer_start_time"] = start + 4500
    assert scrape_stage(stage).issues("gateway") == {("platform_down", "discord")}


class TestNamedProfiles:
    @pytest.fixture
    def stage(self, tmp_path):
        stage = set_stage(tmp_path, NOW)
        stage.write("profiles/studio/SOUL.md", "")
        return stage

    def leave_old_files(self, stage):
        stage.write("profiles/studio/gateway_state.json", {"pid": 77, "gateway_state": "running", "platforms": {}})

    def serve(self, stage):
        with stage.edit("gateway_state.json") as state:
            state["served_profiles"] = ["default", "studio"]

    def test_one_with_no_gateway_is_normal(self, stage):
        seen = scrape_stage(stage)
        assert (seen.health, seen.source("gateway", "studio").state) == ("healthy", "unsupported"), seen

    def test_one_whose_own_gateway_died_is_down(self, stage):
        self.leave_old_files(stage)
        assert scrape_stage(stage).issues(profile="studio") == {("gateway_down", "")}

    def test_one_that_is_parked_is_never_down(self, stage):
        self.leave_old_files(stage)
        stage.write("profiles/studio/gateway.parked", "")
        assert scrape_stage(stage).health == "healthy"

    def test_one_that_the_root_serves_is_up_whatever_its_old_files_say(self, stage):
        self.leave_old_files(stage)
        self.serve(stage)
        seen = scrape_stage(stage)
        assert (seen.health, seen.value("hermes_gateway_up", "studio")) == ("healthy", 1), seen

    def test_its_platforms_in_the_roots_file_are_its_own(self, stage):
        self.serve(stage)
        with stage.edit("gateway_state.json") as state:
            state["platforms"]["studio:discord"] = {"state": "fatal", "writer_pid": PID}
        seen = scrape_stage(stage)
        assert seen.issues() == seen.issues(profile="studio") == {("platform_down", "discord")}
        assert [row.label("platform") for row in seen.rows("hermes_platform_up")] == ["telegram"]

    def test_a_dead_root_is_one_issue_for_all_that_it_served(self, stage):
        self.serve(stage)
        del stage.processes.by_pid[PID]
        seen = scrape_stage(stage)
        assert [issue.profile for issue in seen.installation.issues if issue.kind == "gateway_down"] == ["default"]
        assert seen.value("hermes_gateway_up", "studio") == 0

    def test_one_that_is_watched_alone_still_tells_of_the_dead_root(self, stage):
        self.serve(stage)
        stage.settings["profiles"] = ["studio"]
        del stage.processes.by_pid[PID]
        assert ("gateway_down", "") in scrape_stage(stage).issues(profile="studio")

    def test_one_that_appears_later_needs_no_restart_and_a_deleted_one_goes(self, stage):
        runner = stage.runner()
        runner.scrape()
        stage.write("profiles/attic/config.yaml", "")
        stage.write("profiles/.deleted/studio", "")
        assert [each.name for each in Seen(runner.scrape(), NOW).installation.profiles] == ["default", "attic"]


def test_a_home_where_no_gateway_ever_ran_is_unknown_unless_the_source_is_off(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.yaml").write_text("")
    seen = scrape_home(tmp_path / "home")
    assert seen.health == "unknown" and "gateway (no gateway has run)" in seen.screen
    assert scrape_home(tmp_path / "home", disabled=["gateway"]).health == "healthy"
