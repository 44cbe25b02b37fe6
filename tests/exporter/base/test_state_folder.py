import json
import stat

import msgspec
import pytest

from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder, choose_folder
from exporter.base.store import Format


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
