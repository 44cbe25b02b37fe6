"""Killed in mid-save, or with nowhere to save, both programs carry on."""

import json
import random
import subprocess
import sys
import time

import pytest

from tests.support.homes import copy_home, read_only, small_disk
from tests.support.programs import clean_env, start_bridge

SAVES_FOR_EVER = """
import itertools, pathlib, sys
from exporter.base.store import Format, Stored
stored = Stored(pathlib.Path(sys.argv[1]), Format("list", 1, list), writable=True)
assert stored.problem is None
for number in itertools.count():
    stored.value = [number] * 50_000
    assert stored.save()
    if number == 0:
        print(flush=True)
"""


@pytest.fixture
def home(tmp_path):
    return copy_home("stores-0.22.2", tmp_path)


def bridge_env(telegram, folder):
    folders = {"HERMES_BRIDGE_STATE_DIR": folder, "HERMES_EXPORTER_STATE_DIR": folder}
    return telegram.env | folders | {"HERMES_BRIDGE_PERIOD": "0.2s", "HERMES_BRIDGE_ALERTS_ENABLED": "no"}


def wait_for_edits(bridge, telegram, count):
    wanted = telegram.methods.count("editMessageText") + count
    bridge.wait_for(lambda: telegram.methods.count("editMessageText") >= wanted, "edits")


def test_a_process_that_does_nothing_but_save_leaves_a_whole_file_whenever_it_is_killed(tmp_path):
    file, chance = tmp_path / "list.json", random.Random(1)
    for _ in range(12):
        command = [sys.executable, "-c", SAVES_FOR_EVER, file]
        with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as saver:
            assert saver.stdout.readline()
            time.sleep(chance.uniform(0, 0.03))
            saver.kill()
        assert len(json.loads(file.read_text())["data"]) == 50_000
    assert len(list(tmp_path.iterdir())) <= 2


def test_kill_9_at_random_moments_damages_no_state_and_makes_no_second_message(tmp_path, home, telegram):
    folder, chance = tmp_path / "state", random.Random(2)
    for _ in range(6):
        with start_bridge("run", "--home", home, env=bridge_env(telegram, folder)) as bridge:
            wait_for_edits(bridge, telegram, 1)
            time.sleep(chance.choice([0, 0.002, chance.uniform(0, 0.25)]))  # both save right around an edit
            bridge.kill()
        assert all(json.loads(file.read_text())["version"] for file in folder.glob("*.json"))
    assert telegram.methods.count("sendMessage") == 1 and list(folder.glob("*.damaged")) == []


def test_a_full_disk_stops_the_saving_and_not_the_work_and_saving_resumes(tmp_path, home, telegram):
    with small_disk(tmp_path / "disk") as disk:
        disk.fill()
        with start_bridge("run", "--home", home, env=bridge_env(telegram, disk.path), prefix=disk.prefix) as bridge:
            wait_for_edits(bridge, telegram, 3)
            assert "is unsaved" in telegram.chat.pinned.text and "No space left" in bridge.output
            disk.free()
            bridge.wait_for(lambda: "is unsaved" not in telegram.chat.pinned.text, "every file to be saved")
    assert telegram.methods.count("sendMessage") == 1


def test_with_a_read_only_state_folder_a_restart_still_keeps_the_one_message(tmp_path, home, telegram):
    folder = tmp_path / "state"
    folder.mkdir()
    for _ in range(2):
        with start_bridge("run", "--home", home, env=bridge_env(telegram, folder), prefix=read_only(folder)) as bridge:
            wait_for_edits(bridge, telegram, 2)
            assert bridge.stop() == 0
    assert telegram.methods.count("sendMessage") == 1 and list(folder.iterdir()) == []
