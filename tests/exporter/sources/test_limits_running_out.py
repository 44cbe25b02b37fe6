"""A quota or a credit that is used up, or soon will be."""

import json

import pytest

from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.stage import Stage
from exporter.sources import all_sources
from exporter.sources.providers.demo import failed_call
from tests.support.alerting import Bench
from tests.support.homes import STORES_NOW as NOW  # noon on Friday the 25th
from tests.support.loopback import Response
from tests.support.outside_services import claude_limit, iso, log_in
from tests.support.spending import Books

CLAUDE, CODEX = "/api/oauth/usage", "/api/codex/usage"
SOURCES = [source for source in all_sources() if source.name in ("limits", "providers")]
ON_CLAUDE = {"model": {"provider": "anthropic", "default": "claude-sonnet-4-5"}}


@pytest.fixture
def books(tmp_path):
    books = Books(tmp_path)
    log_in(books.home)
    configure(books, ON_CLAUDE)
    return books


def configure(books, config):
    (books.home / "config.yaml").write_text(json.dumps(config))


def verdicts(seen):
    return {(each.kind, each.subject, each.severity) for each in seen.installation.issues if each.source == "limits"}


def spend_daily(books, *amounts):
    for days, usd in enumerate(amounts, 1):
        books.spend(f"day {days}", at=NOW - days * DAY, usd=usd)
    books.sql("UPDATE session_model_usage SET billing_provider = 'openrouter'")


@pytest.mark.parametrize(
    ("config", "model", "severity"),
    [
        (ON_CLAUDE, None, "critical"),
        ({"model": {"provider": "Claude", "default": "claude-opus-4-5"}}, "Opus 4.5", "critical"),
        (ON_CLAUDE, "Opus", "warning"),
        ({"model": {"provider": "openai-codex"}}, None, "warning"),
        (ON_CLAUDE | {"fallback_providers": [{"provider": "openrouter", "model": "m"}]}, None, "warning"),
        (ON_CLAUDE | {"fallback_model": {"provider": "anthropic", "model": "claude-haiku-4-5"}}, None, "critical"),
    ],
)
def test_a_full_quota_is_critical_if_it_is_the_main_models_and_nothing_else_can_answer(
    providers, books, config, model, severity
):
    configure(books, config)
    kind = "weekly_scoped" if model else "weekly_all"
    providers.answers[CLAUDE]["limits"] = [claude_limit(kind, 100, iso(NOW + 3 * HOUR), model)]
    seen = providers.watch(books.home, now=NOW).scrape()
    assert verdicts(seen) == {("quota_exhausted", "anthropic", severity)}
    assert "resets in 3h, Dec 25 15:00" in seen.screen


def test_the_calls_that_a_full_quota_refuses_have_the_provider_asked_at_once_and_ring_as_the_quota(providers, books):
    watch, bench = providers.watch(books.home, now=NOW - 4 * MINUTE, sources=SOURCES, log_timezone="UTC"), Bench()
    watch.scrape()
    stage = Stage(books.home.parent, NOW)
    stage.home = books.home
    for seconds_ago in range(200, 100, -10):
        failed_call(stage, seconds_ago, "anthropic", "HTTP 429: PRIVATE", "claude-sonnet-4-5")
    providers.answers[CLAUDE]["limits"] = [claude_limit("session", 100, iso(NOW + HOUR))]
    for _ in range(2):
        watch.clock.advance(2 * MINUTE + 30)
        seen = watch.scrape()
        assert seen.issues() == {("provider_failing", "anthropic"), ("quota_exhausted", "anthropic")}
    [alert] = bench.ticks(3, seen.installation)
    assert alert.ring and "Quota is used up: Claude" in alert.text and "resets in 58m" in alert.text
    assert len(providers.tokens(CLAUDE)) == 2


def test_it_is_a_warning_once_something_answers_all_the_same(providers, books):
    providers.answers[CLAUDE]["limits"] = [claude_limit("session", 100, iso(NOW + HOUR))]
    books.spend("chat", at=NOW - 5)
    watch = providers.watch(books.home, now=NOW)
    assert watch.scrape().issue("quota_exhausted").severity == "critical"
    watch.clock.advance(10 * MINUTE)
    books.spend("chat", at=NOW + 9 * MINUTE)
    assert watch.scrape().issue("quota_exhausted").severity == "warning"


