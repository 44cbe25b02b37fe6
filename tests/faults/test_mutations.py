"""Any damage to any file that we parse gives a valid scrape, crashes nothing and never turns a fault green.

MUTATION_ROUNDS=20 makes a longer run.
"""

import copy
import os
import random
import re
from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.state_folder import Role, StateFolder
from exporter.model.issues import KINDS
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.kinds import KINDS_OF_SOURCES
from tests.support.mutations import as_json, at, damaged
from tests.support.prometheus import promtool
from tests.support.scraping import Watch

ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "1"))
# Fields that, with an ordinary value or with none, truthfully say that there is nothing to judge.
SWITCHES = {"enabled", "paused_at", "state", "writer_pid"}


def assert_sound(text, story):
    assert 'reason="crashed' not in text, story
    assert not re.search(r" (NaN|[-+]Inf)$", text, re.MULTILINE), story
    series = [row.rpartition(" ")[0] for row in text.splitlines() if row[0] != "#"]
    assert len(series) == len(set(series)), story


def small_files(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size < 2**20)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def first_scrape(stage, prepared):
    """By an exporter that has never seen the fault, and so cannot merely remember it."""
    stage.state = StateFolder(None, "exporter", Role.ONE_SHOT)
    stage.state.held = False
    for name, stored in prepared.items():
        stage.state._files[name] = copy.copy(stored)
        stage.state._files[name].value = copy.deepcopy(stored.value)
    config = (stage.home / "config.yaml").read_bytes()
    with closing(stage.runner()) as runner:
        (stage.home / "config.yaml").write_bytes(config)
        return runner.scrape().decode()


@pytest.mark.parametrize("kind", [kind for kind in KINDS_OF_SOURCES if not KINDS[kind].asks])  # a question is green
def test_damage_never_turns_a_fault_green(tmp_path, kind):
    healthy = set_stage(tmp_path / "well", NOW)
    stage = set_stage(tmp_path / "unwell", NOW, kind)
    healthy.runner().close()
    prepared = dict(stage.state._files)
    stage.runner().close()
    before, after = small_files(healthy.folder), small_files(stage.folder)
    # Editing a database would fold in its WAL, and so mend a fault of the WAL for real.
    with_wal = tuple(str(path.relative_to(stage.folder))[:-4] for path in stage.folder.rglob("*-wal"))
    files = sorted(name for name, data in after.items() if data and not name.startswith(with_wal))
    evidence = [name for name in files if after[name].replace(b"/unwell", b"/well") != before.get(name)]
    chance = random.Random(kind)
    for _ in range(8 * ROUNDS):
        name = chance.choice(evidence if evidence and chance.random() < 0.7 else files)
        with damaged(stage.folder / name, chance) as damage:
            text = first_scrape(stage, prepared)
        story = f"{name}: {damage}"
        assert_sound(text, story)
        # Plausible damage to the very value that shows the fault leaves a file that truthfully shows none.
        now, was = as_json(after[name]), as_json(before.get(name) or b"")
        shows_fault = name in evidence and (now is None or at(now, damage.where) != at(was, damage.where))
        is_yaml = name.endswith(".yaml")  # where NaN is a word like any other
        if (damage.invalid and not is_yaml) or not (shows_fault or SWITCHES & set(damage.where)):
            named_gap = re.search(r'^hermes_source_state\{.*state="unknown"\} 1', text, re.MULTILINE)
            healths = set(re.findall(r'^hermes_health\{.*status="(\w+)"\} 1', text, re.MULTILINE))
            assert healths and (healths != {"healthy"} or named_gap), story


@pytest.mark.parametrize("name", ["gateway-0.19.0", "gateway-0.22.2", "stores-0.19.0", "stores-0.22.2"])
def test_damage_to_what_real_engines_wrote_gives_a_valid_scrape(tmp_path, name):
    home = copy_home(name, tmp_path)
    unread = {"extra", "output", "scripts", "_archived", "backups"}
    files = sorted(path for path in home.rglob("*") if path.is_file() and not unread & set(path.parts))
    watch, chance = Watch(home, now=NOW if "stores" in name else 1798175360), random.Random(name)
    for number in range(100 * ROUNDS):
        file = chance.choice(files)
        with damaged(file, chance) as damage:
            text = watch.runner.scrape().decode()
        assert_sound(text, f"{file}: {damage}")
        if number % 25 == 0:
            assert promtool("check", "metrics", stdin=text).returncode == 0, f"{file}: {damage}"
