"""Periods, prices, budgets and the line on the screen."""

import shutil
from datetime import UTC, datetime

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY, HOUR, MINUTE
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage
from tests.support.spending import Books

NOON = datetime(2026, 12, 21, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path)


def watching(books, now=NOON, **settings):
    watch = Watch(books.home, now=now, **settings)
    watch.scrape()
    return watch


def costs(seen):
    return [seen.value("hermes_usage_cost_usd", period=period) for period in ("hour", "today", "month", "stored")]


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_sample_homes_sum_to_what_their_model_served(tmp_path, version):
    seen = scrape_home(copy_home(f"gateway-{version}", tmp_path), now=1798175600)
    for period in ("hour", "today", "month", "stored"):
        tokens = {row.label("token_type"): row.value for row in seen.rows("hermes_usage_tokens", period=period)}
        assert tokens == {"input": 9600, "output": 600, "cache_read": 2400, "cache_write": 0}, seen
        assert seen.value("hermes_usage_calls", period=period) == 12
        assert seen.value("hermes_usage_unpriced_calls", period=period) == 12
    assert seen.value("hermes_tokens_total", platform="cron", model="mock-model") == 0
    assert seen.value("hermes_tool_calls_total", tool="terminal") == 0
    assert costs(seen) == [None] * 4
    assert seen.value("hermes_cost_usd_total") is None
    assert "💸 Today 12.6k tokens · month 12.6k tokens (no price)" in seen.screen
    assert "$" not in seen.screen


def test_the_time_before_the_exporter_is_estimated_from_the_rows(books):
    books.spend("november", at=NOON - 30 * DAY, usd=1000)
    books.spend("last week", at=NOON - 7 * DAY, usd=100)
    books.spend("this morning", at=NOON - 5 * HOUR, usd=10)
    books.spend("just now", at=NOON - MINUTE, usd=1)
    seen = scrape_home(books.home, now=NOON)
    assert costs(seen) == [1, 11, 111, 1111]
    assert seen.value("hermes_cost_usd_total") == 0
    assert seen.value("hermes_usage_counting_start_timestamp_seconds") == NOON


def test_a_long_session_from_before_is_spread_over_its_life(books):
    books.spend("chat", at=NOON - 41 * DAY, usd=41, tokens=10**7)
    books.spend("chat", at=NOON, usd=41)
    seen = scrape_home(books.home, now=NOON)
    assert costs(seen) == pytest.approx([2 / 24, 1, 41, 82], rel=0.02)
    assert seen.issues("usage") == set()


@pytest.mark.parametrize("restart", [False, True])
def test_spend_added_now_to_last_weeks_session_counts_today(books, tmp_path, restart):
    books.spend("chat", at=NOON - 7 * DAY, usd=5)
    books.message("chat", at=NOON - 7 * DAY + 1)
    watch = watching(books, NOON - 7 * DAY + 0.5, state_dir=tmp_path / "state")
    watch.clock.advance(7 * DAY)
    books.spend("chat", at=NOON, usd=2)
    assert costs((watch.restarted() if restart else watch).scrape()) == [2, 2, 7, 7]


def test_days_of_unwatched_spend_do_not_land_in_one_hour(books):
    books.spend("chat", at=NOON - 4 * DAY, usd=1)
    watch = watching(books, NOON - 4 * DAY, budget={"daily_usd": 5})
    for days in (3, 2, 1, 0):
        books.spend("chat", at=NOON - days * DAY, usd=2, tokens=10**6)
        books.message("chat", at=NOON - days * DAY)
    watch.clock.advance(4 * DAY)
    seen = watch.scrape()
    assert costs(seen) == [2, 2, 9, 9]
    assert seen.issues("usage") == set()


def test_periods_turn_over_in_the_configured_zone_with_no_write(books):
    before_midnight = datetime(2026, 12, 31, 14, 50, tzinfo=UTC).timestamp()
    watch = watching(books, before_midnight, timezone="Asia/Tokyo")
    books.spend("chat", at=before_midnight, usd=3)
    assert costs(watch.scrape()) == [3, 3, 3, 3]
    watch.clock.advance(20 * MINUTE)
    assert costs(watch.scrape()) == [3, 0, 0, 3]
    watch.clock.advance(41 * MINUTE)
    assert costs(watch.scrape()) == [0, 0, 0, 3]


def test_with_no_zone_of_ours_the_day_is_that_of_hermes_even_while_its_config_is_broken(books):
    before_midnight = datetime(2026, 12, 31, 14, 50, tzinfo=UTC).timestamp()
    watch = watching(books, before_midnight, timezone=None)
    (config := books.home / "config.yaml").write_text("timezone: Asia/Tokyo")
    books.spend("chat", at=before_midnight, usd=3)
    assert costs(watch.scrape()) == [3, 3, 3, 3]
    config.write_text("timezone: [")
    watch.clock.advance(20 * MINUTE)
    assert costs(watch.scrape()) == [3, 0, 0, 3]


def test_deleting_a_session_lowers_only_what_is_stored(books):
    watch = watching(books)
    books.spend("chat", at=NOON, usd=3)
    watch.scrape()
    books.delete("chat")
    assert costs(watch.scrape()) == [3, 3, 3, 0]


def test_calls_with_no_price_are_counted_apart(books):
    watch = watching(books)
    books.spend("a", at=NOON, usd=1.5, model="priced")
    books.spend("a", at=NOON, model="local")
    books.spend("a", at=NOON, usd=-900, model="router")
    books.spend("a", at=NOON, status="included", model="subscription")
    seen = watch.scrape()
    assert {row.label("model"): row.value for row in seen.rows("hermes_cost_usd_total")} == {
        "priced": 1.5,
        "subscription": 0,
    }
    assert seen.value("hermes_unpriced_model_calls_total") == 2
    assert "💸 Today ~$1.50+ · month ~$1.50+" in seen.screen
    assert "2 calls this month had no known price" in seen.screen


