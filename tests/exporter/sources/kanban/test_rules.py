"""Each rule's edges, on the demo's healthy board: one card running, one behind it and one done."""

import json
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.demo.scenes import DemoStage
from exporter.base.clock import DAY, HOUR
from exporter.model.issues import KINDS
from exporter.sources.gateway import demo as gateway_scene
from exporter.sources.kanban.demo import CARD, DONE, ORCHARD, RUNNING, SCENES, add_card, change, insert, populate
from exporter.sources.kanban.rules import in_cycles
from tests.support.scraping import Seen, scrape_stage

NOW = 1798200000


@pytest.fixture
def stage(tmp_path):
    stage = DemoStage(tmp_path, NOW)
    gateway_scene.populate(stage)
    populate(stage)
    return stage


def kinds(stage):
    seen = scrape_stage(stage)
    assert seen.source("kanban").state == "ok", seen
    return {kind.removeprefix("kanban_") for kind, _ in seen.issues("kanban")}


def event(stage, kind, seconds_ago, run_id=None, **payload):
    row = {"kind": kind, "created_at": NOW - seconds_ago, "run_id": run_id, "payload": json.dumps(payload)}
    insert(stage, "task_events", task_id=CARD, **row)


def test_a_healthy_board_gets_its_tick(stage):
    assert kinds(stage) == set()
    assert "✓ Kanban" in scrape_stage(stage).screen


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.source == "kanban"])
def test_each_scene_raises_its_kind_alone(stage, kind):
    SCENES[KINDS[kind]](stage)
    seen = scrape_stage(stage)
    assert {raised for raised, _ in seen.issues("kanban")} == {kind}
    assert "✓ Kanban" not in seen.screen


@pytest.mark.parametrize(
    ("kind", "limit", "age"),
    [
        ("not_dispatched", 1800, lambda stage, age: add_card(stage, CARD, "ready", age)),
        ("not_promoted", 180, lambda stage, age: add_card(stage, CARD, "todo", age, parent=DONE)),
        ("gate_stale", DAY, lambda stage, age: add_card(stage, CARD, "review", age)),
        ("heartbeat_stale", HOUR, lambda stage, age: change(stage, "task_runs", "last_heartbeat_at", NOW - age)),
        ("claim_expired", 180, lambda stage, age: change(stage, "tasks", "claim_expires", NOW - age)),
        ("overrun", 180, lambda stage, age: change(stage, "tasks", "max_runtime_seconds", 2 * HOUR - age)),
    ],
)
def test_a_fault_falls_due_on_an_unchanged_board(stage, kind, limit, age):
    age(stage, limit)
    with closing(stage.runner()) as runner:
        assert Seen(runner.scrape(), NOW).issues("kanban") == set()
        stage.clock.advance(1)
        assert Seen(runner.scrape(), NOW).issue(f"kanban_{kind}").since == NOW - limit


@pytest.mark.parametrize(
    "excuse",
    [
        lambda stage: stage.config.update(kanban={"max_spawn": 1}),
        lambda stage: stage.config.update(kanban={"max_in_progress": "1"}),
        lambda stage: stage.config.update(kanban={"max_in_progress_per_profile": 1}),
        lambda stage: stage.config.update(kanban={"dispatch_in_gateway": False}),
        lambda stage: stage.config.update(kanban={"dispatch_profiles": "studio, attic"}),
        lambda stage: stage.write(".env", "HERMES_KANBAN_DISPATCH_IN_GATEWAY=0"),
        lambda stage: stage.write("ESTOP", ""),
        lambda stage: stage.settings.update(kanban={"ready_after": "3h"}),
        lambda stage: insert(stage, "task_runs", task_id=DONE, outcome="completed", ended_at=NOW - 170),
        lambda stage: event(stage, "respawn_guarded", 50, reason="active_pr"),
        lambda stage: event(stage, "assigned", 50),
        lambda stage: stage.processes.add(gateway_scene.PID, gateway_scene.START_TICKS, NOW - 30),
    ],
)
def test_a_ready_card_with_an_excuse_raises_nothing(stage, excuse):
    add_card(stage, CARD, "ready", 2 * HOUR)
    assert kinds(stage) == {"not_dispatched"}
    excuse(stage)
    assert kinds(stage) == set()


