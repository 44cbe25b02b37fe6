"""The history's file: its versions and size, and what damage, a lock or a full disk costs."""

import resource
import shutil
import signal
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from bridge.feeds.assemble import assemble
from bridge.history import database, keeper, recorder
from bridge.history.keeper import HistoryKeeper
from bridge.history.reading import NoHistory, read_store
from bridge.history.store import HistoryStore
from bridge.reports.documents import report_document
from bridge.text.render import as_text
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Format, Stored
from exporter.screen.document import text_of
from exporter.screen.snapshot import Snapshot
from tests.support.history import START, BusyLife, Past

SAMPLES = Path(__file__).parents[2] / "formats"


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path) as past:
        yield past


@contextmanager
def no_room():
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_the_present_version_has_a_sample():
    assert (SAMPLES / f"history.v{len(database.MIGRATIONS)}.db").exists()


def test_the_sample_of_version_1_opens_whole_and_recording_goes_on_from_it(tmp_path):
    shutil.copy(SAMPLES / "history.v1.db", tmp_path / database.FILE)
    with Past(tmp_path, now=START + 2 * HOUR) as past:
        assert past.text(2 * HOUR).splitlines() == [
            "🌅 Last 2 hours · 2 incidents, 30m unseen, now warning",
            "",
            "Gateway up 1h20m · down 10m at 01:00 (killed) · unseen 30m",
            "Cron 61 runs, 1 failed: sync (timeout)",
            "💸 ~$0.60 · most: digest $0.60",
            "🔧 01:40 Hermes was updated to 0.23.0 while nobody watched",
        ]
        past.samples[("hermes_usage_counting_start_timestamp_seconds", ())] = START - DAY
        past.spend(1.0)
        past.look()
        assert past.writer.problem is None and past.json()["cost_usd"] == 1.0
        assert [each.ended_at - START for each in past.incidents()] == [2 * HOUR, 70 * MINUTE]


def test_the_sample_of_version_2_opens_whole(tmp_path):
    with read_store(Path(shutil.copy(SAMPLES / "history.v2.db", tmp_path))) as store:
        [(issue, *_)] = store.incidents(0, START + DAY)
        assert (issue.cause, issue.provider, issue.evidence) == ("out_of_credit", "openrouter", "HTTP 402")
        assert [run.outcome for run in store.runs("home", "default", "sync")] == [
            "ok",
            "ok",
            "failed",
            "failed",
            "ok",
            "ok",
        ]
        assert store.sums("cost", (START, START + DAY, START + 99 * DAY)) == {("", ""): {0: 1.25, 1: 0.25}}


def test_the_migration_keeps_every_point_and_finds_the_place_of_each_series(tmp_path):
    series = [("cost", ""), ("cost", "shop"), ("cost", "shop/work"), ("job_cost", "shop/work a b"), ("job_cost", "a b")]
    with closing(database.open_to_write(path := tmp_path / database.FILE, database.MIGRATIONS[:1])) as old, old:
        old.executemany("INSERT INTO series VALUES (NULL, ?, ?, 1)", series)
        points = ((START + hour * HOUR, id_) for hour in range(1, 481) for id_ in range(1, 6))
        old.executemany("INSERT INTO points VALUES (?, ?, 1)", points)
    with closing(database.open_to_write(path)) as new:
        edges = (START, START + 5 * DAY, START + 20 * DAY)
        assert HistoryStore(new).sums("job_cost", edges) == {
            (place, "a b"): {0: 120, 1: 360} for place in ("", "shop/work")
        }
        assert {
            label: len(each) for label, each in HistoryStore(new, "shop").points("cost", START, edges[2]).items()
        } == {
            "shop": 480,
            "shop/work": 480,
        }


