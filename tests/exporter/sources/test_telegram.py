from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.stage import add_row
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Seen, scrape_home, scrape_stage

ERRORS = "hermes_telegram_errors_total"
LAST_INBOUND = "hermes_telegram_last_inbound_timestamp_seconds"
QUIET = {("telegram_quiet", "")}


@pytest.fixture
def stage(tmp_path):
    stage = set_stage(tmp_path, NOW)
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["telegram"]["updated_at"] = stage.iso(HOUR)
    with stage.database("state.db") as database:
        database.execute("DELETE FROM messages")
    return stage


def write(stage, *hours_ago, role="user", source="telegram", session="old"):
    add_row(stage, "sessions", id=session, source=source, started_at=NOW - 90 * DAY)
    for hours in hours_ago:
        add_row(stage, "messages", session_id=session, role=role, timestamp=NOW - hours * HOUR)


def fail_to_send(stage, seconds_ago):
    stage.log(seconds_ago, "[Telegram] Failed to send Telegram message: Forbidden PRIVATE-TEXT")


@pytest.mark.parametrize("sample", ["gateway-0.19.0", "gateway-0.22.2"])
def test_the_counts_of_a_real_log(sample, tmp_path):
    seen = scrape_home(copy_home(sample, tmp_path), now=1798175600, log_timezone="Europe/Berlin")
    counts = {row.label("type"): row.value for row in seen.rows(ERRORS)}
    assert counts == {"send": 1, "conflict": 1, "network": 3, "connect": 1}, seen
    assert seen.value("hermes_telegram_recent_send_errors") == 1
    assert (seen.source("telegram").state, seen.issues("telegram")) == ("ok", set())


@pytest.mark.parametrize(("minutes_ago", "raised"), [((1,), False), ((9, 1), True), ((11, 1), False)])
def test_a_conflict_takes_two_in_ten_minutes(stage, minutes_ago, raised):
    for minutes in minutes_ago:
        stage.log(minutes * MINUTE, "[Telegram] Telegram polling conflict (1/5) — previous session")
    assert scrape_stage(stage).issues() == ({("telegram_conflict", "")} if raised else set())


@pytest.mark.parametrize(
    ("seconds_ago", "sends"), [((3500, 600, 5), 3), ((3700, 600, 5), 2), ((20, 15, 10), 1), ((600, 595, 9, 4), 2)]
)
def test_send_errors_take_three_sends_in_an_hour(stage, seconds_ago, sends):
    for each in seconds_ago:
        fail_to_send(stage, each)
    seen = scrape_stage(stage)
    assert seen.value("hermes_telegram_recent_send_errors") == sends
    assert seen.issues() == ({("telegram_send_errors", "")} if sends == 3 else set())
    assert ("✓ Telegram" in seen.screen) == (sends < 3)
    assert "PRIVATE" not in seen.text


def test_slow_retries_and_the_notice_of_failure_are_one_send(stage):
    for seconds_ago, sequel in (
        (900, "Send failed (attempt 1/2, retrying in 300.4s): Flood control"),
        (590, "Send failed (attempt 2/2, retrying in 4.2s): Timed out"),
        (550, "Failed to deliver response after 2 retries: Timed out"),
    ):
        fail_to_send(stage, seconds_ago)
        stage.log(seconds_ago, f"[Telegram] {sequel}")
    fail_to_send(stage, 520)
    assert scrape_stage(stage).value(ERRORS, type="send") == 1


def test_quick_failures_of_different_replies_each_count(stage):
    for seconds_ago in (9, 6, 3):
        fail_to_send(stage, seconds_ago)
        stage.log(seconds_ago, "[Telegram] Send failed: Forbidden — trying plain-text fallback")
        fail_to_send(stage, seconds_ago - 1)
    assert scrape_stage(stage).issue("telegram_send_errors").reason == "blocked"