@pytest.mark.parametrize(
    ("usd", "expected"),
    [(7.99, set()), (8, {("budget_near", "daily")}), (10, {("budget_exceeded", "daily"), ("budget_near", "monthly")})],
)
def test_budgets_warn_from_80_percent_and_are_critical_when_spent(books, usd, expected):
    books.spend("earlier", at=NOON - 3 * DAY, usd=70)
    books.spend("chat", at=NOON, usd=usd)
    assert scrape_home(books.home, now=NOON, budget={"daily_usd": 10, "monthly_usd": 100}).issues("usage") == expected


def test_a_runaway_is_one_session_s_uncached_tokens_within_an_hour(books, tmp_path):
    watch = watching(books, state_dir=tmp_path / "state")
    books.spend("a", "b", at=NOON, tokens=2_000_000, cached=50_000_000)
    assert watch.scrape().issues("usage") == set()
    watch = watch.restarted()
    watch.clock.advance(50 * MINUTE)
    books.spend("a", at=NOON + 50 * MINUTE, tokens=1_000_000, task="compression")
    assert watch.scrape().issues("usage") == {("usage_runaway", "telegram")}
    watch.clock.advance(11 * MINUTE)
    assert watch.scrape().issues("usage") == set()


def test_a_cron_job_s_cost_includes_the_sessions_that_its_runs_start(books):
    watch = watching(books)
    books.spend("cron_012345670123_20261221_110000", "cron_012345670123_20261221_120000", at=NOON, usd=1)
    books.spend("helper", at=NOON, usd=0.5, parent="cron_012345670123_20261221_120000")
    books.spend("chat", at=NOON, usd=9)
    [row] = watch.scrape().rows("hermes_cron_job_cost_usd_total")
    assert (row.label("job_id"), row.value) == ("012345670123", 2.5)


@pytest.mark.parametrize("value", ["'many'", "x'00ff'", "-5", "9e999", "9223372036854775807"])
def test_a_bad_number_makes_spend_unknown_and_resolves_nothing(books, value):
    books.spend("chat", at=NOON, usd=20)
    watch = watching(books, budget={"daily_usd": 10})
    books.sql(f"UPDATE session_model_usage SET input_tokens = {value}")
    seen = watch.scrape()
    assert seen.source("usage").reason == "state.db has a bad usage row"
    assert seen.issues("usage") == {("budget_exceeded", "daily")}
    assert "💸 Spend: no data" in seen.screen
    assert costs(seen) == [None] * 4
    books.sql("UPDATE session_model_usage SET input_tokens = 100")
    assert watch.scrape().value("hermes_tokens_total") == 0


@pytest.mark.parametrize("value", ["NULL", "'soon'", "x'00ff'", "9e999", "-9e999", "CAST(x'eda080' AS TEXT)"])
@pytest.mark.parametrize("already_watching", [False, True])
def test_odd_times_and_names_crash_nothing(books, value, already_watching):
    watch = watching(books) if already_watching else Watch(books.home, now=NOON)
    books.spend("chat", at=NOON, usd=1)
    books.message("chat", at=NOON, tool="terminal")
    books.sql(f"UPDATE session_model_usage SET first_seen = {value}, last_seen = {value}, cost_status = {value}")
    books.sql(f"UPDATE session_model_usage SET model = coalesce({value}, ''), task = coalesce({value}, '')")
    books.sql(f"UPDATE sessions SET source = coalesce({value}, ''), started_at = coalesce({value}, 0)")
    books.sql(f"UPDATE messages SET tool_name = {value}, timestamp = coalesce({value}, 0)")
    seen = watch.scrape()
    assert seen.source("usage").state == "ok", seen
    assert costs(seen)[3] == 1


def test_a_missing_table_is_unsupported_unless_it_was_once_there(books):
    watch = watching(books)
    books.sql("DROP TABLE session_model_usage")
    assert watch.scrape().source("usage").state == "unknown"
    fresh = scrape_home(books.home, now=NOON)
    assert (fresh.source("usage").state, fresh.source("database").state) == ("unsupported", "ok")
    assert "💸" not in fresh.screen


@pytest.mark.parametrize("now", [NOON, datetime(2027, 1, 2, 0, 0, 1, tzinfo=UTC).timestamp()])
def test_the_healthy_demo_shows_spend_against_its_budget(tmp_path, now):
    seen = scrape_stage(set_stage(tmp_path, now))
    assert "💸 Today ~$1.84 · month ~$41 of $100\n" in seen.screen
    assert seen.issues("usage") == set()


def test_the_healthy_demo_raises_nothing_in_a_month_s_first_minute(tmp_path):
    assert scrape_stage(set_stage(tmp_path, datetime(2027, 1, 1, tzinfo=UTC).timestamp())).issues("usage") == set()


def test_profiles_are_summed_and_a_dark_one_is_named(books):
    books.spend("chat", at=NOON, usd=2)
    for name in ("studio", "attic"):
        (books.home / "profiles" / name).mkdir(parents=True)
        shutil.copy(books.path, books.home / "profiles" / name)
    (books.home / "profiles" / "attic" / "state.db").write_bytes(bytes(4096))
    screen = scrape_home(books.home, now=NOON, budget={"monthly_usd": 50}).screen
    assert "💸 Today ~$4.00 · month ~$4.00 · 1 profile: no data" in screen
    assert "[studio] Today ~$2.00 · month ~$2.00 of $50" in screen