def test_an_older_file_is_migrated_by_its_writer_in_one_step_and_by_a_reader_only_in_memory(tmp_path):
    path = Path(shutil.copy(SAMPLES / "history.v1.db", tmp_path))
    next_version = (*database.MIGRATIONS, "UPDATE incidents SET reason = upper(reason)")

    def reasons(connection):
        with closing(connection):
            return [each.issue.reason for each in HistoryStore(connection).incidents(0, START + DAY)]

    assert reasons(database.open_to_read(path, next_version)) == ["TIMEOUT", "KILLED"]
    with pytest.raises(sqlite3.OperationalError):
        database.open_to_write(path, (*next_version, "DROP TABLE nothing_of_the_kind"))
    assert reasons(database.open_to_read(path)) == ["timeout", "killed"]
    assert reasons(database.open_to_write(path, next_version)) == ["TIMEOUT", "KILLED"]
    with pytest.raises(database.Unusable, match="newer"):
        database.open_to_read(path)


def test_a_newer_file_is_left_alone(past):
    with closing(sqlite3.connect(past.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = past.path.read_bytes()
    past.watch(2 * MINUTE)
    assert past.writer.problem == "newer" and past.path.read_bytes() == before
    said = as_text(report_document(past.settings, past.now))
    assert "history.db is from a newer release" in said and str(past.path.parent) not in said


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"not a database" * 99,
        lambda data: data[:9000],
        lambda data: data[:8192] + b"\xff" * 4096 + data[12288:],
        lambda data: b"",
    ],
    ids=["replaced", "cut short", "one page", "emptied"],
)
def test_a_damaged_file_is_set_aside_and_a_new_history_begins(past, spoil):
    past.watch(5 * MINUTE)
    past.away(MINUTE)
    past.path.write_bytes(damaged := spoil(past.path.read_bytes()))
    with pytest.raises(NoHistory, match="is damaged"):
        past.report()
    past.watch(3 * MINUTE)
    assert past.writer.problem == "damaged" and past.path.with_name("history.db.damaged").read_bytes() == damaged
    assert past.json()["gateway"]["up_seconds"] == 3 * MINUTE


def test_no_damaged_file_replaces_an_earlier_one(past):
    damages = [b"first" * 999, b"second" * 999, b""]
    for damage in damages:
        past.away(MINUTE)
        past.path.write_bytes(damage)
        past.look()
        (file := past.path.with_name("other.json")).write_bytes(damage)
        assert Stored(file, Format("other", 1, dict), writable=True).problem == past.writer.problem == "damaged"
    for name in ("history.db", "other.json"):
        assert [file.read_bytes() for file in sorted(past.path.parent.glob(f"{name}.damaged*"))] == damages


def test_a_file_that_is_emptied_under_its_writer_is_reported(past):
    past.watch(MINUTE)
    past.path.write_bytes(b"")
    past.watch(2 * MINUTE)
    assert past.writer.problem == "damaged" and past.json()["gateway"]["up_seconds"] == 2 * MINUTE


def test_a_first_start_on_a_full_disk_is_no_damage(past):
    with no_room():
        past.watch(2 * MINUTE)
    past.look()
    assert past.writer.problem is None and not list(past.path.parent.glob("*damaged*"))


@pytest.mark.parametrize("killed", [False, True])
def test_the_history_is_read_on_a_disk_that_takes_no_byte(past, tmp_path_factory, killed):
    past.watch(5 * MINUTE)
    if not killed:
        past.writer.close()
    copy = Past(shutil.copytree(past.path.parent, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True), now=past.now)
    with no_room():
        assert copy.json()["gateway"]["up_seconds"] == 5 * MINUTE


def test_a_full_disk_leaves_unseen_time_and_loses_no_spend(past):
    past.watch(5 * MINUTE)
    with no_room():
        past.watch(10 * MINUTE, lambda: past.spend(0.5))
    assert past.writer.problem == "unsaved"
    past.watch(5 * MINUTE)
    report = past.json(20 * MINUTE)
    assert past.writer.problem is None and report["cost_usd"] == 5
    assert report["gateway"] == {"up_seconds": 600, "down_seconds": 0, "unseen_seconds": 600}


def test_a_deleted_file_is_made_again_and_all_its_parts_are_private(past):
    past.watch(MINUTE)
    for file in past.path.parent.iterdir():
        file.unlink()
    past.watch(2 * MINUTE)
    assert past.json()["gateway"]["up_seconds"] == 2 * MINUTE
    assert {file.stat().st_mode & 0o777 for file in past.path.parent.iterdir()} == {0o600}


