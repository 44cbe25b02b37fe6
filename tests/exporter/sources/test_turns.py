"""Turns, from lines as the engines write them. tests/e2e/test_failing_turns.py has the real gateways."""

import sqlite3
from contextlib import closing

import pytest

from bridge.demo.scenes import DemoStage
from tests.support.gateway_engine import both_engines
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home

NOW = 1798200000
HOUR, DAY = 3600, 86400
KEY = "agent:main:telegram:dm:1001"


def start(session="s", platform="telegram", prompt="'PRIVATE'", model="big-1"):
    text = f"conversation turn: session={session} model={model} provider=custom platform={platform} history=0"
    return [(f"{text} msg={prompt}", "INFO", session)]


def end(reason="text_response(finish_reason=stop)", session="s", model="big-1", origin=""):
    return [(f"Turn ended: reason={reason} model={model} api_calls=1/90 session={session}{origin}", "INFO", session)]


def said(text, level="WARNING", session=""):
    return [(text, level, session)]


def gave_up(session="s"):
    return said("API call failed after 3 retries. HTTP 500: PRIVATE | provider=custom", "ERROR", session)


def ready(calls=1):
    return said(f"response ready: platform=telegram chat=1001 time=0.5s api_calls={calls} response=9 chars", "INFO")


RECEIVED = said("inbound message: platform=telegram user=PRIVATE chat=1001 msg='PRIVATE' reply_to_id=None", "INFO")
SENT = said("[Telegram] Sending response (9 chars) to 1001", "INFO")
CRASH = said(f'Agent error in session {KEY}\nTraceback:\n  File "a.py", line 1\nImportError: PRIVATE', "ERROR")
WAITING = said("Provider unavailable (server_error) — auto-recovery cycle 1/5, retrying in 15s", session="s")
STOP = said(f"Invalidated run generation for {KEY} → 2 (stop_command)", "INFO")
IDLE = said(f"Agent idle for 9s (timeout 9s) in session {KEY} | x", "ERROR")
CUT_SHORT = end("interrupted_during_api_call(gateway_inactivity_watchdog)")
BEGUN = RECEIVED + start()
GOOD = BEGUN + end() + ready() + SENT
APOLOGY = BEGUN + gave_up() + ready() + SENT
REVIEW = start(prompt="'Review the conversation above and update two things'")


def unhandled(exception):
    return said(f'No error handlers are registered, logging exception.\n  File "a.py"\n{exception}: PRIVATE', "ERROR")


@pytest.fixture
def stage(tmp_path):
    stage = DemoStage(tmp_path, NOW)
    stage.write("config.yaml", {"model": {"provider": "custom", "default": "big-1"}})
    return stage


def log(stage, records, ago=60, every=1):
    for number, (text, level, session) in enumerate(records):
        stage.log(ago + (len(records) - number) * every, text, level=level, session=session)


def scrape(stage, records=(), **timing):
    log(stage, records, **timing)
    seen = scrape_home(stage.home, now=NOW, log_timezone="UTC")
    assert "PRIVATE" not in seen.text + seen.screen and '"1001"' not in seen.text and "1001" not in seen.screen
    return seen


