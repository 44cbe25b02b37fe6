import json
import shutil

import pytest

from bridge.demo.scenes import set_stage
from exporter.hermes.fields import Fields
from exporter.probes.cron.errors import error_word
from exporter.probes.cron.frequency import frequency
from exporter.sdk.stage import PID, START_TICKS
from exporter.sources.cron.demo import BRIEFING, STOCK_SYNC, add_run, change_job
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Seen, Watch, scrape_home, scrape_stage

IN_BOTH = {
    ("default", "cron_failed", "seed-sync", "script"),
    ("default", "cron_undelivered", "frost-alert", "config"),
    ("default", "cron_failed", "supplier-poll", "auth"),
    ("default", "cron_overdue", "late-watering", ""),
    ("default", "cron_stuck", "bulk-export", "no progress"),
    ("default", "cron_interrupted", "cut-short", ""),
    ("attic", "cron_ticker_silent", "", ""),
    ("attic", "cron_overdue", "dust-check", ""),
}


def verdicts(seen):
    issues = (issue for issue in seen.installation.issues if issue.source.startswith("cron"))
    return {(issue.profile, issue.kind, issue.name, issue.reason) for issue in issues}


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def test_the_verdicts_on_a_home_of_0_19(tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    seen = scrape_home(home, now=NOW)
    stored = {job["id"] for job in json.loads((home / "cron/jobs.json").read_text())["jobs"]}
    [deleted] = [subject for kind, subject in seen.issues("cron", "default") if subject not in stored]
    assert verdicts(seen) == IN_BOTH | {
        ("studio", "cron_ticks_failing", "", ""),
        ("default", "cron_failed", deleted, "provider"),
    }
    assert seen.value("hermes_cron_job_failure_streak", job_id="bbd6c2be8af6") == 3
    assert seen.value("hermes_cron_job_failure_streak", job_id="e1a3d5efdd5c") == 0
    assert seen.value("hermes_cron_jobs") == 13 and seen.value("hermes_cron_jobs", state="paused") == 1
    assert seen.value("hermes_cron_stored_runs", status="failed") == 7
    assert seen.issue("cron_overdue", "8608550a816d").since == NOW - 4200
    assert seen.value("hermes_cron_job_info", name="f876fd2300ad") == 1
    assert seen.value("hermes_cron_job_info", "attic", name="15ff868dd30f") == 1


def test_the_verdicts_on_a_home_of_0_22(tmp_path):
    seen = scrape_home(copy_home("stores-0.22.2", tmp_path), now=NOW)
    assert verdicts(seen) == IN_BOTH | {
        ("studio", "cron_ticks_failing", "", "resources"),
        ("default", "cron_failed", "call-florist", "provider"),
        ("default", "cron_failed", "quota-parked", "rate_limit"),
        ("default", "cron_blocked", "no-provider", "config"),
        ("default", "cron_failed", "offline-retry", "network"),
    }
    assert seen.value("hermes_cron_job_failure_streak", job_id="97d197eb2c93") == 3
    assert seen.value("hermes_cron_jobs") == 19 and seen.value("hermes_cron_jobs", state="completed") == 2
    assert seen.value("hermes_cron_job_running_start_timestamp_seconds", job_id="cbb0d796cc32") == NOW - 180
    assert seen.value("hermes_cron_ticker_heartbeat_timestamp_seconds", "attic") == NOW - 30600


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_a_failed_one_shot_is_an_issue_for_a_day_only(tmp_path, version):
    seen = scrape_home(copy_home(f"stores-{version}", tmp_path), now=NOW + 86400)
    assert "provider" not in {reason for *_, reason in verdicts(seen)}


def test_with_the_history_unreadable_the_verdicts_stand_and_streaks_are_unknown(tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    watch = Watch(home, now=NOW)
    before = watch.scrape().issues()
    (home / "cron/executions.db").write_bytes(b"not a database")
    seen = watch.scrape()
    assert seen.issues() == before
    assert (seen.source("cron").state, seen.source("cron_history").state) == ("ok", "unknown")
    assert seen.value("hermes_cron_job_failure_streak") is None


def test_an_unreadable_history_is_named_but_does_not_grey_the_status(stage):
    stage.write("cron/executions.db", "")
    seen = scrape_stage(stage)
    assert seen.health == "healthy" and "Not checked: cron history (executions.db is empty)" in seen.screen


def test_a_failing_job_that_its_owner_deletes_is_no_longer_an_issue(stage):
    change_job(stage, last_status="error")
    add_run(stage, STOCK_SYNC, "failed", 60)
    runner = stage.runner()
    assert Seen(runner.scrape(), NOW).issues() == {("cron_failed", STOCK_SYNC)}
    with stage.edit("cron/jobs.json") as stored:
        del stored["jobs"][0]
    assert Seen(runner.scrape(), NOW).issues() == set()


def test_an_engine_that_keeps_its_one_shots_has_none_in_the_history_alone(stage):
    add_run(stage, "never-seen", "failed", 60)
    assert scrape_stage(stage).issues() == set()


def test_a_one_shot_that_the_engine_deleted_keeps_its_name(stage):
    change_job(stage, schedule={"kind": "once"})
    runner = stage.runner()
    runner.scrape()
    add_run(stage, STOCK_SYNC, "failed", 60)
    with stage.edit("cron/jobs.json") as stored:
        del stored["jobs"][0]
    assert Seen(runner.scrape(), NOW).issue("cron_failed").name == "stock-sync"


def test_a_name_taken_from_the_prompt_stays_private_after_the_prompt_is_edited(stage):
    change_job(stage, name="PRIVATE-TEXT", prompt="PRIVATE-TEXT")
    change_job(stage, BRIEFING, name="PRIVATE-TEXT".ljust(50, "x"), prompt="edited before we ever looked")
    runner = stage.runner()
    assert b"PRIVATE" not in runner.scrape()
    change_job(stage, prompt="something else")
    assert b"PRIVATE" not in runner.scrape()


def test_the_owners_label_beats_the_name(stage):
    change_job(stage, last_status="a word from the future")
    stage.settings["cron"] = {"labels": {STOCK_SYNC: "Stock"}}
    assert scrape_stage(stage).issue("cron_failed", STOCK_SYNC).name == "Stock"


@pytest.mark.parametrize(
    "paused", [{"enabled": False}, {"enabled": None}, {"state": "paused"}, {"paused_at": "2026-12-01T00:00:00"}]
)
def test_a_paused_job_never_alarms(stage, paused):
    change_job(stage, last_status="error", last_delivery_error="x", next_run_at=stage.iso(9000), **paused)
    assert scrape_stage(stage).issues() == set()


def test_an_estop_silences_overdue_jobs(tmp_path):
    assert scrape_stage(set_stage(tmp_path, NOW, "cron_overdue", "dispatch_halted")).issues() == {
        ("dispatch_halted", "")
    }


def test_a_gateway_that_just_started_gets_time_to_catch_up(tmp_path):
    stage = set_stage(tmp_path, NOW, "cron_overdue", "cron_ticks_failing")
    stage.processes.add(PID, START_TICKS, NOW - 30)
    assert scrape_stage(stage).issues("cron") == set()


def test_a_restart_does_not_end_failing_ticks_before_one_succeeds(tmp_path):
    stage = set_stage(tmp_path, NOW, "cron_ticks_failing")
    runner = stage.runner()
    runner.scrape()
    stage.processes.add(PID, START_TICKS, NOW - 30)
    assert Seen(runner.scrape(), NOW).issues("cron") == {("cron_ticks_failing", "")}
    stage.write("cron/ticker_last_success", str(NOW))
    assert Seen(runner.scrape(), NOW).issues("cron") == set()


def test_the_roots_estop_takes_the_check_mark_from_a_profiles_cron(tmp_path):
    stage = set_stage(tmp_path, NOW, "dispatch_halted")
    stage.write("profiles/studio/SOUL.md", "")
    (stage.home / "cron").rename(stage.home / "profiles/studio/cron")
    assert "✓ Cron" not in scrape_stage(stage).screen


def test_with_the_jobs_unreadable_the_history_raises_nothing_new(tmp_path):
    assert scrape_stage(set_stage(tmp_path, NOW, "cron_interrupted", "unknown")).issues() == set()


@pytest.mark.parametrize("excuse", ["no active job", "external provider"])
def test_a_silent_ticker_is_fine_with(tmp_path, excuse):
    stage = set_stage(tmp_path, NOW, "cron_ticker_silent")
    if excuse == "no active job":
        stage.write("cron/jobs.json", {"jobs": []})
    else:
        stage.config["cron"] = {"provider": "chronos"}
    assert scrape_stage(stage).issues() == set()


@pytest.mark.parametrize(("script_only", "state"), [(False, "busy"), (True, "idle")])
def test_without_the_plugin_a_running_job_makes_the_agent_busy(stage, script_only, state):
    shutil.rmtree(stage.home / "plugins")
    change_job(stage, no_agent=script_only)
    add_run(stage, STOCK_SYNC, "running", 60)
    assert scrape_stage(stage).value("hermes_agent_state", state=state) == 1


def test_a_run_whose_process_is_gone_is_stuck_at_once(stage):
    add_run(stage, STOCK_SYNC, "running", 60)
    assert scrape_stage(stage).issues() == set()
    with stage.database("cron/executions.db") as database:
        database.execute("UPDATE executions SET pid = 9 WHERE status = 'running'")
    assert scrape_stage(stage).issue("cron_stuck").reason == "process gone"


@pytest.mark.parametrize(("recorded_later", "gone"), [(45, False), (-60, True)])
def test_on_macos_a_run_recorded_after_sleep_still_has_its_process(stage, recorded_later, gone):
    add_run(stage, STOCK_SYNC, "running", 60)
    stage.processes.add(9, int(NOW - 600) * 100, NOW - 600)
    with stage.database("cron/executions.db") as database:
        start = int(NOW - 600 + recorded_later) * 100
        database.execute("UPDATE executions SET pid = 9, process_started_at = ? WHERE status = 'running'", (start,))
    assert scrape_stage(stage).issues() == ({("cron_stuck", STOCK_SYNC)} if gone else set())


@pytest.mark.parametrize(("recovered_ago", "shown"), [(300, True), (1000, False)])
def test_an_erased_failure_stays_in_the_details_for_a_while(stage, recovered_ago, shown):
    add_run(stage, BRIEFING, "failed", 2000)
    add_run(stage, BRIEFING, "completed", recovered_ago)
    change_job(stage, BRIEFING, last_run_at=stage.iso(recovered_ago - 8))
    seen = scrape_stage(stage)
    assert seen.health == "healthy"
    assert ("morning-briefing failed 33m ago (timeout), fine since" in seen.screen) == shown, seen.screen


@pytest.mark.parametrize(
    ("text", "jobs"),
    [
        ('{"jobs": null}', 0),
        ('{"jobs": {"a1": {"name": "x"}}}', 1),
        ('\ufeff[{"id": "a1", "name": "raw\ttab"},\r\n 7, null]', 1),
    ],
)
def test_every_shape_that_an_engine_loads_is_read(stage, text, jobs):
    stage.write("cron/jobs.json", text)
    assert scrape_stage(stage).value("hermes_cron_jobs") == jobs


@pytest.mark.parametrize("text", ["{}", '{"jobs": 0}', '{"jobs": ""}', '{"jobs": false}', "null", '[{"name": "x"}]'])
def test_any_other_shape_is_unknown_and_not_zero_jobs(stage, text):
    stage.write("cron/jobs.json", text)
    seen = scrape_stage(stage)
    assert (seen.health, seen.value("hermes_cron_jobs")) == ("unknown", None)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Interrupted by shutdown", "interrupted"),
        ("Agent produced empty response (model error, timeout)", "empty"),
        ("Job idle for 600s", "timeout"),
        ("Script exited with code 1\n429 timeout", "script"),
        ("no delivery target resolved", "config"),
        ("HTTP 429", "rate_limit"),
        ("invalid API key", "auth"),
        ("Temporary failure in name resolution", "network"),
        ("[Errno 28] No space left", "resources"),
        ("Error code: 502", "provider"),
        ("delivery to slack failed", "delivery"),
        ("item 14290 of 15030", "other"),
    ],
)
def test_an_error_becomes_one_word(text, word):
    assert error_word(text) == word


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ({"kind": "interval", "minutes": 15}, "Every 15 min"),
        ({"kind": "interval", "minutes": 240}, "Every 4 h"),
        ({"kind": "interval", "minutes": 1440}, "Daily"),
        ({"kind": "cron", "expr": "*/15 * * * *"}, "Every 15 min"),
        ({"kind": "cron", "expr": "5 * * * *"}, "Hourly"),
        ({"kind": "cron", "expr": "0 */6 * * *"}, "Every 6 h"),
        ({"kind": "cron", "expr": "30 2 * * *"}, "Daily"),
        ({"kind": "cron", "expr": "0 7 * * MON-FRI"}, "Weekdays"),
        ({"kind": "cron", "expr": "30 9 * * 1"}, "Weekly"),
        ({"kind": "cron", "expr": "0 0 1 * *"}, "Monthly"),
        ({"kind": "cron", "expr": "*/7 9-17 * * *"}, "Other"),
        ({"kind": "once"}, "Once"),
    ],
)
def test_a_schedule_becomes_a_frequency(schedule, words):
    assert frequency(Fields(schedule, "jobs.json")).words == words