def test_it_stands_while_the_provider_gives_no_figures_and_ends_at_the_reset(providers, books, tmp_path):
    providers.answers[CLAUDE]["limits"] = [claude_limit("session", 100, iso(NOW + 2 * HOUR))]
    watch = providers.watch(books.home, now=NOW, state_dir=str(tmp_path / "state"))
    watch.scrape()
    providers.answers[CLAUDE] = Response(500)
    watch.clock.advance(HOUR)
    watch = watch.restarted()
    assert verdicts(watch.scrape()) == {("quota_exhausted", "anthropic", "critical")}
    watch.clock.advance(HOUR)
    assert verdicts(watch.scrape()) == set()


def test_a_credit_of_0_is_out_of_credit_until_it_is_topped_up(providers, books):
    configure(books, {"model": {"provider": "auto"}})
    providers.answers["/credits"]["data"]["total_usage"] = 50.02
    watch = providers.watch(books.home, now=NOW)
    seen = watch.scrape()
    assert verdicts(seen) == {("quota_exhausted", "openrouter", "critical")}
    assert "Credit is used up" in seen.screen
    providers.answers["/credits"]["data"]["total_credits"] = 100
    watch.clock.advance(5 * MINUTE)
    assert verdicts(watch.scrape()) == set()


@pytest.mark.parametrize(("reset", "back"), [("daily", "Dec 26"), ("weekly", "Dec 28"), ("monthly", "Jan 1")])
def test_a_keys_limit_returns_at_midnight_in_utc(providers, books, reset, back):
    providers.answers["/key"]["data"] |= {"limit_remaining": 0, "limit_reset": reset}
    assert f"{back} 00:00" in providers.watch(books.home, now=NOW).scrape().screen


@pytest.mark.parametrize(("model", "severity"), [("acme/large-1:free", "critical"), ("acme/large-1", "warning")])
def test_the_days_free_requests_stop_only_a_free_model(providers, books, model, severity):
    configure(books, {"model": {"provider": "openrouter", "default": model}})
    providers.answers["/key"]["data"]["free_model_daily_requests"] = {"used": 50, "limit": 50, "remaining": 0}
    assert verdicts(providers.watch(books.home, now=NOW).scrape()) == {("quota_exhausted", "openrouter", severity)}


@pytest.mark.parametrize(
    ("days", "low"),
    [([5] * 7, True), ([4] * 7, False), ([0.1, 90, 0.1, 0.1, 0.1], False), ([50, 50], False)],
    ids=["2.5 days", "3.1 days", "one dear day", "too short a past"],
)
def test_a_balance_is_low_when_it_lasts_under_three_usual_days(providers, books, days, low):
    spend_daily(books, *days)
    providers.answers["/key"]["data"] = {"limit": None, "limit_remaining": None}
    seen = providers.watch(books.home, now=NOW).scrape()
    assert verdicts(seen) == ({("credit_low", "openrouter", "warning")} if low else set())
    assert ("lasts about 2d12h" in seen.screen) == low


@pytest.mark.parametrize(("reset", "low"), [(None, True), ("monthly", True), ("daily", False)])
def test_a_keys_limit_goes_by_the_providers_own_sums_and_its_reset(providers, books, reset, low):
    providers.answers["/credits"] = Response(403)
    sums = {"usage_daily": 1, "usage_weekly": 25, "usage_monthly": 150}
    providers.answers["/key"]["data"] = {"limit": 200, "limit_remaining": 9, "limit_reset": reset, **sums}
    assert bool(verdicts(providers.watch(books.home, now=NOW).scrape())) == low


@pytest.mark.parametrize(
    ("used", "days_left", "low"), [(80, 3, True), (80, 1, False), (86, 1, False), (30, 6, False), (85, 6, True)]
)
def test_a_weekly_quota_is_low_when_its_pace_ends_it_well_before_the_reset(providers, books, used, days_left, low):
    providers.answers[CLAUDE]["limits"] = [claude_limit("weekly_all", used, iso(NOW + days_left * DAY))]
    expected = {("credit_low", "anthropic", "warning")} if low else set()
    assert verdicts(providers.watch(books.home, now=NOW).scrape()) == expected
