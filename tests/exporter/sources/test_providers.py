import shutil
from contextlib import closing
from datetime import UTC, datetime

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import HOUR, MINUTE
from exporter.probes.providers import model_is_failing
from exporter.sdk.stage import add_row
from exporter.sources.providers.demo import failed_call, gemini_refusal
from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage

FAILURES = "hermes_provider_failures_total"
sample_homes = pytest.mark.parametrize("sample", ["gateway-0.19.0", "gateway-0.22.2"])


@pytest.fixture
def stage(tmp_path):
    stage = set_stage(tmp_path, NOW)
    with stage.database("state.db") as database:
        database.execute("DELETE FROM session_model_usage")
    return stage


@pytest.fixture
def watch(stage, tmp_path):
    with closing(Watch(stage.home, now=NOW, log_timezone="UTC", state_dir=str(tmp_path / "state"))) as watch:
        yield watch


def fail(stage, *seconds_ago, provider="custom", summary="HTTP 500: PRIVATE-TEXT"):
    for each in seconds_ago:
        failed_call(stage, each, provider, summary)


def answer(stage, provider, seconds_ago, task=""):
    usage = {"billing_provider": provider, "task": task, "api_call_count": 1, "last_seen": NOW - seconds_ago}
    add_row(stage, "session_model_usage", session_id=f"s{seconds_ago}", model="m", **usage)


def is_failing(stage):
    with closing(stage.runner()) as runner:
        return model_is_failing(runner.contexts()[0])


@sample_homes
def test_one_real_429_counts_once_though_it_is_logged_several_times(sample, tmp_path):
    seen = scrape_home(copy_home(sample, tmp_path), now=NOW, log_timezone="Europe/Berlin")
    assert seen.value(FAILURES) == seen.value(FAILURES, provider="custom", status="429") == 1, seen
    assert seen.issues("providers") == set()
    assert seen.value("hermes_gemini_refusals_total") is None


@sample_homes
def test_two_real_gemini_429s_are_two_failed_calls_and_one_refusal(sample, tmp_path):
    home = copy_home(sample, tmp_path)
    shutil.copy(home / "extra/errors-gemini-memory.log", home / "logs/errors.log")
    seen = scrape_home(home, now=datetime(2026, 12, 25, 5, 20, tzinfo=UTC).timestamp(), log_timezone="UTC")
    assert seen.value(FAILURES, provider="gemini", status="429") == 2, seen
    assert seen.value("hermes_gemini_refusals_total") == 1
    assert seen.rows("hermes_gemini_last_refusal_timestamp_seconds", model="gemini-2.5-flash", quota="minute")
    assert seen.value("hermes_gemini_refused_recently") == 1
    assert seen.issues("providers") == set()


@pytest.mark.parametrize(
    ("seconds_ago", "failing"),
    [((50, 40, 30, 20), False), ((899, 40, 30, 20, 10), True), ((901, 40, 30, 20, 10), False)],
)
def test_failing_takes_five_calls_in_15_minutes(stage, seconds_ago, failing):
    fail(stage, *seconds_ago)
    seen = scrape_stage(stage)
    assert seen.issues("providers") == ({("provider_failing", "custom")} if failing else set()), seen
    assert is_failing(stage) == failing
    assert "PRIVATE" not in seen.text


@pytest.mark.parametrize(
    ("provider", "seconds_ago", "task", "severity"),
    [
        ("custom", 5, "", None),
        ("custom", 35, "", None),
        ("custom", 60, "", "critical"),
        ("custom", 5, "title_generation", "critical"),
        ("openrouter", 5, "", "warning"),
        ("openrouter", 60, "", "critical"),
    ],
)
def test_an_answer_since_clears_it_and_another_providers_softens_it(stage, provider, seconds_ago, task, severity):
    fail(stage, 50, 40, 30, 20, 10)
    answer(stage, provider, seconds_ago, task)
    seen = scrape_stage(stage)
    found = [issue.severity for issue in seen.installation.issues if issue.source == "providers"]
    assert found == ([severity] if severity else []), seen
    assert is_failing(stage) == (severity == "critical")


def test_failures_with_an_unreadable_database_are_unknown(stage):
    fail(stage, 50, 40, 30, 20, 10)
    stage.write("state.db", b"not a database")
    assert scrape_stage(stage).source("providers").state == "unknown"


@pytest.mark.parametrize(
    ("error_type", "summary", "status"),
    [
        ("APITimeoutError", "Request timed out.", "timeout"),
        ("APIConnectionError", "Connection error.", "network"),
        ("BadRequestError", "Error code: 400 - {}", "400"),
        ("ValueError", "it said provider=evil HTTP 418", "other"),
    ],
)
def test_the_status_is_a_code_or_a_fixed_word(stage, error_type, summary, status):
    stage.log(5, f"API call failed (attempt 1/3) error_type={error_type} provider=nous model=m summary={summary}")
    assert scrape_stage(stage).value(FAILURES, provider="nous", status=status) == 1


def test_the_count_neither_falls_nor_jumps_across_restarts_and_rotation(stage, watch):
    fail(stage, 50, 40)
    assert watch.scrape().value(FAILURES) == 2
    fail(stage, 40)
    assert watch.scrape().value(FAILURES) == 3
    with closing(watch.restarted()) as again:
        assert again.scrape().value(FAILURES) == 3
        (stage.home / "logs/errors.log").unlink()
        fail(stage, 10)
        with closing(again.restarted()) as third:
            assert third.scrape().value(FAILURES) == 4


def test_a_log_from_a_zone_ahead_of_ours_is_unknown_and_names_the_setting(stage):
    fail(stage, -2 * HOUR)
    status = scrape_stage(stage).source("providers")
    assert status.state == "unknown"
    assert "log_timezone" in status.reason


