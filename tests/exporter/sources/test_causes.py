"""A failure's cause and evidence, and what it may explain."""

import os
from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from bridge.model.causes import events_of
from bridge.reports.status import status_report
from exporter.base.clock import HOUR, MINUTE
from exporter.probes.causes.job_error import cause_in_error
from exporter.sdk.stage import SESSION, add_row
from exporter.sources.cron.demo import STOCK_SYNC, change_job
from exporter.sources.providers.demo import failed_call
from tests.support.alerting import Bench
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Seen, scrape_stage

MODEL = "acme/large-1"


@pytest.fixture
def stage(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.config["model"] = {"provider": "openrouter", "default": MODEL}
    with stage.database("state.db") as database:
        database.execute("DELETE FROM session_model_usage")
    return stage


def refuse(stage, seconds_ago, summary, model=MODEL):
    failed_call(stage, seconds_ago, "openrouter", summary, model)


def fail_job(stage, seconds_ago, error):
    change_job(stage, last_status="error", last_error=error, last_run_at=stage.iso(seconds_ago))


def heads(seen):
    return sorted(event.issue.kind for event in events_of(seen.installation))


@pytest.mark.parametrize(
    ("error", "cause", "evidence"),
    [
        ("RuntimeError: HTTP 402: PRIVATE", "out_of_credit", "HTTP 402"),
        ("RuntimeError: HTTP 400: Your credit balance is too low", "out_of_credit", "HTTP 400"),
        ("RuntimeError: HTTP 429: insufficient_quota", "out_of_credit", "HTTP 429"),
        ("RuntimeError: HTTP 429: PRIVATE", "rate_limited", "HTTP 429"),
        ("RuntimeError: HTTP 403: PRIVATE", "key_refused", "HTTP 403"),
        ("RuntimeError: HTTP 503: out of credit", "provider_error", "HTTP 503"),
        ("RuntimeError: [Errno 32] Broken pipe", "unreachable", ""),
        ("Script exited with code 3\nstderr:\nHTTP 402: PRIVATE", "script", "exit code 3"),
        ("KeyError: 'PRIVATE'", "crash", "KeyError"),
        ("PRIVATEError: PRIVATE", "other", ""),
        ("RuntimeError: PRIVATE said HTTP 402", "other", ""),
        (
            "RuntimeError: Skipped to prevent unintended spend: PRIVATE",
            "config",
            "the model has changed since the job was made",
        ),
    ],
)
def test_a_jobs_error_gives_a_cause_and_none_of_its_text(error, cause, evidence):
    found = cause_in_error(error)
    assert (found.cause, found.evidence) == (cause, evidence)


def test_no_credit_is_critical_at_the_first_call_and_says_so_everywhere(stage):
    refuse(stage, 60, "HTTP 402: PRIVATE")
    seen = scrape_stage(stage)
    assert seen.health == "critical" and "PRIVATE" not in seen.text
    [alert] = Bench().ticks(2, seen.installation)
    assert alert.text.splitlines()[1] == "OpenRouter has no credit left (HTTP 402, acme/large-1)." and alert.ring
    assert alert.text.endswith("→ Top it up, or send /model.")
    assert seen.value("hermes_issue_cause_info", cause="out_of_credit") == 1
    assert [issue["cause"] for issue in status_report(seen.snapshot, seen.settings)["issues"]] == ["out_of_credit"]


@pytest.mark.parametrize(("summary", "model"), [("HTTP 402", "spare"), ("HTTP 403", MODEL), ("HTTP 500", MODEL)])
def test_one_failed_call_that_may_not_last_raises_nothing(stage, summary, model):
    refuse(stage, 60, summary, model)
    assert scrape_stage(stage).issues() == set()


def test_a_count_is_of_its_cause_alone(stage):
    for seconds_ago, status in ((60, 500), (50, 500), (40, 500), (30, 401), (20, 401)):
        refuse(stage, seconds_ago, f"HTTP {status}")
    assert "openrouter (key refused, 2 times)" in scrape_stage(stage).screen


def test_only_an_answer_ends_the_failures_of_the_configured_model(stage):
    for seconds_ago in range(50, 0, -10):
        refuse(stage, seconds_ago, "HTTP 500")
    with closing(stage.runner()) as runner:

        def issues():
            return Seen(runner.scrape(), stage.clock.now()).issues("providers")

        assert issues()
        stage.clock.advance(HOUR)
        assert issues()
        usage = {"billing_provider": "openrouter", "api_call_count": 1, "last_seen": NOW + MINUTE}
        add_row(stage, "session_model_usage", session_id=SESSION, model=MODEL, **usage)
        assert not issues()


@pytest.mark.parametrize(
    ("seconds_ago", "error", "events"),
    [
        (59, "RuntimeError: HTTP 402: x", ["provider_failing"]),
        (59, "Script exited with code 1", ["cron_failed", "provider_failing"]),
        (6 * HOUR, "RuntimeError: HTTP 402: x", ["cron_failed", "provider_failing"]),
    ],
)
def test_a_cause_explains_only_a_job_that_failed_of_it_and_not_before_it(stage, seconds_ago, error, events):
    refuse(stage, 60, "HTTP 402")
    fail_job(stage, seconds_ago, error)
    assert heads(scrape_stage(stage)) == events


def test_a_config_broken_at_noon_does_not_swallow_a_job_that_failed_at_dawn(stage):
    fail_job(stage, 6 * HOUR, "RuntimeError: Cron job 'x' has no model configured")
    with closing(stage.runner()) as runner:
        stage.write("config.yaml", "model:\n  default: a\nnote: a: b\n")
        stage.clock.advance(1)
        seen = Seen(runner.scrape(), NOW)
    assert heads(seen) == ["config_invalid", "cron_failed"]
    assert seen.issue("config_invalid").evidence == "config.yaml, line 3"


@pytest.mark.parametrize(
    ("file", "evidence"),
    [
        ("/srv/site-packages/cron/scheduler.py", "KeyError, cron/scheduler.py:7"),
        ("/srv/PRIVATE/tools/x.py", "KeyError"),
    ],
)
def test_a_crash_names_its_place_only_in_hermes_own_code(stage, file, evidence):
    traceback = f'Traceback (most recent call last):\n  File "{file}", line 7, in f\n    x[y]\nKeyError: PRIVATE'
    stage.log(60, f"Job 'stock-sync' failed: KeyError: PRIVATE\n{traceback}", "cron.scheduler", "ERROR")
    fail_job(stage, 60, "KeyError: PRIVATE")
    issue = scrape_stage(stage).issue("cron_failed", STOCK_SYNC)
    assert (issue.cause, issue.evidence) == ("crash", evidence)


def test_the_message_names_the_model_that_answers(tmp_path):
    stage = set_stage(tmp_path, NOW, "fallback_in_use")
    with closing(stage.runner()) as runner:
        os.utime(stage.home / "config.yaml", (NOW - HOUR, NOW - HOUR))
        assert "🤖 small-1 · " in Seen(runner.scrape(), NOW).screen
        stage.write("config.yaml", {"model": {"default": MODEL}})
        os.utime(stage.home / "config.yaml", (NOW, NOW))
        assert "🤖 large-1 · " in Seen(runner.scrape(), NOW).screen
