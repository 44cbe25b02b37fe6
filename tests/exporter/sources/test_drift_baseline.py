"""The built-in drift check, and `hermes-exporter baseline`."""

import json
import shutil
import stat

import pytest
import yaml

from exporter.base.store import Stored
from exporter.sources.drift.baseline import BASELINE_FORMAT, baseline_path, compare, take_baseline
from tests.support.gateway_engine import both_engines
from tests.support.homes import fingerprint
from tests.support.programs import run_exporter
from tests.support.scraping import Watch
from tests.support.tools import ROOT

CHANGED, TOTAL = "hermes_drift_changed_keys", "hermes_drift_compared_keys"
CONFIG = """\
_config_version: 30
model: {default: mock-model, api_key: PRIVATE-TEXT}
toolsets: [web, {name: terminal, cap: 1}]
telegram: {channel_prompts: {-1001234567890: be brief}}
display: {compact: true}
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "hermes").mkdir()
    (tmp_path / "hermes" / "config.yaml").write_text(CONFIG)
    return tmp_path / "hermes"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def accept(home, state):
    return run_exporter("baseline", "--home", home, env={"HERMES_EXPORTER_STATE_DIR": str(state)})


def watching(home, state, **settings):
    return Watch(home, state_dir=str(state), disabled=["gateway"], **settings)


def test_a_running_exporter_sees_each_baseline_and_each_edit_at_its_next_scrape(home, state):
    watch, before = watching(home, state), fingerprint(home)
    assert watch.scrape().source("drift").state == "unsupported"
    assert accept(home, state).stdout == "default: accepted 5 keys\n"
    assert fingerprint(home) == before
    seen = watch.scrape()
    assert (seen.value(CHANGED), seen.value(TOTAL), "✓ Baseline" in seen.screen) == (0, 5, True)

    (home / "config.yaml").write_text(CONFIG.replace("compact: true", "compact: 1"))
    seen = watch.scrape()
    assert seen.issues() == {("config_drift", "")}
    assert "1 of 5 keys changed (display)" in seen.screen

    assert accept(home, state).stdout == "default: accepted 5 keys; 1 had changed: display.compact\n"
    assert watch.scrape().health == "healthy"
    stored = baseline_path(state)
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert [text for text in ("PRIVATE-TEXT", "mock-model", "1234567890") if text in stored.read_text()] == []


@pytest.mark.parametrize(
    ("old", "new", "ignore", "changed", "total"),
    [
        ("_config_version: 30", "_config_version: 31\nonboarding: {seen: {tip: true}}\nempty: {}", (), 0, 5),
        ("name: terminal, cap: 1", "cap: 1.0, name: 'terminal'", (), 0, 5),
        ("compact: true}", "compact: yes}  # tidy", (), 0, 5),
        ("[web, ", "[", (), 1, 5),
        ("compact", "wide", (), 2, 6),
        ("1234567890", "1234567891", (), 2, 6),
        ("mock-model", "other", ("Model",), 0, 3),
        ("display: {compact: true}", "", ("*.compact",), 0, 4),
        ("be brief", "be long", ("telegram.channel_prompts.-1001234567890",), 0, 4),
        ("true", "[.nan, 2027-01-01, !!set {a}, !!binary aGk=, 0x" + "f" * 5000 + "]", (), 1, 5),
    ],
    ids=lambda value: str(value)[:20],
)
def test_keys_count_when_their_meaning_changes(old, new, ignore, changed, total):
    difference = compare(take_baseline(yaml.safe_load(CONFIG), 0), yaml.safe_load(CONFIG.replace(old, new)), ignore)
    assert (len(difference.changed), difference.total) == (changed, total)


def test_two_baselines_of_one_config_share_no_hash():
    first, second = (take_baseline(yaml.safe_load(CONFIG), 0).keys.values() for _ in range(2))
    assert {key.value for key in first}.isdisjoint(key.value for key in second)


def test_a_baseline_from_the_first_release_still_matches_its_config(home, state):
    state.mkdir()
    shutil.copy(ROOT / "tests" / "formats" / "drift-baseline.v1.json", baseline_path(state))
    seen = watching(home, state).scrape()
    assert (seen.value(CHANGED), seen.value(TOTAL)) == (0, 5)


@both_engines
def test_the_engines_own_rewrite_counts_only_the_key_that_it_was_told_to_set(engine, home, state):
    (home / "config.yaml").write_text("model: {default: mock-model}\ndisplay: {compact: true}\n")
    accept(home, state)
    assert engine.cli(home, "config", "set", "display.compact", "false").returncode == 0
    assert watching(home, state).scrape().value(CHANGED) == 1


def test_each_profile_has_its_own_baseline_and_a_broken_config_changes_none(home, state):
    studio = home / "profiles" / "studio" / "config.yaml"
    studio.parent.mkdir(parents=True)
    studio.write_text("model: a")
    assert accept(home, state).stdout == "default: accepted 5 keys\nstudio: accepted 1 key\n"
    watch, before = watching(home, state), baseline_path(state).read_bytes()
    studio.write_text("model: b")
    assert watch.scrape().issue("config_drift").profile == "studio"

    studio.write_text("model: [")
    done = accept(home, state)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "studio: config.yaml is not valid YAML" in done.stderr
    assert baseline_path(state).read_bytes() == before
    seen = watch.scrape()
    assert (seen.source("drift", "studio").state, seen.issues(source="drift")) == ("unknown", {("config_drift", "")})


@pytest.mark.parametrize(
    ("content", "problem", "code"), [("{", "damaged", 0), (json.dumps({"version": 9}), "newer", 2)]
)
def test_an_unusable_baseline_is_unknown_and_only_a_damaged_one_is_replaced(home, state, content, problem, code):
    state.mkdir()
    baseline_path(state).write_text(content)
    seen = watching(home, state).scrape()
    assert (seen.health, seen.source("drift").reason) == ("unknown", f"the baseline file is {problem}")
    assert accept(home, state).returncode == code
    assert bool(Stored(baseline_path(state), BASELINE_FORMAT, writable=False).problem) == bool(code)
