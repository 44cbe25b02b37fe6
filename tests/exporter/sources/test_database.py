import os
import shutil
from datetime import UTC, datetime

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import MINUTE
from exporter.base.errors import Unknown
from exporter.sdk.stage import PID, UPTIME
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage
from tests.support.spending import Books
from tests.support.sqlite_writer import writer

NOW = datetime(2026, 12, 21, 12, tzinfo=UTC).timestamp()
CORRUPT = {("database_corrupt", "")}
MALFORMED = "Session DB append_message failed: database disk image is malformed"


@pytest.fixture
def books(tmp_path):
    books = Books(tmp_path)
    books.spend("chat", at=NOW, usd=2)
    return books


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def assert_corrupt_with_no_spend(seen):
    assert seen.issues("database") == CORRUPT, seen
    assert seen.issue("database_corrupt").severity == "critical"
    assert (seen.source("usage").state, seen.source("usage").reason) == ("unknown", "state.db is corrupt")
    assert seen.value("hermes_usage_cost_usd") is None
    assert "💸 Spend: no data" in seen.screen
    assert "$" not in seen.screen
    assert seen.source("disk").state == "ok"


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_sample_homes_are_sound(tmp_path, version):
    home = copy_home(f"gateway-{version}", tmp_path)
    seen = scrape_home(home, now=1798175600)
    assert (seen.source("database").state, seen.issues("database")) == ("ok", set())
    assert seen.value("hermes_database_size_bytes", file="state.db") == (home / "state.db").stat().st_size
    assert seen.value("hermes_database_size_bytes", file="state.db-wal") == 0


@pytest.mark.parametrize(
    "tree", ["sqlite_master", "sessions", "messages", "session_model_usage", "state_meta", "idx_messages_session"]
)
def test_a_zeroed_page_is_critical_and_spend_is_no_data_until_it_is_restored(books, tmp_path, tree):
    watch = Watch(books.home, now=NOW)
    assert "Today ~$2.00" in watch.scrape().screen
    backup = shutil.copy(books.path, tmp_path / "backup.db")
    [(page,)] = books.sql(f"SELECT rootpage FROM sqlite_master WHERE name = '{tree}'") or [(1,)]
    books.zero_pages(page)
    assert_corrupt_with_no_spend(watch.scrape())
    assert_corrupt_with_no_spend(scrape_home(books.home, now=NOW))
    shutil.copy(backup, books.path)
    seen = watch.scrape()
    assert seen.issues("database") == set()
    assert "Today ~$2.00" in seen.screen