def test_comments_and_a_guard_that_no_longer_holds_are_no_excuse(stage):
    add_card(stage, CARD, "ready", 2 * HOUR)
    event(stage, "respawn_guarded", 600, reason="active_pr")
    event(stage, "commented", 5)
    assert kinds(stage) == {"not_dispatched"}


def test_the_guard_that_never_expires_counts_even_on_a_full_board(stage):
    add_card(stage, CARD, "ready", 2 * HOUR)
    event(stage, "respawn_guarded", 20, reason="blocker_auth")
    stage.config["kanban"] = {"max_spawn": 1}
    assert kinds(stage) == {"not_dispatched"}


def test_an_unassigned_card_counts_only_with_a_default_assignee(stage):
    add_card(stage, CARD, "ready", 2 * HOUR, assignee=None)
    assert kinds(stage) == set()
    stage.config["kanban"] = {"default_assignee": "Default"}
    assert kinds(stage) == {"not_dispatched"}


def test_the_dispatcher_gets_its_grace_after_an_estop(stage):
    add_card(stage, CARD, "ready", 2 * HOUR)
    estop = stage.write("ESTOP", "")
    with closing(stage.runner()) as runner:
        runner.scrape()
        estop.unlink()
        for seconds, expected in ((170, 0), (20, 1)):
            stage.clock.advance(seconds)
            assert len(Seen(runner.scrape(), NOW).issues("kanban")) == expected


def test_the_overall_cap_spans_boards_only_on_the_newer_schema(stage):
    shutil.copy(stage.home / ORCHARD, stage.home / "kanban.db")
    add_card(stage, CARD, "ready", 2 * HOUR)
    stage.config["kanban"] = {"max_in_progress": 2}
    assert kinds(stage) == {"not_dispatched"}
    with stage.database(ORCHARD) as database:
        database.execute("ALTER TABLE tasks ADD worker_started_at")
    assert kinds(stage) == set()


def test_grace_follows_the_dispatch_interval(stage):
    change(stage, "tasks", "claim_expires", NOW - 800)
    stage.config["kanban"] = {"dispatch_interval_seconds": 300}
    assert kinds(stage) == set()


@pytest.mark.parametrize(
    ("table", "column", "value", "reason"),
    [
        ("tasks", "claim_lock", None, "no claim"),
        ("tasks", "current_run_id", 99, "no current run"),
        ("task_runs", "ended_at", NOW - 9, "run has ended"),
        ("task_runs", "claim_lock", "elsewhere:1", "run has another claim"),
        ("task_runs", "worker_pid", 5, "run has another pid"),
    ],
)
def test_a_mismatch_says_what_disagrees(stage, table, column, value, reason):
    change(stage, table, column, value)
    assert scrape_stage(stage).issue("kanban_run_mismatch").reason == reason


def test_a_card_claimed_by_hand_is_fine(stage):
    change(stage, "task_runs", "worker_pid", None)
    change(stage, "tasks", "worker_pid", None)
    assert kinds(stage) == set()


def test_a_card_that_was_unblocked_and_blocked_anew_was_not_given_up(stage):
    add_card(stage, CARD, "blocked", HOUR, "gave_up")
    event(stage, "unblocked", 600)
    event(stage, "blocked", 300)
    assert kinds(stage) == set()


