"""Whether a job did its work: hollow runs, jobs that never fire, and the owner's deadlines."""

import os

import pytest

from bridge.demo.scenes import set_stage
from exporter.hermes.fields import Fields
from exporter.probes.cron.frequency import is_malformed
from exporter.sources.cron.demo import BRIEFING, STOCK_SYNC, add_run, change_job
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import scrape_stage

HOUR = 3600
PREAMBLE = "[IMPORTANT: You are running as a scheduled cron job. DELIVERY: …]\n\n"
SCRIPT_ERROR = "## Script Error\nThe data-collection script failed. Report this to the user.\n\n```\nPRIVATE\n```\n\n"
SCRIPT_OUTPUT = "## Script Output\nThe following data was collected by a pre-run script.\n\n```\n{}\n```\n\n"
NO_SKILL = "[IMPORTANT: The following skill(s) were listed for this job but could not be found and were skipped: x]\n"


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def output(prompt, answer="PRIVATE"):
    return f"# Cron Job: x\n\n**Job ID:** 1\n\n## Prompt\n\n{prompt}PRIVATE\n\n## Response\n\n{answer}\n"


def quoting(text):
    return f"{PREAMBLE}## Output from job 'abc'\nThe following is the most recent output.\n\n```\n{text}\n```\n\n"


def reasons(stage, kind):
    seen = scrape_stage(stage)
    assert "PRIVATE" not in seen.text + seen.screen
    return {issue.subject: issue.reason for issue in seen.installation.issues if issue.kind == kind}


def delete_job(stage, job_id=STOCK_SYNC):
    with stage.edit("cron/jobs.json") as stored:
        stored["jobs"] = [job for job in stored["jobs"] if job["id"] != job_id]


HOLLOW_CASES = {
    "script": (output(PREAMBLE + SCRIPT_ERROR), "script"),
    "script, CRLF": (output(PREAMBLE + SCRIPT_ERROR).replace("\n", "\r\n"), "script"),
    "skill": (output(NO_SKILL + PREAMBLE), "skill"),
    "skill of a bundle": (output(f"Bundle: b\nSkills missing (skipped): x\n\n{PREAMBLE}"), "skill"),
    "after a skill's headings": (output(f"A skill\n## Response\n{PREAMBLE}{SCRIPT_ERROR}"), "script"),
    "after another job's output": (output(quoting(output(PREAMBLE)) + SCRIPT_ERROR), "script"),
    "after a cut quotation": (output(quoting("\n## Prompt\n\n[... output truncated ...]") + SCRIPT_ERROR), "script"),
    "in the answer": (output(PREAMBLE, f"{NO_SKILL}\n{SCRIPT_ERROR}"), None),
    "in the script's data": (output(PREAMBLE + SCRIPT_OUTPUT.format(SCRIPT_ERROR)), None),
    "in another job's output": (output(quoting(output(NO_SKILL + PREAMBLE + SCRIPT_ERROR))), None),
}


@pytest.mark.parametrize(("text", "reason"), HOLLOW_CASES.values(), ids=HOLLOW_CASES)
def test_only_the_engines_own_marker_makes_a_run_hollow(stage, text, reason):
    stage.write(f"cron/output/{STOCK_SYNC}/2026-12-25_11-00-00.md", text)
    assert reasons(stage, "cron_hollow") == ({STOCK_SYNC: reason} if reason else {})


@pytest.mark.parametrize(
    "change",
    [
        lambda stage: stage.write(f"cron/output/{STOCK_SYNC}/2026-12-25_11-15-00.md", output(PREAMBLE)),
        lambda stage: change_job(stage, state="paused"),
        lambda stage: change_job(stage, last_status="error"),
    ],
    ids=["a clean run since", "paused", "failed outright"],
)
def test_a_hollow_run_is_over_when_it_is_not_an_active_jobs_last_good_one(stage, change):
    stage.write(f"cron/output/{STOCK_SYNC}/2026-12-25_11-00-00.md", output(SCRIPT_ERROR))
    change(stage)
    assert reasons(stage, "cron_hollow") == {}


SKIPPED = "Cron job 'stock-sync': skill not found, skipping — PRIVATE"