def test_text_that_only_quotes_an_error_is_not_one(stage):
    stage.log(5, "Tool terminal returned error: [Telegram] Failed to send Telegram message: x")
    stage.log(4, "[Discord] Send failed: x")
    assert scrape_stage(stage).value(ERRORS) == 0


@pytest.mark.parametrize(
    ("hours_ago", "threshold", "quiet"),
    [
        ((), None, False),
        ((7, 6.5, 5.9), 6, False),
        ((7, 6.5, 6.1), 6, True),
        ((29, 19), 20, False),
        ((31, 21), 20, True),
        ((150, 47), 48, False),
        ((150, 49), 48, True),
        ((520, 504), 6, True),
        ((900, 20, 19), 48, False),
        ((200, 160, 155, 150), 16, True),
    ],
)
def test_quiet_is_twice_the_weeks_longest_gap_within_6_to_48_hours(stage, hours_ago, threshold, quiet):
    write(stage, *hours_ago)
    seen = scrape_stage(stage)
    assert seen.value("hermes_telegram_quiet_threshold_seconds") == (threshold and threshold * HOUR), seen
    assert seen.issues("telegram") == (QUIET if quiet else set())


def test_only_what_people_wrote_on_telegram_ends_a_silence(stage):
    write(stage, 60)
    write(stage, 1, role="assistant")
    write(stage, 1, source="cron", session="job")
    with closing(stage.runner()) as runner:
        assert Seen(runner.scrape(), NOW).issues("telegram") == QUIET
        write(stage, 0.5, source="discord", session="other")
        assert Seen(runner.scrape(), NOW).issues("telegram") == QUIET
        write(stage, 0.25, session="new")
        seen = Seen(runner.scrape(), NOW)
    assert (seen.issues("telegram"), seen.value(LAST_INBOUND)) == (set(), NOW - 900)


def test_a_rewritten_transcript_is_read_afresh(stage):
    write(stage, 3, 2, 1)
    with closing(stage.runner()) as runner:
        runner.scrape()
        with stage.database("state.db") as database:
            database.execute("DELETE FROM messages")
        write(stage, 3, 2)
        assert Seen(runner.scrape(), NOW).value(LAST_INBOUND) == NOW - 2 * HOUR


def test_the_newest_message_is_found_among_thousands_of_sessions(stage):
    with stage.database("state.db") as database:
        database.execute("CREATE INDEX by_session ON messages (session_id, timestamp)")
        rows = [(f"s{number:04}", NOW - HOUR - abs(number - 4100) * MINUTE) for number in range(4500)]
        database.executemany("INSERT INTO sessions (id, source, started_at) VALUES (?, 'telegram', ?)", rows)
        database.executemany("INSERT INTO messages (session_id, role, timestamp) VALUES (?, 'user', ?)", rows)
    assert scrape_stage(stage).value(LAST_INBOUND) == NOW - HOUR


def test_a_gateway_that_no_longer_serves_telegram_is_not_quiet(stage):
    write(stage, 500)
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["discord"] = state["platforms"].pop("telegram")
    seen = scrape_stage(stage)
    assert (seen.source("telegram").state, seen.issues("telegram")) == ("unsupported", set())


def test_an_unreadable_database_is_unknown_and_the_log_still_counts(tmp_path):
    stage = set_stage(tmp_path, NOW, "telegram_conflict")
    stage.write("state.db", b"not a database")
    seen = scrape_stage(stage)
    assert (seen.source("telegram").state, seen.issues("telegram")) == ("unknown", {("telegram_conflict", "")})


def test_moving_the_log_away_resolves_nothing(tmp_path):
    stage = set_stage(tmp_path, NOW, "telegram_conflict")
    with closing(stage.runner()) as runner:
        runner.scrape()
        (stage.home / "logs/errors.log").unlink()
        assert Seen(runner.scrape(), NOW).issues("telegram") == {("telegram_conflict", "")}