def test_a_locked_file_holds_up_no_look_and_is_reported(past):
    past.look()
    past.away(MINUTE)
    with (
        StateFolder(past.path.parent, "bridge", Role.DAEMON) as state,
        closing(HistoryKeeper(past.settings, state, past.clock)) as history,
    ):
        with closing(sqlite3.connect(past.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            for _ in range(1000):  # each would wait two seconds for the lock
                history.observe(past.snapshot())
            assert history.problems() == {"history.db": "unsaved"}
        history.record("action", "Ann restarted the gateway")
        history.catch_up(60)
        assert history.problems() == {} and "Ann restarted the gateway" in [each.text for each in past.events()]


def test_a_look_that_brings_nothing_new_writes_nothing(past):
    past.raise_issue("disk_low")
    past.watch(2 * MINUTE)
    size = past.size()
    for _ in range(10):
        past.clock.advance(5)
        past.look()
    assert past.size() == size


def test_old_points_are_thinned_with_their_sum_kept_and_dropped_after_keep(tmp_path):
    with Past(tmp_path, history={"keep": "10d"}) as past:
        past.watch(3 * HOUR, lambda: past.spend(0.25))
        found = []
        for days in (0, 2, 7, 10, 10):
            past.away(days * DAY)
            past.look()
            with closing(sqlite3.connect(past.path)) as connection:
                cost = "series = (SELECT id FROM series WHERE name = 'cost') AND value"
                both = "SELECT * FROM points UNION ALL SELECT * FROM hours"
                found += connection.execute(f"SELECT count(*), sum(value) FROM ({both}) WHERE {cost}")
    assert found == [(180, 45), (36, 45), (3, 45), (3, 45), (0, None)]  # a leap of the clock is doubted at first


def test_past_its_size_the_oldest_goes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 120_000)
    with Past(tmp_path, period="1h") as past:
        past.watch(10 * DAY, BusyLife(past))
    assert past.size() <= 120_000
    assert past.json()["gateway"]["unseen_seconds"] == 0 and past.json(10 * DAY)["gateway"]["unseen_seconds"] > DAY


def test_a_fleet_that_is_out_of_sight_keeps_its_share_of_the_size(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 20_000)
    with Past(tmp_path, period="1h", alerts={"after": "0"}) as past:
        for hour in range(20):
            past.clear_issue("disk_low") if hour % 2 else past.raise_issue("disk_low")
            past.clock.advance(HOUR)
            fleet = (assemble(f"host-{number}", past.raw_samples(), past.now) for number in range(20))
            past.writer.observe(Snapshot(tuple(fleet), past.now))
        past.failure = "no connection"
        past.watch(3 * HOUR)
    assert past.size() > 40_000
    assert sum(each.issue.kind == "disk_low" for each in past.incidents()) == 200


def test_an_alert_that_is_due_at_the_first_look_has_its_lines_from_history(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "_TO_LEARN_OF_AN_ISSUE", 60)
    with Past(tmp_path, alerts={"after": "0"}) as past:
        past.kill_gateway()
        past.watch(2 * MINUTE)
        past.start_gateway()
        past.watch(MINUTE)
    past.kill_gateway()
    with (
        StateFolder(tmp_path, "bridge", Role.DAEMON) as state,
        closing(HistoryKeeper(past.settings, state, past.clock)) as history,
    ):
        history.observe(snapshot := past.snapshot())
        assert [text_of(each)[:18] for each in history.lines(snapshot.issues[0])] == ["2nd time in 7 days"]


def test_a_clock_that_is_far_ahead_erases_nothing_unless_it_stays_so_for_a_week(tmp_path):
    with Past(tmp_path, period="1h") as past:
        past.kill_gateway()
        past.watch(HOUR)
        past.start_gateway()
        past.watch(HOUR)
        for jump, watched in ((3000 * DAY, 6 * DAY), (-3006 * DAY, DAY)):
            past.clock.jump(jump)
            past.watch(watched)
            assert len(past.incidents()) == 1
        past.away(500 * DAY)
        past.watch(7 * DAY)
        assert past.incidents() == []