@pytest.mark.parametrize(
    ("logged_ago", "outputs_ago", "hollow"),
    [
        pytest.param(370, [], True, id="no output"),
        pytest.param(370, [1260, 360], True, id="no marker"),
        pytest.param(20, [1260, 360], True, id="the run under way"),
        pytest.param(370 + 900, [], False, id="the run before"),
        pytest.param(500, [490, 360], False, id="mended and run again at once"),
    ],
)
def test_the_log_of_the_newest_run_tells_of_a_missing_skill(stage, logged_ago, outputs_ago, hollow):
    stage.log(logged_ago, SKIPPED, "cron.scheduler")
    for number, ago in enumerate(outputs_ago):
        os.utime(stage.write(f"cron/output/{STOCK_SYNC}/{number}.md", output(PREAMBLE)), (NOW - ago,) * 2)
    assert reasons(stage, "cron_hollow") == ({STOCK_SYNC: "skill"} if hollow else {})


def test_a_missing_skill_is_not_blamed_on_a_job_of_the_same_name(stage):
    change_job(stage, BRIEFING, name="stock-sync")
    stage.log(20, SKIPPED, "cron.scheduler")
    stage.write(f"cron/output/{STOCK_SYNC}/1.md", output(NO_SKILL + PREAMBLE))
    stage.write(f"cron/output/{BRIEFING}/1.md", output(PREAMBLE))
    assert reasons(stage, "cron_hollow") == {STOCK_SYNC: "skill"}


def test_an_expression_is_malformed_only_if_the_engine_refuses_it(engine, tmp_path):
    sound = [
        "59 23 31 12 7",
        "*/90 0-23/48 L * 5#2",
        "0 9 * jan mon-fri",
        "@daily",
        "0 0 1 1 * 30 2090",
        "05 09 * * L5",
    ]
    malformed = ["60 * * * *", "0 9,25 * * *", "0 0 1-32 * *", "0 0 * 13 *", "0 0 * * 8", "0 9 * *", "every day"]
    code = f"from croniter import croniter; print([e for e in {sound + malformed} if not croniter.is_valid(e)])"
    assert engine.run_python(code, tmp_path / "hermes") == str(malformed)
    assert [each for each in sound + malformed if is_malformed(Fields({"kind": "cron", "expr": each}, ""))] == malformed


@pytest.mark.parametrize(
    ("fields", "written_ago", "never"),
    [
        ({"schedule": {}}, 1, True),
        ({"schedule": "every 5m"}, 1, True),
        ({"schedule": {"kind": "interval"}}, 1, True),
        ({"schedule": {"kind": "cron", "expr": "0 25 * * *"}}, 1, True),
        ({"schedule": {"kind": "cron", "expr": "0 9 * * someday"}}, 201, True),
        ({"schedule": {"kind": "cron", "expr": "0 9 * * *"}}, 1, False),
        ({"schedule": {"kind": "once", "run_at": "2020-01-01T00:00:00+00:00"}}, 1, True),
        ({"schedule": {"kind": "once", "run_at": "2040-01-01T00:00:00+00:00"}}, 1, False),
        ({}, 30, False),
        ({"schedule": {}, "enabled": False}, 900, False),
        ({"schedule": {}, "state": "completed"}, 900, False),
    ],
)
def test_a_job_with_no_next_run_is_unscheduled_unless_a_tick_may_yet_mend_it(stage, fields, written_ago, never):
    change_job(stage, next_run_at=None, **fields)
    os.utime(stage.home / "cron/jobs.json", (NOW - written_ago,) * 2)
    assert scrape_stage(stage).issues() == ({("cron_unscheduled", STOCK_SYNC)} if never else set())


@pytest.mark.parametrize("name", [STOCK_SYNC, "stock-sync", "Stock-Sync"])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda stage: change_job(stage, enabled=False), "paused"),
        (delete_job, "deleted"),
        (lambda stage: change_job(stage, last_run_at=stage.iso(-HOUR), last_status="error"), ""),
        (lambda stage: change_job(stage, last_run_at=stage.iso(-HOUR), last_delivery_error="PRIVATE"), ""),
    ],
    ids=["paused", "deleted", "failing", "undelivered"],
)
def test_an_expected_job_is_missed_whatever_the_reason(stage, name, spoil, reason):
    stage.settings["cron"] = {"expect": {name: "2h"}}
    assert reasons(stage, "cron_missed") == {}
    spoil(stage)
    stage.clock.advance(2 * HOUR - 360 + 1)
    assert reasons(stage, "cron_missed") == {STOCK_SYNC: reason}


