"""Counters never fall and never count twice, whatever happens to the database or to the exporter."""

import random
import shutil
from contextlib import closing

import pytest

from exporter.base.clock import DAY, HOUR
from tests.support.scraping import Watch, scrape_home
from tests.support.spending import Books
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow

NOW = 1797854400.0
MANY = [f"old-{number}" for number in range(4000)]  # enough rows for the baseline to get a file of its own


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def watching(books, state=None):
    watch = Watch(books.home, now=NOW, state_dir=state)
    assert not tokens(watch)
    return watch


def tokens(watch):
    seen = watch.scrape()
    assert seen.source("usage").state == "ok", seen
    return seen.value("hermes_tokens_total")


def test_a_deletion_hides_no_spend_even_when_the_rowid_is_reused(books):
    books.spend("a", "b", at=NOW - HOUR, tokens=5000)
    watch = watching(books)
    books.delete("b")
    books.spend("c", at=NOW, tokens=7)
    assert books.sql("SELECT max(rowid) FROM session_model_usage") == [(2,)]
    assert tokens(watch) == 7


def test_a_session_that_goes_on_after_its_deletion_is_counted_in_full(books):
    books.spend("a", at=NOW - HOUR, tokens=5000)
    watch = watching(books)
    books.delete("a")
    books.spend("a", at=NOW, tokens=7)
    assert tokens(watch) == 7


def test_renumbered_rows_are_not_new(books):
    books.spend(*MANY, at=NOW - HOUR)
    watch = watching(books)
    books.delete(*MANY[:700])
    books.sql("UPDATE session_model_usage SET rowid = rowid - 700")
    books.sql("VACUUM")
    books.spend(MANY[2000], at=NOW, tokens=7)
    assert tokens(watch) == 7


@pytest.mark.parametrize("stamped", [NOW - HOUR, NOW - 3 * DAY, NOW + 400 * DAY])
def test_growth_counts_now_whatever_clock_stamped_it(books, stamped):
    books.spend("a", at=NOW - HOUR)
    watch = watching(books)
    books.spend("a", at=stamped, tokens=7)
    books.spend("b", at=NOW, tokens=20)
    assert tokens(watch) == 27
    assert watch.scrape().value("hermes_usage_tokens", period="hour") == 27


def test_a_restored_backup_neither_lowers_nor_repeats(books, tmp_path):
    watch = watching(books)
    books.spend("a", "b", at=NOW, tokens=10)
    backup = shutil.copy(books.path, tmp_path / "backup.db")
    books.spend("a", at=NOW, tokens=5)
    assert tokens(watch) == 25
    books.delete("b")
    assert tokens(watch) == 25
    shutil.copy(backup, books.path)
    assert tokens(watch) == 25
    books.spend("a", "b", at=NOW, tokens=1)
    assert tokens(watch) == 27
    assert watch.scrape().value("hermes_usage_tokens", period="today") == 27


def test_old_sessions_from_elsewhere_make_no_counter_jump(books):
    books.spend("a", at=NOW - HOUR)
    watch = watching(books)
    books.spend("imported", at=NOW - 5 * DAY, tokens=9000)
    seen = watch.scrape()
    assert (seen.value("hermes_tokens_total"), seen.value("hermes_sessions_started_total")) == (0, 0)
    assert seen.value("hermes_usage_tokens", period="month") == 9100


def test_a_write_leaves_the_large_state_file_alone(books, state):
    books.spend(*MANY, at=NOW - HOUR)
    watch = watching(books, state)
    [large] = state.glob("usage-rows.*")
    inode = large.stat().st_ino
    books.spend(MANY[5], "new", at=NOW, tokens=7)
    assert tokens(watch) == 14
    assert large.stat().st_ino == inode
    assert tokens(watch.restarted()) == 14


def test_a_one_shot_beside_a_running_exporter_agrees_and_changes_nothing(books, state):
    books.spend(*MANY, at=NOW - HOUR)
    watch = watching(books, state)
    books.spend(MANY[0], at=NOW, tokens=7)
    assert tokens(watch) == 7
    books.spend(MANY[0], MANY[-1], at=NOW, tokens=10)
    saved = {file: file.read_bytes() for file in state.iterdir()}
    assert scrape_home(books.home, now=NOW, state_dir=state).value("hermes_tokens_total") == 27
    assert saved == {file: file.read_bytes() for file in state.iterdir()}
    assert tokens(watch) == 27


@pytest.mark.parametrize("stuck", ["usage", "usage-rows"])
@pytest.mark.slow
def test_a_file_that_could_not_be_saved_loses_and_repeats_nothing(books, state, stuck):
    books.spend(*MANY, at=NOW - HOUR)
    watch = watching(books, state)
    obstacle = state / f"{stuck}.default.json"
    saved = obstacle.rename(state / "aside")
    obstacle.mkdir()
    books.spend(*MANY, at=NOW, tokens=1)
    assert tokens(watch) == 4000
    assert f'file="{stuck}.default.json",problem="unsaved"' in watch.scrape().text
    obstacle.rmdir()
    saved.rename(obstacle)
    books.spend(MANY[9], at=NOW, tokens=1)
    assert tokens(watch.restarted()) == 4001