@pytest.mark.parametrize(
    ("retry_in", "pause"), [("120s", None), ("850.5ms", None), ("121s", 121), ("2m30s", 150), ("7h1m2.5s", 25262.5)]
)
def test_a_retry_time_over_two_minutes_is_the_daily_quota(stage, retry_in, pause):
    gemini_refusal(stage, 0, retry_in)
    seen = scrape_stage(stage)
    assert seen.value("hermes_gemini_paused_until_timestamp_seconds") == (pause and NOW + pause), seen
    assert seen.issues("providers") == ({("gemini_daily_limit", "gemini")} if pause else set())


def test_the_pause_outlasts_the_log_and_a_later_refusal_and_ends_on_time(stage, watch):
    gemini_refusal(stage, 60, "3h")
    gemini_refusal(stage, 30, "5s")
    watch.scrape()
    stage.write("logs/errors.log", "")
    with closing(watch.restarted()) as again:
        again.clock.advance(3 * HOUR - 61)
        assert again.scrape().issues("providers") == {("gemini_daily_limit", "gemini")}
        again.clock.advance(2)
        seen = again.scrape()
    assert seen.issues("providers") == set()
    assert seen.value("hermes_gemini_refusals_total") == 2
    assert "Gemini last refused Dec 25 11:59 (gemini-2.5-flash, per minute)" in seen.screen


@pytest.mark.parametrize(("minutes_ago", "marked"), [(59, True), (61, False)])
def test_another_refusal_is_a_mark_for_an_hour(stage, minutes_ago, marked):
    gemini_refusal(stage, minutes_ago * MINUTE, "20s")
    seen = scrape_stage(stage)
    assert seen.health == "healthy"
    assert seen.value("hermes_gemini_refused_recently") == marked
    assert ("Gemini refused a call 59m ago" in seen.screen) == marked, seen.screen


@pytest.mark.parametrize(("tool", "count"), [("text_to_speech", 1), ("terminal", None)])
def test_speech_refusals_count_but_a_tools_quotation_does_not(stage, tool, count):
    stage.log(5, f"Tool {tool} returned error (0.2s): Gemini TTS API error (HTTP 429): quota")
    assert scrape_stage(stage).value("hermes_gemini_refusals_total") == count


DEAD = {"access_token": "PRIVATE-TEXT", "last_status": "dead", "last_error_message": "PRIVATE-TEXT"}
ERROR = {"last_auth_error": {"message": "PRIVATE-TEXT", "relogin_required": True, "at": "2026-12-25T08:00:00+00:00"}}
EARLIER, LATER = ({"last_refresh": f"2026-12-25T{hour}:00:00Z"} for hour in ("07", "09"))
TOKENS = {"tokens": {"access_token": "PRIVATE-TEXT"}}


@pytest.mark.parametrize(
    ("in_use", "pool", "state", "severity"),
    [
        ("openai-codex", [DEAD], {}, "critical"),
        ("auto", [DEAD], {}, "critical"),
        ("openai-codex", [DEAD], TOKENS, "critical"),
        ("openai-codex", [DEAD, {"last_status": "ok"}], {}, "warning"),
        ("anthropic", [DEAD], {}, "warning"),
        ("openai-codex", [{"last_status": "exhausted"}], {}, None),
        ("openai-codex", [], ERROR, "critical"),
        ("openai-codex", [], ERROR | TOKENS | EARLIER, "critical"),
        ("openai-codex", [], ERROR | TOKENS | LATER, None),
        ("openai-codex", [LATER], ERROR, None),
    ],
)
def test_a_dead_login_is_critical_only_when_the_model_in_use_has_no_other(stage, in_use, pool, state, severity):
    stage.config["model"] = {"provider": in_use}
    store = {"credential_pool": {"openai-codex": pool}, "providers": {"openai-codex": state}}
    stage.write("auth.json", store | {"active_provider": "openai-codex"})
    seen = scrape_stage(stage)
    found = [issue.severity for issue in seen.installation.issues if issue.kind == "login_dead"]
    assert found == ([severity] if severity else []), seen
    assert "PRIVATE" not in seen.text


def test_a_profile_that_borrows_the_roots_dead_login_is_critical(stage):
    stage.write("auth.json", {"credential_pool": {"nous": [DEAD]}})
    stage.write("profiles/studio/config.yaml", {"model": {"provider": "nous"}})
    stage.write("profiles/attic/config.yaml", {"model": {"provider": "anthropic"}})
    issues = scrape_stage(stage).installation.issues
    found = {issue.profile: issue.severity for issue in issues if issue.kind == "login_dead"}
    assert found == {"default": "warning", "studio": "critical"}


def test_a_broken_auth_file_resolves_nothing(stage, watch):
    stage.write("auth.json", {"credential_pool": {"nous": [DEAD]}})
    watch.scrape()
    stage.write("auth.json", '{"credential_pool": {"no')
    seen = watch.scrape()
    assert seen.source("providers").state == "unknown"
    assert seen.issues("providers") == {("login_dead", "nous")}


@both_engines
def test_a_login_that_the_engine_marks_dead_is_reported(engine, tmp_path):
    home = tmp_path / "hermes"
    home.mkdir()
    (home / "config.yaml").write_text("model: {provider: openrouter}")
    code = """
        from agent.credential_pool import PooledCredential, load_pool
        pool = load_pool("openrouter")
        pool.add_entry(PooledCredential("openrouter", "a1", "mine", "api_key", 0, "manual", "PRIVATE-TEXT"))
        pool.select()
        pool.mark_exhausted_and_rotate(status_code=401, error_context={"reason": "token_revoked"})
    """
    engine.run_python(code, home)
    assert scrape_home(home).issue("login_dead", "openrouter").severity == "critical"