def test_a_job_that_fails_when_first_seen_is_dated_by_its_history_and_a_good_run_ends_it(stage):
    stage.settings["cron"] = {"expect": {"morning-briefing": "2h"}}
    change_job(stage, BRIEFING, last_run_at=stage.iso(60), last_status="error")
    add_run(stage, BRIEFING, "failed", 68)
    seen = scrape_stage(stage)
    assert seen.issue("cron_missed").since == pytest.approx(NOW - HOUR, abs=1)
    change_job(stage, BRIEFING, last_status="ok")
    assert reasons(stage, "cron_missed") == {}


def test_a_name_that_no_profile_has_is_missed_once_and_another_profiles_job_is_judged_there(stage):
    stage.settings["cron"] = {"expect": {"stok-sync": "1h", "studio-job": "9h"}}
    job = {"id": "aa", "name": "studio-job", "last_status": "ok", "last_run_at": stage.iso(-9 * HOUR)}
    stage.write("profiles/studio/cron/jobs.json", [job])
    assert reasons(stage, "cron_missed") == {}
    stage.clock.advance(10 * HOUR)
    assert reasons(stage, "cron_missed") == {"stok-sync": "no such job"}


def test_the_details_tell_of_a_skipped_slot_and_of_a_result_with_nowhere_to_go(stage):
    stage.write(".env", "")
    change_job(
        stage, deliver="origin", origin=None, last_dispatch={"kind": "catch_up", "dispatched_at": stage.iso(400)}
    )
    stamp = stage.iso(120)[:19].replace("T", " ")
    stage.write("logs/agent.log", f"{stamp},000 INFO cron.scheduler: Job 'inbox-triage' already running — skipping\n")
    seen = scrape_stage(stage)
    assert seen.issues("cron") == set()
    for words in ("stock-sync skipped a scheduled run 6m", "inbox-triage skipped", "stock-sync has nowhere to send"):
        assert words in seen.screen
    stage.write(".env", "TELEGRAM_HOME_CHANNEL=1\n")
    assert "nowhere" not in scrape_stage(stage).screen


def test_runs_are_counted_from_first_sight_and_pruning_takes_none_back(stage):
    def counts():
        return {row.label("status"): row.value for row in scrape_stage(stage).rows("hermes_cron_runs_total")}

    assert counts() == {"completed": 0, "failed": 0}
    stage.clock.advance(100)
    for status, ago in (("completed", -10), ("completed", -20), ("unknown", -30), ("running", -40)):
        add_run(stage, STOCK_SYNC, status, ago)
    assert counts() == counts() == {"completed": 2, "failed": 1}
    with stage.database("cron/executions.db") as database:
        database.execute("DELETE FROM executions")
    assert counts() == {"completed": 2, "failed": 1}


@pytest.mark.parametrize("content", [["a", "b"], {"jobs": ["a"]}, {"jobs": {"a": "b"}}, None])
def test_a_list_of_strings_or_a_dangling_link_is_not_healthy_even_at_first_sight(stage, content):
    file = stage.write("cron/jobs.json", content)
    (stage.home / "cron/executions.db").unlink()
    if content is None:
        file.unlink()
        file.symlink_to("gone.json")
    assert scrape_stage(stage).source("cron").state == "unknown"


@pytest.mark.parametrize(
    ("scene", "gone"),
    [
        ("cron_failed", ["cron"]),
        ("cron_stuck", ["cron/executions.db"]),
        ("gateway_down", ["gateway.pid", "gateway_state.json", "state"]),
    ],
)
def test_moving_the_files_away_resolves_nothing(tmp_path, scene, gone):
    stage = set_stage(tmp_path, NOW, scene)
    before = scrape_stage(stage).issues()
    for name in gone:
        (stage.home / name).rename(tmp_path / name.replace("/", "-"))
    seen = scrape_stage(stage)
    assert seen.issues() == before and "is gone" in seen.source(seen.issue(scene).source).reason