@pytest.mark.parametrize(("needle", "scrapes"), [(b"middlemacme", 1), (b"middleweb", 2)])
def test_damage_deep_in_a_table_is_found_by_whichever_read_meets_it(books, needle, scrapes):
    watch = Watch(books.home, now=NOW)
    watch.scrape()
    books.spend(*(f"a{n}" for n in range(300)), "middle", *(f"z{n}" for n in range(300)), at=NOW, platform="web")
    data, size = books.path.read_bytes(), 4096
    table_leaves = [at // size + 1 for at in range(0, len(data), size) if data[at] == 13 and needle in data[at:][:size]]
    books.zero_pages(*table_leaves)
    assert_corrupt_with_no_spend([watch.scrape() for _ in range(scrapes)][-1])


@pytest.mark.slow
def test_a_held_rollback_journal_database_is_unknown_and_its_writer_goes_on(books):
    watch = Watch(books.home, now=NOW)
    watch.scrape()
    with writer(books.path) as hermes:
        hermes.run("UPDATE session_model_usage SET input_tokens = input_tokens + 1")
        hermes.run("BEGIN EXCLUSIVE", "UPDATE session_model_usage SET input_tokens = input_tokens + 7")
        seen = watch.scrape()
        assert {seen.source(name).reason for name in ("usage", "database")} == {"state.db is busy"}
        assert (seen.issues("database"), seen.source("disk").state) == (set(), "ok")
        hermes.run("COMMIT")
        assert watch.scrape().value("hermes_tokens_total") == 8
        hermes.run("BEGIN EXCLUSIVE", "COMMIT")  # it never waits, so a lock left behind would fail this


def test_no_database_is_unsupported_but_one_that_vanishes_is_unknown(books):
    watch = Watch(books.home, now=NOW)
    watch.scrape()
    books.path.unlink()
    assert watch.scrape().source("database").state == "unknown"
    assert scrape_home(books.home, now=NOW).source("database").state == "unsupported"


@pytest.mark.parametrize(("size", "expected"), [(512 * 10**6 - 1, set()), (512 * 10**6, {("database_wal_large", "")})])
def test_the_wal_is_large_from_512_mb(books, size, expected):
    with writer(books.path) as hermes:
        hermes.run("PRAGMA journal_mode = WAL", "UPDATE session_model_usage SET input_tokens = 1")
        os.truncate(f"{books.path}-wal", size)
        seen = scrape_home(books.home, now=NOW)
    assert seen.value("hermes_database_size_bytes", file="state.db-wal") == size
    assert seen.issues("database") == expected


@pytest.mark.parametrize(("oldest", "expected"), [(9, {("database_locked", "")}), (11, set())])
def test_three_lock_errors_in_ten_minutes_are_an_issue(stage, oldest, expected):
    stage.log(oldest * MINUTE, "Session DB append_message failed: database is locked", "run_agent")
    stage.log(MINUTE, "state.db write: database is locked (database is locked)", "hermes_state")
    stage.log(5, "Agent error\nTraceback (most recent call last):\nsqlite3.OperationalError: database is locked")
    assert scrape_stage(stage).issues("database") == expected


@pytest.mark.parametrize("words", ["database is locked", "database disk image is malformed"])
@pytest.mark.parametrize(
    ("logger", "text"),
    [
        ("agent.tool_executor", 'Tool terminal returned error (0.1s): {"output": "WORDS"}'),
        ("gateway.run", "kanban dispatcher: tick failed: WORDS"),
        ("cron.scheduler", "could not open executions.db: WORDS"),
        ("gateway.run", "Failed to send:\nmy shop says WORDS"),
    ],
)
def test_complaints_about_other_databases_raise_nothing(stage, words, logger, text):
    for seconds in (3, 2, 1):
        stage.log(seconds, text.replace("WORDS", words), logger)
    assert scrape_stage(stage).issues("database") == set()


def test_logged_damage_stands_until_a_repair_or_a_restart(stage):
    stage.log(UPTIME + 60, MALFORMED, "run_agent")
    assert scrape_stage(stage).issues("database") == set()
    stage.log(UPTIME - 60, MALFORMED, "run_agent")
    assert scrape_stage(stage).issues("database") == CORRUPT
    stage.log(60, "state.db FTS indexes rebuilt in place (2); retrying the failed write.", "hermes_state")
    assert scrape_stage(stage).issues("database") == set()


@pytest.mark.parametrize(
    ("target", "raised"),
    [
        ("state.db-wal (deleted)", True),
        ("state.db-wal", False),
        ("kanban.db-wal (deleted)", False),
        ("profiles/studio/state.db-wal (deleted)", False),
    ],
)
def test_only_this_profile_s_unlinked_wal_is_an_issue(stage, target, raised):
    stage.processes.by_pid[PID].open_files = [str(stage.home.resolve() / target)]
    assert scrape_stage(stage).issues("database") == ({("database_wal_deleted", "")} if raised else set())


def test_descriptors_that_cannot_be_read_are_unknown_and_resolve_nothing(tmp_path):
    def refuse(_):
        raise Unknown("the gateway's descriptors: permission denied")

    stage = set_stage(tmp_path, NOW, "database_wal_deleted")
    scrape_stage(stage)
    stage.processes.open_files = refuse
    seen = scrape_stage(stage)
    assert (seen.source("database").state, seen.issues()) == ("unknown", {("database_wal_deleted", "")})
    assert seen.value("hermes_database_size_bytes")


def test_failed_writes_stand_until_a_message_is_saved(tmp_path):
    stage = set_stage(tmp_path, NOW, "database_unwritable")
    assert scrape_stage(stage).issues() == {("database_unwritable", "")}
    with stage.database("state.db") as database:
        database.execute("INSERT INTO messages (session_id, role, timestamp) VALUES ('s', 'assistant', ?)", (NOW - 5,))
    assert scrape_stage(stage).issues() == set()
