"""Boards that real engines wrote. Each card's title says what it must raise."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.homes import STORES_NOW, copy_home, fingerprint
from tests.support.scraping import Watch, scrape_home

pytestmark = pytest.mark.slow

FAULTS = {
    "bad-auth-guarded": {"not_dispatched"},
    "bad-stranded": {"not_dispatched"},
    "bad-block-loop": {"block_loop"},
    "bad-breaker": {"gave_up"},
    "bad-cycle-a": {"cycle"},
    "bad-cycle-b": {"cycle"},
    "bad-not-promoted": {"not_promoted"},
    "bad-overrun": {"overrun"},
    "bad-review-waiting": {"gate_stale"},
    "bad-stale-gate": {"gate_stale"},
    "bad-run-mismatch": {"run_mismatch"},
    "bad-silent": {"heartbeat_stale", "claim_expired"},
}
ORCHARD = "kanban/boards/orchard/kanban.db"


@pytest.fixture(params=["stores-0.19.0", "stores-0.22.2"])
def home(request, tmp_path):
    return copy_home(request.param, tmp_path)


def titles(home):
    boards = {"default": home / "kanban.db"} | {path.parent.name: path for path in home.glob("kanban/boards/*/*.db")}
    found = {}
    for slug, path in boards.items():
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            found |= {f"{slug}/{card}": title for card, title in database.execute("SELECT id, title FROM tasks")}
    return found


def execute(path, sql):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


def test_every_bad_card_raises_its_kind_and_no_other_card_raises_anything(home):
    cards = titles(home)
    assert {title for title in cards.values() if title.startswith("bad-")} == set(FAULTS)
    expected = {(f"kanban_{kind}", subject) for subject, title in cards.items() for kind in FAULTS.get(title, ())}
    assert scrape_home(home, now=STORES_NOW).issues("kanban") == expected | {("kanban_quiescent", "orchard")}


def test_the_facts_are_the_engines_and_an_archived_board_is_left_out(home):
    seen = scrape_home(home, now=STORES_NOW)
    rows = seen.rows("hermes_kanban_tasks", board="default")
    assert {row.label("status"): row.value for row in rows} == {
        "blocked": 2,
        "done": 2,
        "ready": 6,
        "review": 1,
        "running": 6,
        "scheduled": 1,
        "todo": 4,
        "triage": 2,
        "archived": 1,
    }
    assert {row.label("board") for row in seen.rows("hermes_kanban_tasks")} == {"default", "greenhouse", "orchard"}
    assert seen.value("hermes_kanban_oldest_ready_timestamp_seconds", board="default") == STORES_NOW - 25200
    assert seen.value("hermes_kanban_stored_runs", board="default", outcome="spawn_failed") == 2
    for reason in ("unassigned", "no_profile"):
        assert seen.value("hermes_kanban_undispatchable_tasks", board="default", reason=reason) == 1


def test_the_screen_counts_cards_and_not_issues(home):
    screen = scrape_home(home, now=STORES_NOW, profiles=["default"], disabled=["cron", "cron_history", "rules"]).screen
    assert "- Kanban: 11 cards stuck on default" in screen
    assert "Kanban ⚠️ 12 of 26 open cards" in screen


def test_watching_changes_no_byte(home):
    before = fingerprint(home)
    assert scrape_home(home, now=STORES_NOW).source("kanban").state == "ok"
    assert fingerprint(home) == before


def test_titles_show_only_when_asked_for_and_other_text_never(home):
    assert "bad-" not in scrape_home(home, now=STORES_NOW).text
    seen = scrape_home(home, now=STORES_NOW, kanban={"show_titles": True})
    assert seen.issue("kanban_overrun").name == "default/bad-overrun"
    assert "PRIVATE-TEXT" not in seen.text


def test_rows_that_are_only_in_the_wal_are_seen(home):
    with closing(Watch(home, now=STORES_NOW)) as watch, closing(sqlite3.connect(home / ORCHARD)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        assert ("kanban_quiescent", "orchard") in watch.scrape().issues()
        size_and_time = (home / ORCHARD).stat()[6:9:2]
        with writer:
            writer.execute("UPDATE tasks SET status = 'done'")
        assert (home / ORCHARD).stat()[6:9:2] == size_and_time
        seen = watch.scrape()
    assert seen.value("hermes_kanban_tasks", board="orchard", status="done") == 2
    assert ("kanban_quiescent", "orchard") not in seen.issues()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: execute(path, "DROP TABLE task_links"),
        lambda path: execute(path, "UPDATE task_events SET created_at = 'soon'"),
        lambda path: execute(path, "UPDATE task_events SET created_at = 9e999"),
    ],
    ids=["garbage", "emptied", "cut off", "table lost", "bad time", "infinite time"],
)
def test_an_unreadable_board_keeps_its_issues_and_spares_the_others(home, spoil):
    with closing(Watch(home, now=STORES_NOW)) as watch:
        before, intact = watch.scrape().issues("kanban"), (home / ORCHARD).read_bytes()
        spoil(home / ORCHARD)
        seen = watch.scrape()
        assert seen.issues("kanban") == before | {("kanban_unreadable", "orchard")}
        assert seen.source("kanban").state == "unknown"
        assert seen.value("hermes_kanban_tasks", board="orchard") is None
        assert seen.value("hermes_kanban_tasks", board="greenhouse") == 3
        (home / ORCHARD).write_bytes(intact)
        assert watch.scrape().issues("kanban") == before


def test_a_locked_board_is_unreadable_only_when_it_stays_locked(home):
    execute(home / ORCHARD, "PRAGMA journal_mode = DELETE")
    with closing(Watch(home, now=STORES_NOW)) as watch, closing(sqlite3.connect(home / ORCHARD)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert ("kanban_unreadable", "orchard") not in watch.scrape().issues()
        watch.clock.advance(60)
        assert watch.scrape().issue("kanban_unreadable").reason == "kanban.db is busy"


def test_iso_times_give_the_same_verdicts(home):
    before = scrape_home(home, now=STORES_NOW).issues("kanban")
    columns = {"tasks": ["created_at", "completed_at"], "task_events": ["created_at"], "task_runs": ["started_at"]}
    for table, names in columns.items():
        for name in names:
            execute(
                home / "kanban.db", f"UPDATE {table} SET {name} = strftime('%Y-%m-%dT%H:%M:%SZ', {name}, 'unixepoch')"
            )
    assert scrape_home(home, now=STORES_NOW).issues("kanban") == before


def test_boards_are_found_where_the_env_file_moved_them(home, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "config.yaml").write_text("{}")
    assert scrape_home(other, now=STORES_NOW).source("kanban").state == "unsupported"
    (other / ".env").write_text(f"HERMES_KANBAN_HOME={home}\n")
    assert ("kanban_quiescent", "orchard") in scrape_home(other, now=STORES_NOW).issues()


def begin_board(home, *statements):
    path = home / "kanban/boards/fresh/kanban.db"
    path.parent.mkdir()
    for statement in ("PRAGMA journal_mode = WAL", *statements):
        execute(path, statement)
    os.utime(path, (STORES_NOW, STORES_NOW))


@pytest.mark.parametrize("statements", [(), ("CREATE TABLE tasks (id)",)], ids=["no table", "first table"])
def test_a_board_that_is_being_created_is_unreadable_only_when_it_stays_unfinished(home, statements):
    before = scrape_home(home, now=STORES_NOW).issues("kanban")
    begin_board(home, *statements)
    with closing(Watch(home, now=STORES_NOW)) as watch:
        seen = watch.scrape()
        assert (seen.issues("kanban"), seen.source("kanban").state) == (before, "ok")
        watch.clock.advance(60)
        assert ("kanban_unreadable", "fresh") in watch.scrape().issues()


def test_a_board_with_cards_and_missing_tables_is_unreadable_at_once(home):
    begin_board(home, "CREATE TABLE tasks (id)", "INSERT INTO tasks VALUES ('t_1')")
    assert ("kanban_unreadable", "fresh") in scrape_home(home, now=STORES_NOW).issues()


def test_a_card_counts_once_when_it_is_completed_whatever_is_archived_or_comes_back(home):
    board, counts = home / "kanban.db", []
    watch = Watch(home, now=STORES_NOW)
    for change in (
        "",
        "UPDATE tasks SET status = 'archived' WHERE status = 'done'",
        "UPDATE tasks SET status = 'done' WHERE status = 'archived'",
        f"UPDATE tasks SET status = 'archived', completed_at = {STORES_NOW + 5} WHERE status = 'blocked'",
        "DELETE FROM tasks WHERE status = 'archived'",
    ):
        execute(board, change)
        counts.append(watch.scrape().value("hermes_kanban_completed_tasks_total"))
        watch.clock.advance(10)
    assert counts == [0, 0, 0, 2, 2]
