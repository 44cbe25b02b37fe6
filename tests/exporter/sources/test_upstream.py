"""A home in the form of a current Hermes, with its queue. It is written by hand, and EXPECTED.md has the verdicts."""

import sqlite3
from contextlib import closing

import pytest

from exporter.base.clock import MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.turns.issues import Lapse
from tests.support.alerting import Bench
from tests.support.chat_log import Chat, write
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home

PAUSED = {("chat_paused", "telegram")}
BUSY = Chat(424218, "discord", session="busy-chat")


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path, NOW)
    stage.home = copy_home("upstream-by-hand", tmp_path)
    return stage


@pytest.fixture
def watch(stage, tmp_path):
    with closing(Watch(stage.home, clock=stage.clock, log_timezone="UTC", state_dir=str(tmp_path / "ours"))) as watch:
        yield watch


def sql(stage, script):
    with closing(sqlite3.connect(stage.home / "state.db")) as database:
        database.executescript(script)


def after(minutes, stage, watch):
    stage.clock.advance(minutes * MINUTE)
    stage.now = stage.clock.now()
    return watch.scrape()


def test_only_the_paused_chat_is_an_issue_and_only_chats_have_turns(watch, tmp_path):
    seen = watch.scrape()
    assert seen.issues("turns") == PAUSED and seen.issue("chat_paused").severity == "critical"
    assert {(row.label("platform"), row.label("outcome")) for row in seen.rows("hermes_turns_total") if row.value} == {
        ("discord", "answered")
    }
    assert seen.value("hermes_agent_state", state="busy") == 1
    alerts = "\n".join(alert.text for alert in Bench().ticks(5, seen.installation))
    assert "A chat is paused: telegram (1 message waiting)" in alerts and "/discard" in alerts
    stored = "".join(file.read_text() for file in (tmp_path / "ours").rglob("*.json"))
    assert "8 queued" in stored
    assert not [word for word in ("PRIVATE", "42421") if word in seen.text + seen.screen + alerts + stored]


@pytest.mark.parametrize(
    ("change", "issues"),
    [
        ("UPDATE session_admissions SET status = 'terminal', outcome = 'interrupted' WHERE seq = 7", set()),
        ("UPDATE sessions SET end_reason = 'session_reset' WHERE id = 'paused-chat'", set()),
        ("UPDATE sessions SET end_reason = 'daily' WHERE id = 'paused-chat'", set()),
        ("UPDATE session_admissions SET principal_id = replace(principal_id, 'telegram', 'webhook')", set()),
        ("UPDATE session_admissions SET principal_id = 'cron-owner'", set()),
        ("UPDATE session_admissions SET principal_id = 'messaging:x'", PAUSED),
        ("DELETE FROM session_admissions WHERE seq = 8", PAUSED),
        ("UPDATE sessions SET end_reason = 'compression' WHERE id = 'paused-chat'", PAUSED),
        (
            "UPDATE sessions SET end_reason = 'compression' WHERE id = 'paused-chat';"
            " UPDATE sessions SET parent_session_id = 'paused-chat' WHERE id = 'left-chat'",
            set(),
        ),
    ],
)
def test_a_chat_is_paused_until_its_turn_is_discarded_or_its_session_left(stage, watch, change, issues):
    watch.scrape()
    sql(stage, change)
    assert watch.scrape().issues("turns") == issues


def test_a_started_turn_hangs_ten_minutes_after_it_was_first_seen_also_across_a_restart(stage, watch):
    watch.scrape()
    assert after(9, stage, watch).issues("turns") == PAUSED
    with closing(watch.restarted()) as watch:
        assert after(2, stage, watch).issue("message_unanswered", "discord").reason == Lapse.HANGS
        sql(stage, "UPDATE session_admissions SET status = 'terminal', outcome = 'completed'")
        assert watch.scrape().issues("turns") == set()


def test_a_queued_message_waits_half_an_hour_behind_a_working_turn(stage, watch):
    sql(
        stage,
        "UPDATE session_admissions SET status = 'terminal' WHERE seq != 9;"
        " INSERT INTO session_admissions (seq, principal_id, target_session_id, status)"
        " SELECT 10, principal_id, target_session_id, 'queued' FROM session_admissions WHERE seq = 9",
    )
    write(stage, BUSY.begins)
    for _ in range(6):
        write(stage, [BUSY.call(), BUSY.tool()])
        assert watch.scrape().issues("turns") == set()
        seen = after(5, stage, watch)
    assert seen.issue("message_unanswered", "discord").reason == Lapse.BEHIND


@pytest.mark.parametrize(("admission", "fails"), [("9d00", True), ("3f9c", False), ("1a00", False), ("gone", False)])
def test_an_admitted_turn_that_failed_counts_only_for_its_own_chat(stage, watch, admission, fails):
    failed = (f"Admitted turn {admission} failed", "ERROR", "")
    write(stage, [failed, failed] if not fails else [*BUSY.begins, failed, BUSY.sent] * 2)
    seen = watch.scrape()
    assert seen.issues("turns") == PAUSED | ({("turns_failing", "")} if fails else set())
    assert seen.value("hermes_turns_total", outcome="crash") == 2 * fails


def test_a_job_that_gives_up_is_no_chat_turn_even_with_only_warnings_logged(stage, watch):
    write(stage, [Chat(session="local-" + "9" * 64).gave_up, Chat(session="local-" + "8" * 64).gave_up])
    assert watch.scrape().issues("turns") == PAUSED


def test_the_parked_profile_the_fallback_for_billing_and_the_spend_of_a_queued_run(watch):
    seen = watch.scrape()
    assert seen.issues("gateway") == {("profile_parked", "work")}
    assert seen.issue("fallback_in_use").cause == "out_of_credit"
    assert seen.value("hermes_usage_part", by="job", name="a1b2", period="recent") == 0.25


@pytest.mark.parametrize(("model", "stands"), [("its-own", True), ("m1", False)])
def test_a_queued_job_ends_the_fallback_only_with_the_model_that_failed(stage, watch, model, stands):
    run = "local-" + "e" * 64
    answer = f"Turn ended: reason=text_response(finish_reason=stop) model={model} api_calls=1/90 session={run}"
    stage.log(5, answer, "agent.conversation_loop", "INFO", run)
    assert bool(watch.scrape().issues("providers")) == stands


def test_every_other_sample_gives_its_verdict(watch):
    seen = watch.scrape()
    assert {(issue.profile, issue.kind, issue.subject) for issue in seen.installation.issues} == {
        ("default", "chat_paused", "telegram"),
        ("default", "fallback_in_use", "p1"),
        ("default", "cron_failed", "a1b2"),
        ("default", "cron_halted", "b2c3"),
        ("default", "cron_failed", "d4e5"),
        ("work", "profile_parked", "work"),
    }
    assert seen.issue("fallback_in_use").cause == "out_of_credit"
    assert seen.issue("cron_failed", "d4e5").reason == "did not fire"
    assert seen.value("hermes_cron_job_skipped_timestamp_seconds", job_id="f6a7")
    assert seen.value("hermes_usage_part", by="job", name="a1b2", period="recent", unit="usd") == 0.25


def test_a_gateway_that_left_when_idle_is_at_rest(tmp_path):
    seen = scrape_home(copy_home("upstream-by-hand", tmp_path, "at-rest"), now=NOW, log_timezone="UTC")
    assert seen.issues("gateway") == set() and "Gateway at rest" in seen.screen
