import json

import pytest

from bridge.demo.scenes import set_stage
from exporter.sources.agent.demo import FILE as PLUGIN_FILE
from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage


def version(seen):
    return [(row.label("version"), row.label("origin")) for row in seen.rows("hermes_version_info")]


def home_run_by(program, tmp_path):
    home = tmp_path / "hermes"
    home.mkdir()
    (home / "gateway.pid").write_text(json.dumps({"pid": 7, "argv": [str(program), "gateway"], "start_time": 1}))
    return home


@pytest.mark.parametrize(
    ("by_plugin", "by_state_file", "shown"),
    [("0.19.0", None, "0.19.0"), (None, "0.22.2", "0.22.2"), ("unknown", "0.22.2", "0.22.2")],
)
def test_a_live_gateways_version_beats_an_update_that_waits_on_disk(tmp_path, by_plugin, by_state_file, shown):
    stage = set_stage(tmp_path, NOW)
    stage.write("hermes-agent/install-stamp.json", {"baseVersion": "0.23.0"})
    with stage.edit(PLUGIN_FILE) as plugin, stage.edit("gateway_state.json") as state:
        plugin["writer"]["hermes_version"], state["code_version"] = by_plugin, by_state_file
    assert version(scrape_stage(stage)) == [(shown, "running")]


@both_engines
def test_the_installed_version_is_the_one_that_the_engine_reports(engine, tmp_path):
    code = "import hermes_cli; print(hermes_cli.__version__, hermes_cli.__path__[0])"
    reported, package = engine.run_python(code, tmp_path / "engine").split(maxsplit=1)
    for place, program in enumerate((f"{package}/main.py", engine.python.with_name("hermes"))):
        (tmp_path / str(place)).mkdir()
        seen = scrape_home(home_run_by(program, tmp_path / str(place)))
        assert version(seen) == [(reported, "installed")]
        assert f"{reported} is installed" in seen.screen


def test_a_checkouts_stamp_beats_its_source_and_an_update_shows_at_once(tmp_path):
    checkout = tmp_path / "hermes" / "hermes-agent"
    (checkout / "hermes_cli").mkdir(parents=True)
    (checkout / "hermes_cli" / "__init__.py").write_text('"""Hermes."""\r\n__version__ = "0.19.1"\r\n')
    watch = Watch(tmp_path / "hermes")
    assert version(watch.scrape()) == [("0.19.1", "installed")]
    for stamped, shown in (("0.22.5", "0.22.5"), ("0.0.0", "0.19.1"), ("unknown", "0.19.1")):
        (checkout / "install-stamp.json").write_text(json.dumps({"baseVersion": stamped}))
        assert version(watch.scrape()) == [(shown, "installed")]


def test_a_dead_gateways_version_is_not_called_running(tmp_path):
    seen = scrape_home(copy_home("gateway-0.22.2", tmp_path, state="stopped"), now=NOW)
    assert version(seen) == [("0.22.2.post1", "last_run")]


@pytest.mark.parametrize("program", ["/nowhere/hermes_cli/main.py", "hermes", "/a\0b", "/\ud800/bin/hermes", "/"])
def test_an_installation_out_of_sight_has_no_version(tmp_path, program):
    seen = scrape_home(home_run_by(program, tmp_path))
    assert (version(seen), seen.source("version").state) == ([], "unsupported")
