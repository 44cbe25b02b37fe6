"""A source is one folder: the product runs without any that no other depends on."""

import json
import re
import shutil
from pathlib import Path

import pytest

from exporter.model.issues import KINDS
from exporter.sources import all_sources
from tests.support.homes import copy_home
from tests.support.programs import run_bridge, run_exporter

ROOT = Path(__file__).parents[1]
SOURCES = {source.name for source in all_sources()}


def needed_by(source):
    """By an import, or as the cause of one of its kinds."""
    code = "".join(file.read_text("utf-8") for file in (ROOT / "exporter/sources" / source).rglob("*.py"))
    imports = " ".join(re.findall(r"from exporter\.sources(?:\.(?=\w+)| import )(\w+(?:, \w+)*)", code))
    causes = {KINDS[cause].source for kind in KINDS.values() if kind.source == source for cause in kind.under}
    return (set(re.findall(r"\w+", imports)) | causes) - {source}


LEAVES = sorted(SOURCES.difference(*map(needed_by, SOURCES)))


@pytest.fixture
def copy(tmp_path):
    for package in ("exporter", "bridge"):
        shutil.copytree(ROOT / package, tmp_path / "copy" / package)
    return tmp_path / "copy"


def test_the_optional_parts_of_hermes_are_sources_that_nothing_depends_on():
    assert {"rules", "backup", "kanban", "drift", "checks"} <= set(LEAVES)


@pytest.mark.slow
@pytest.mark.parametrize("source", LEAVES)
def test_the_product_shows_the_rest_without_a_source(copy, tmp_path, source):
    shutil.rmtree(copy / "exporter/sources" / source)
    env, home = {"PYTHONPATH": copy, "HERMES_EXPORTER_OFFLINE": "true"}, copy_home("stores-0.19.0", tmp_path)
    scrape = run_exporter("--once", "--home", home, env=env).stdout
    assert set(re.findall(r'hermes_source_state\{[^}]*source="(\w+)"', scrape)) == SOURCES - {source}
    assert "source_crashed" not in scrape
    status = json.loads(run_bridge("status", "--home", home, "--format", "json", env=env).stdout)
    assert "cron_failed" in {issue["kind"] for issue in status["issues"]}
    demo = run_bridge("demo", "healthy", env=env)
    assert (demo.stdout[:9], demo.stderr) == ("🟢 Healthy", "") and "✓ Gateway" in demo.stdout


@pytest.mark.slow
def test_a_cause_that_no_source_declares_ends_the_start(copy):
    file = copy / "exporter/sources/kanban/issues.py"
    file.write_text(file.read_text("utf-8").replace("under=NO_GATEWAY", 'under=("gateway_dwon",)', 1), "utf-8")
    done = run_bridge("demo", env={"PYTHONPATH": copy})
    assert done.returncode and "names the cause `gateway_dwon`" in done.stderr