FAILING = {
    "apologies": (APOLOGY * 2, "provider"),
    "an apology with no word of why": ((BEGUN + ready() + SENT) * 2, "provider"),
    "giving up, under no session": ((BEGUN + gave_up("")) * 2, "provider"),
    "giving up on a message, under no session": ((RECEIVED + gave_up("")) * 2, "provider"),
    "giving up under no session, with no message in the log": (gave_up("") * 2, "provider"),
    "no login, so no turn": ((RECEIVED + ready(0) + SENT) * 2, "provider"),
    "empty answers": ((BEGUN + end("empty_response_exhausted") + ready()) * 2, "provider"),
    "waiting for the provider": ((BEGUN + WAITING) * 2, "provider"),
    "crashes": (GOOD + CRASH * 2, "crash"),
    "a crash after each answer, before it left": ((BEGUN + end() + ready() + CRASH + SENT) * 2, "crash"),
    "answers of which nothing was sent": (
        (BEGUN + end() + ready() + said("[Telegram] response_delivery_dropped: non-empty response", "ERROR")) * 2,
        "crash",
    ),
    "a bug in the loop": ((BEGUN + end("local_processing_error(a\nPRIVATE)") + ready()) * 2, "crash"),
    "a bug in the adapter": (unhandled("NameError") * 2, "crash"),
    "a bug in the handler": (said("[Discord] Error handling message: PRIVATE", "ERROR") * 2, "crash"),
    "hung": ((BEGUN + IDLE + ready()) * 2, "crash"),
    "hung, as only the turn's end tells": ((BEGUN + CUT_SHORT + ready()) * 2, "crash"),
    "a ready reply proves nothing": (CRASH * 2 + ready() + SENT, "crash"),
    "a stop between": (APOLOGY + BEGUN + STOP + end("interrupted_by_user") + CRASH, "crash"),
    "good cron and terminal turns since": (
        APOLOGY * 2 + start("cron_1", "cron") + end(session="cron_1") + start("c", "cli") + end(session="c"),
        "provider",
    ),
    "a good review since": (APOLOGY * 2 + REVIEW + end(), "provider"),
    "a good side turn since": (APOLOGY * 2 + start(prompt="'a' origin=btw") + end(origin=" origin=btw"), "provider"),
}
QUIET = {
    "one apology": GOOD + APOLOGY,
    "one crash after an apology was made": BEGUN + gave_up() + ready() + CRASH,
    "one hung turn": BEGUN + IDLE + CUT_SHORT + ready(),
    "one hung turn that ended first": BEGUN + CUT_SHORT + IDLE + ready(),
    "two, then a good one": CRASH * 2 + end(),
    "one on each side of a good one": CRASH + GOOD + CRASH,
    "failed cron runs": (start("cron_1", "cron") + gave_up("cron_1")) * 2,
    "jobs that give up under no session": (start("cron_1", "cron") + gave_up("")) * 2,
    "the same, with only warnings logged": (gave_up("") + said("Job 'a' failed: PRIVATE", "ERROR")) * 2,
    "one apology under no session": BEGUN + gave_up("") * 2 + ready() + SENT,
    "failed subagents": BEGUN + (start("child", "subagent") + gave_up("child")) * 2 + end() + ready(),
    "failed reviews": GOOD + (REVIEW + gave_up()) * 2,
    "stopped": (BEGUN + STOP + end("interrupted_during_api_call")) * 2,
    "stopped while waiting": (BEGUN + WAITING + STOP) * 2,
    "the provider came back": APOLOGY + BEGUN + WAITING + end() + ready(),
    "a message that reads like a review": (RECEIVED + REVIEW + end() + ready()) * 2,
    "Telegram's own errors": unhandled("telegram.error.TimedOut") * 2,
    "words in a message": said(f"inbound message: platform=x user=a chat=1 msg='Agent error in session {KEY}'") * 2,
    "words on a later line": said(f"Prompt: a\ngateway.run: Agent error in session {KEY}", "INFO") * 2,
}


@pytest.mark.parametrize("case", FAILING)
def test_two_failed_turns_are_critical_until_a_good_one(stage, case):
    records, reason = FAILING[case]
    issue = scrape(stage, records).issue("turns_failing")
    assert (issue.reason, issue.severity) == (reason, "critical")
    assert scrape(stage, GOOD, ago=0).issues("turns") == set()


@pytest.mark.parametrize("case", QUIET)
def test_what_only_looks_like_failing_turns_is_quiet(stage, case):
    seen = scrape(stage, QUIET[case])
    assert (seen.issues("turns"), seen.source("turns").state) == (set(), "ok")


def test_turns_that_another_program_runs_log_no_end_and_are_good(stage):
    stage.write("config.yaml", {"model": {"openai_runtime": "codex_app_server"}})
    assert scrape(stage, (BEGUN + ready() + SENT) * 2).value("hermes_turns_total", outcome="answered") == 2


@pytest.mark.parametrize("sample", ["gateway-0.19.0", "gateway-0.22.2"])
def test_a_recorded_gateway_has_as_many_turns_as_replies(sample, tmp_path):
    home = copy_home(sample, tmp_path)
    seen = scrape_home(home, now=NOW, log_timezone="Europe/Berlin")
    replies = (home / "logs/gateway.log").read_text().count("response ready")
    outcomes = {row.label("outcome"): row.value for row in seen.rows("hermes_turns_total")}
    assert outcomes == {"answered": replies - 1, "provider": 1, "crash": 0, "stopped": 0}
    assert seen.issues("turns") == {("message_unanswered", "telegram")}  # it was killed during its last turn


def test_counts_and_a_firing_issue_outlast_the_log_and_a_restart(stage, tmp_path):
    log(stage, GOOD + APOLOGY * 2)
    watch = Watch(stage.home, now=NOW, log_timezone="UTC", state_dir=str(tmp_path / "state"))
    watch.scrape()
    for name in ("agent.log", "errors.log"):
        stage.write(f"logs/{name}", "")
    with closing(watch.restarted()) as watch:
        seen = watch.scrape()
    assert seen.issues("turns") == {("turns_failing", "")} and seen.issue("turns_failing").reason == "provider"
    assert seen.value("hermes_turns_total") == 3
    assert 'hermes_turn_duration_seconds_sum{profile="default"} 6.0' in seen.text


