import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder, choose_folder
from exporter.base.store import Format, write_atomically


class Tally(msgspec.Struct):
    count: int = 0


TALLY = Format("tally", 1, Tally)


def folder(path, role=Role.ONE_SHOT):
    return StateFolder(path, "exporter", role)


def count_up(state):
    stored = state.stored(TALLY)
    stored.value.count += 1
    return stored.save()


def test_a_file_is_versioned_private_and_read_back(tmp_path):
    for _ in range(2):
        with folder(tmp_path) as state:
            assert count_up(state)
    file = tmp_path / "tally.json"
    assert json.loads(file.read_text()) == {"version": 1, "data": {"count": 2}}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("damage", [b"", b'{"version": 1, "da', b"[]", b'{"version": 1, "data": {"count": "x"}}'])
def test_a_damaged_file_is_set_aside_and_reported(tmp_path, damage):
    (tmp_path / "tally.json").write_bytes(damage)
    with folder(tmp_path) as state:
        assert count_up(state) and state.problems() == {"tally.json": "damaged"}
    assert (tmp_path / "tally.json.damaged").read_bytes() == damage


def test_a_file_from_a_newer_release_is_left_untouched(tmp_path):
    newer = '{"version": 2, "data": ["a new shape"]}'
    (tmp_path / "tally.json").write_text(newer)
    with folder(tmp_path) as state:
        assert not count_up(state) and state.problems() == {"tally.json": "newer"}
    assert (tmp_path / "tally.json").read_text() == newer


def test_a_folder_that_cannot_be_made_stops_the_saving_and_not_the_work(tmp_path):
    (tmp_path / "file").write_text("")
    with folder(tmp_path / "file/state", Role.DAEMON) as state:
        assert state.held and not count_up(state) and not count_up(state)
        assert (state.stored(TALLY).value.count, state.problems()) == (2, {"tally.json": "unsaved"})


def test_beside_a_daemon_a_second_is_refused_and_a_one_shot_only_reads(tmp_path):
    with folder(tmp_path, Role.DAEMON) as daemon:
        count_up(daemon)
        with pytest.raises(SetupError, match="already running"):
            folder(tmp_path, Role.DAEMON)
        with folder(tmp_path) as guest:
            assert (guest.held, guest.stored(TALLY).value.count, count_up(guest)) == (False, 1, False)
    folder(tmp_path, Role.DAEMON).close()


def test_a_dry_run_leaves_nothing(tmp_path):
    with folder(tmp_path / "state", Role.DRY_RUN) as state:
        assert state.held and not count_up(state)
    assert not (tmp_path / "state").exists()


def test_the_folder_is_one_per_home_and_never_inside_it(tmp_path):
    assert choose_folder(None, "exporter", "/a", tmp_path) != choose_folder(None, "exporter", "/b", tmp_path)
    with pytest.raises(SetupError, match="inside the Hermes home"):
        choose_folder(tmp_path / "state", "exporter", "/a", tmp_path)


class Counts(msgspec.Struct):
    by_name: dict[str, int] = {}


def name_the_count(data):
    return {"counts": [["all", data["count"]]]}


def index_the_counts(data):
    return {"by_name": dict(data["counts"])}


THIRD_TALLY = Format("tally", 3, Counts, (name_the_count, index_the_counts))


@pytest.mark.parametrize(
    ("version", "data"), [(1, {"count": 7}), (2, {"counts": [["all", 7]]}), (3, {"by_name": {"all": 7}})]
)
def test_an_older_file_goes_through_each_later_migration(tmp_path, version, data):
    (tmp_path / "tally.json").write_text(json.dumps({"version": version, "data": data}))
    with folder(tmp_path) as state:
        stored = state.stored(THIRD_TALLY)
        stored.value.by_name["all"] += 1
        assert stored.save() and not state.problems()
    assert json.loads((tmp_path / "tally.json").read_text()) == {"version": 3, "data": {"by_name": {"all": 8}}}


def test_an_older_file_that_no_migration_fits_is_set_aside(tmp_path):
    (tmp_path / "tally.json").write_text('{"version": 1, "data": []}')
    with folder(tmp_path) as state:
        assert (state.stored(THIRD_TALLY).value, state.problems()) == (Counts(), {"tally.json": "damaged"})


def test_a_new_version_needs_its_migration():
    with pytest.raises(ValueError, match="one migration for each version before 2"):
        Format("tally", 2, Counts)


def test_writers_at_once_all_succeed_and_no_reader_sees_half_a_file(tmp_path):
    file, contents = tmp_path / "out.prom", [b"a" * 50_000, b"b" * 70_000]

    def write_and_read(content):
        write_atomically(file, content)
        return file.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, contents * 40)) <= set(contents)
    assert list(tmp_path.iterdir()) == [file]


def test_saving_again_interns_no_new_name_which_would_make_a_daemon_grow(tmp_path, monkeypatch):
    with folder(tmp_path, Role.DAEMON) as state:
        count_up(state)
        names = set()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "intern", lambda name: names.add(name) or name)
            count_up(state)
            assert state.problems() == {}
    assert names <= {*tmp_path.parts, "tally.json"}


def test_the_mode_of_a_file_does_not_depend_on_the_umask(tmp_path):
    umask = os.umask(0o077)
    try:
        write_atomically(tmp_path / "out.prom", b"", 0o644)
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / "out.prom").stat().st_mode) == 0o644


def test_a_folder_that_is_deleted_under_its_holder_is_written_and_locked_again(tmp_path):
    with folder(tmp_path / "state", Role.DAEMON) as state:
        count_up(state)
        shutil.rmtree(tmp_path / "state")
        assert state.problems() == {}
        with pytest.raises(SetupError, match="already running"):
            folder(tmp_path / "state", Role.DAEMON)
        with folder(tmp_path / "state") as guest:
            assert (guest.held, guest.stored(TALLY).value.count) == (False, 1)