@pytest.mark.parametrize(
    ("kind", "run_id", "ages", "expected"),
    [
        ("blocked", 1, (400, 300, 200), set()),
        ("blocked", 1, (400, 300, 200, 100), {"block_loop"}),
        ("dependency_wait", 1, (300, 200, 100), {"block_loop"}),
        ("dependency_wait", 1, (DAY + 1, 200, 100), set()),
        ("dependency_wait", None, (300, 200, 100), set()),
    ],
)
def test_blocking_again_three_times_in_a_day_is_a_loop(stage, kind, run_id, ages, expected):
    add_card(stage, CARD, "todo", 2 * DAY, parent=RUNNING)
    for age in ages:
        event(stage, kind, age, run_id)
    assert kinds(stage) == expected


def test_a_loop_through_a_finished_card_is_no_cycle(stage):
    insert(stage, "task_links", parent_id=DONE, child_id=RUNNING)
    insert(stage, "task_links", parent_id=RUNNING, child_id=DONE)
    assert kinds(stage) == set()


@given(st.dictionaries(st.sampled_from("abcdefg"), st.lists(st.sampled_from("abcdefg"), max_size=3)))
def test_a_card_is_in_a_cycle_exactly_when_it_is_its_own_ancestor(parents):
    def ancestors(card):
        found = set(parents[card])
        for _ in parents:
            found |= {parent for each in found for parent in parents.get(each, ())}
        return found

    assert in_cycles(parents) == {card for card in parents if card in ancestors(card)}


def test_a_loop_of_thousands_of_cards_is_found():
    assert len(in_cycles({str(n): [str((n + 1) % 5000)] for n in range(5000)})) == 5000


@pytest.mark.parametrize(("status", "expected"), [("scheduled", set()), ("triage", {"quiescent"})])
def test_waiting_for_a_scheduled_card_is_no_standstill(stage, status, expected):
    change(stage, "tasks", "status", status)
    assert kinds(stage) == expected


def test_a_finished_cards_move_shows_that_the_board_lives(stage):
    change(stage, "tasks", "status", "blocked")
    insert(stage, "task_events", task_id=DONE, kind="archived", created_at=NOW - 60)
    assert kinds(stage) == set()


@pytest.mark.parametrize(
    ("cards", "raised"),
    [
        ([("triage", None)] * 4, True),
        ([("archived", "crashed"), ("archived", "gave_up"), ("triage", None)], True),
        ([("done", "completed"), ("triage", None), ("triage", None)], False),
        ([("archived", "crashed")] * 3, False),
    ],
)
def test_a_chain_of_recoveries_is_raised_once_under_its_origin(stage, cards, raised):
    add_card(stage, CARD, "done", HOUR, parent=DONE)
    parent = CARD
    for number, (status, outcome) in enumerate(cards):
        add_card(stage, f"t_{number}", status, 60, parent=parent, title="Recover: it")
        insert(stage, "task_runs", task_id=(parent := f"t_{number}"), outcome=outcome)
    expected = {("kanban_recovery_chain", f"orchard/{CARD}")} if raised else set()
    assert scrape_stage(stage).issues("kanban") == expected


@pytest.mark.parametrize("value", [None, "", "text", b"\xff\x00", -1, 1e300, 2**63 - 1])
@pytest.mark.slow
def test_no_value_in_any_column_crashes_the_source(stage, value):
    add_card(stage, CARD, "ready", 2 * HOUR, "respawn_guarded")
    SCENES[KINDS["kanban_recovery_chain"]](stage)
    stage.settings["kanban"] = {"show_titles": True}
    intact = (stage.home / ORCHARD).read_bytes()
    with stage.database(ORCHARD) as database:
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE NOT c.pk"
        ).fetchall()
    assert len(columns) > 20
    with closing(stage.runner()) as runner:
        for table, column in columns:
            stage.write(ORCHARD, intact)
            with stage.database(ORCHARD) as database:
                database.execute(f"UPDATE {table} SET {column} = ?", (value,))
            assert Seen(runner.scrape(), NOW).source("kanban").reason != "crashed", (table, column)