@pytest.fixture
def recorded(tmp_path):
    """A stage with a real engine's database and no logs."""
    stage = DemoStage(tmp_path, NOW)
    (copy_home("gateway-0.22.2", tmp_path / "sample") / "state.db").replace(stage.home / "state.db")
    return stage


def sql(stage, statement, *parameters):
    with closing(sqlite3.connect(stage.home / "state.db")) as database, database:
        return database.execute(statement, parameters).fetchall()


def add_message(stage, role, ago, content="PRIVATE"):
    columns = "session_id, role, content, timestamp, finish_reason"
    chat = "SELECT id, ?, ?, ?, 'stop' FROM sessions WHERE source = 'telegram' LIMIT 1"
    sql(stage, f"INSERT INTO messages ({columns}) {chat}", role, content, NOW - ago)


def test_with_only_warnings_logged_the_database_tells_of_the_good_turn(recorded):
    log(recorded, GOOD, ago=DAY)
    assert scrape(recorded, CRASH + gave_up()).issues("turns") == {("turns_failing", "")}
    add_message(recorded, "assistant", 5)
    assert scrape(recorded).issues("turns") == set()


def test_a_corrupt_database_hides_no_failing_turns(stage):
    stage.write("state.db", "not a database" * 99)
    seen = scrape(stage, CRASH * 2)
    assert (seen.issues("turns"), seen.source("turns").state) == ({("turns_failing", "")}, "unknown")


REFUSALS = [
    "[Telegram] Blocked unauthorized user {} in chat 7",
    "[Telegram] Blocked media from unauthorized user {} in chat 7",
    "Unauthorized user: {} (PRIVATE) on discord (x) on telegram",
    "Unauthorized user (ignored): Dropped a message from unrecognized telegram user PRIVATE ({}). If that is you",
    "Unauthorized user (ignored): Dropped a message from unrecognized telegram user {}. If that is you",
    "Dropping message from unauthorized user in active session: user={} (PRIVATE), platform=telegram, session=x",
]


@pytest.mark.parametrize("refusal", REFUSALS)
def test_the_home_channels_user_is_blocked_until_served_and_a_stranger_never(stage, refusal):
    stage.write(".env", "TELEGRAM_HOME_CHANNEL=1001\n")
    assert scrape(stage, said(refusal.format(666)), ago=90).issues("turns") == set()
    assert scrape(stage, said(refusal.format(1001))).issues("turns") == {("owner_blocked", "telegram")}
    assert scrape(stage, RECEIVED, ago=0).issues("turns") == set()


@pytest.mark.parametrize(("days", "blocked"), [(6, True), (8, False)])
def test_a_user_who_was_served_this_week_is_no_stranger(recorded, days, blocked):
    sql(recorded, "UPDATE messages SET timestamp = ?", NOW - days * DAY)
    assert bool(scrape(recorded, said(REFUSALS[0].format(1001))).issues("turns")) == blocked
    add_message(recorded, "user", 5)
    assert scrape(recorded).issues("turns") == set()


@pytest.mark.parametrize("where", ["log", "database"])
@pytest.mark.parametrize(
    ("result", "hours", "dropped"),
    [
        ('{"output": "", "error": "BLOCKED: Command timed out without user response. PRIVATE"}', 5.9, True),
        ('{"status": "error", "error": "BLOCKED: execute_code script timed out without user response."}', 1, True),
        ("BLOCKED: Action timed out without user response.", 1, True),
        ("BLOCKED: Command timed out without user response.", 6.1, False),
        ('{"error": "BLOCKED: Command denied by user. Reason: timed out without user response"}', 1, False),
        ('{"output": "\\"error\\": \\"BLOCKED: Command timed out without user response", "error": null}', 1, False),
    ],
)
def test_an_approval_that_timed_out_stands_for_six_hours(recorded, where, result, hours, dropped):
    if where == "log":
        recorded.log(hours * HOUR, f"Tool terminal returned error (60.01s): {result}")
    else:
        add_message(recorded, "tool", hours * HOUR, result)
    assert scrape(recorded).issues("turns") == ({("approval_timed_out", "")} if dropped else set())


TIMED_OUT = "BLOCKED: Command timed out without user response."


def test_an_old_timeout_in_the_log_hides_no_new_one_in_the_database(recorded):
    recorded.log(DAY, f"Tool terminal returned error (60.01s): {TIMED_OUT}")
    add_message(recorded, "tool", HOUR, TIMED_OUT)
    assert scrape(recorded).issues("turns") == {("approval_timed_out", "")}