def test_a_lost_baseline_counts_only_what_is_surely_new(books, state):
    books.spend(*MANY, at=NOW - HOUR)
    watching(books, state).close()
    next(state.glob("usage-rows.*")).write_text("{")
    books.spend("new", at=NOW + 5, tokens=7)
    with closing(Watch(books.home, now=NOW + 9, state_dir=state)) as watch:
        assert tokens(watch) == 7
        books.spend(MANY[-1], at=NOW + 9, tokens=1)
        assert tokens(watch) == 8


def test_a_lost_state_folder_is_a_reset_to_zero(books, state):
    watch = watching(books, state)
    books.spend("a", at=NOW, tokens=7)
    assert tokens(watch) == 7
    watch.close()
    shutil.rmtree(state)
    assert tokens(watch.restarted()) == 0


@pytest.mark.parametrize("seed", range(2))
def test_any_mix_of_spending_pruning_and_restarts_adds_up(books, state, seed):
    chance, spent = random.Random(seed), 0
    books.spend(*MANY, at=NOW - DAY)
    watch = watching(books, state)
    for _ in range(10):
        watch.clock.advance(60)
        books.delete(*chance.sample(MANY, chance.choice([1, 30])))
        if chance.random() < 0.3:
            books.sql("VACUUM")
        chosen = chance.sample(MANY, chance.choice([1, 3, 30]))
        books.spend(*chosen, at=watch.clock.now() - chance.choice([0, 500]), tokens=3, task=chance.choice(["", "t"]))
        spent += 3 * len(chosen)
        watch = watch.restarted() if chance.random() < 0.3 else watch
        assert tokens(watch) == spent


def test_sessions_are_counted_once_by_platform(books, state):
    books.start("before", at=NOW - 5)
    watch = watching(books, state)
    books.start(*MANY[:1200], at=NOW, platform="cron")
    books.start("stored late", at=NOW - 60)
    watch.scrape()
    books.delete("before")
    watch.clock.advance(2 * HOUR)
    books.start("later", at=NOW + HOUR / 2)
    rows = watch.restarted().scrape().rows("hermes_sessions_started_total")
    assert {row.label("platform"): row.value for row in rows} == {"telegram": 2, "cron": 1200}


def test_rewritten_and_copied_tool_calls_are_not_new(books, state):
    books.start("chat", "other", at=NOW - HOUR)
    books.message("chat", at=NOW - 60, tool="terminal", call_id="call_1")
    watch = watching(books, state)
    books.message("chat", at=NOW, tool="terminal", call_id="call_2")
    books.message("other", at=NOW, tool="memory", call_id="call_2")
    watch.scrape()
    books.sql("DELETE FROM messages")
    books.start("branch", at=NOW, parent="chat")
    for session in ("chat", "branch"):
        books.message(session, at=NOW - 999, tool="terminal", call_id="call_0")
        books.message(session, at=NOW, tool="terminal", call_id="call_1")
        books.message(session, at=NOW, tool="terminal", call_id="call_2")
    rows = watch.restarted().scrape().rows("hermes_tool_calls_total")
    assert {row.label("tool"): row.value for row in rows} == {"terminal": 1, "memory": 1}


def test_made_up_tool_names_cannot_add_series_without_end(books):
    books.start("chat", at=NOW)
    watch = watching(books)
    statement = "INSERT INTO messages (session_id, role, tool_name, timestamp) VALUES ('chat', 'tool', ?, ?)"
    books.sql(statement, *((f"tool{number}", NOW) for number in range(700)))
    seen = watch.scrape()
    assert (len(seen.rows("hermes_tool_calls_total")), seen.value("hermes_tool_calls_total")) == (201, 700)


def test_counting_goes_on_from_the_first_stored_format(books, state):
    state.mkdir()
    shutil.copy(ROOT / "tests/formats/usage.v1.json", state / "usage.default.json")
    books.spend("20261221_090000_0a1b2c3d", at=NOW - 2 * HOUR, usd=0.5)
    books.spend("20261221_090000_0a1b2c3d", at=NOW, usd=2)
    assert scrape_home(books.home, now=NOW, state_dir=state).value("hermes_cost_usd_total") == 2.25


@pytest.mark.parametrize("spent_meanwhile", [0, 2])
@pytest.mark.parametrize("used_before_the_next_look", [0, 1])
def test_spend_counts_once_when_a_restore_is_undone(books, state, tmp_path, spent_meanwhile, used_before_the_next_look):
    def spend(session, usd):
        watch.clock.advance(120)
        if usd:
            books.spend(session, at=watch.clock.now(), usd=usd)
            books.message(session, at=watch.clock.now())

    def counted():
        seen = watch.scrape()
        assert seen.value("hermes_cost_usd_total") == seen.value("hermes_usage_cost_usd", period="today")
        return seen.value("hermes_cost_usd_total"), seen.value("hermes_sessions_started_total")

    watch = watching(books, state)
    spend("a", 1)
    older = shutil.copy(books.path, tmp_path / "older.db")
    for session, usd in (("a", 2), ("a", 2), ("b", 1)):
        spend(session, usd)
    assert counted() == (6, 2)
    newer = shutil.copy(books.path, tmp_path / "newer.db")
    shutil.copy(older, books.path)
    assert counted() == (6, 2)
    spend("a", spent_meanwhile)
    assert counted() == (6 + spent_meanwhile, 2)
    watch = watch.restarted()
    shutil.copy(newer, books.path)
    spend("a", used_before_the_next_look)
    assert counted() == (6 + spent_meanwhile + used_before_the_next_look, 2)