@both_engines
def test_an_old_timeout_that_the_engine_writes_again_is_not_new(engine, tmp_path):
    def after(statement):
        opening = "from hermes_state import SessionDB; db = SessionDB(); db.create_session('s', 'telegram')"
        engine.run_python(f"{opening}; {statement}; db.close()", tmp_path / "hermes")
        return scrape_home(tmp_path / "hermes").issues("turns")

    old = [{"role": "assistant", "content": "a"}, {"role": "tool", "content": TIMED_OUT}]
    assert after(f"db.archive_and_compact('s', {old})") == set()
    assert after(f"db.append_message('s', 'tool', {TIMED_OUT!r})") == {("approval_timed_out", "")}


def summary(session="s", *, fails=True, tag=None):
    failure = said("Failed to generate context summary: PRIVATE.", session=session if tag is None else tag)
    started = said(f"context compression started: session={session} messages=9", "INFO")
    return started + failure * fails + said(f"context compression done: session={session} messages=9->5", "INFO")


@pytest.mark.parametrize(
    ("records", "every", "failing"),
    [
        (summary()[1:2] * 2, 600, True),
        (summary() * 2, 600, True),
        (summary(tag="") + summary(tag="earlier"), 600, True),
        (summary() * 2 + summary("other", fails=False), 600, True),
        (summary(), 600, False),
        (summary() * 2, 1300, False),
        (summary() + summary("other"), 600, False),
        (summary() * 2 + summary(fails=False), 600, False),
        (summary()[1:2] * 2 + summary()[2:], 600, False),
    ],
)
def test_a_summary_that_failed_twice_in_an_hour_stands_until_it_works(stage, records, every, failing):
    assert scrape(stage, records, every=every).issues("turns") == ({("compression_failing", "")} if failing else set())


def test_the_sessions_own_count_of_failed_summaries_stands_until_it_ends(recorded):
    for change, failing in [("streak = 1", False), ("streak = 2", True), ("streak = 2, ended_at = 1", False)]:
        sql(recorded, f"UPDATE sessions SET compression_fallback_{change} WHERE source = 'telegram'")
        assert bool(scrape(recorded).issues("turns")) == failing


SMALL = end(model="small-1")
FELL = said("Fallback activated: big-1 → small-1 (custom)", "INFO", "s") + SMALL
CHOSEN = said("Model switched in-place: big-1 (custom) -> small-1 (custom)", "INFO")


@pytest.mark.parametrize(
    ("records", "in_use"),
    [
        (FELL * 3, True),
        (FELL + SMALL * 2, True),
        ((said("Fallback provider resolved: custom model=small-1", "INFO", "earlier") + SMALL) * 3, True),
        ((said("Primary provider auth failed (PRIVATE). Falling back to custom/v/small-1") + SMALL) * 3, True),
        (FELL * 3 + end(session="cron_1", model="its-own"), True),
        (FELL * 2, False),
        (FELL * 3 + end(), False),
        (FELL * 3 + end(session="cron_1"), False),
        (SMALL * 3, False),
        (FELL + CHOSEN + SMALL * 3, False),
        ((FELL[:1] + end("empty_response_exhausted", model="small-1")) * 3, False),
    ],
)
def test_three_turns_on_the_fallback_are_a_warning_until_it_is_the_configured_model(stage, records, in_use):
    assert scrape(stage, records).issues("providers") == ({("fallback_in_use", "custom")} if in_use else set())
    stage.write("config.yaml", {"model": {"provider": "custom", "default": "small-1"}})
    assert scrape(stage).issues("providers") == set()


def test_a_fallback_for_want_of_a_login_is_not_blamed_on_another_providers_failed_call(stage):
    failed = said("API call failed (attempt 1/1) error_type=X provider=other summary=HTTP 500", session="cron_1")
    records = failed + (said("Fallback provider resolved: other model=small-1", "INFO") + SMALL) * 3
    assert scrape(stage, records).issues("providers") == {("fallback_in_use", "custom")}


def test_crashes_of_the_api_server_are_its_own_failed_turns(stage):
    crashes = said("Error running agent for responses: PRIVATE", "ERROR") + said("[api_server] run r1 failed", "ERROR")
    seen = scrape(stage, GOOD + crashes)
    assert seen.issue("turns_failing").reason == "crash"
    assert seen.value("hermes_turns_total", platform="api_server", outcome="crash") == 2
    assert scrape(stage, start("a", "api_server") + end(session="a"), ago=1).issues() == set()
