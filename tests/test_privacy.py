"""Holds the product to docs/privacy.md and docs/reference/access.md."""

import json
import re
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import pytest

from bridge.demo.scenes import set_stage
from tests.support import audited
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.programs import clean_env
from tests.support.tools import ROOT

PAGE = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("reference/access.md", "privacy.md"))
SOURCE = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for name in ("exporter", "bridge")
    for path in (ROOT / name).rglob("*.py")
}


def column(heading, number=1, table=0):
    """What stands in backticks in one column of a table under that heading."""
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[table].splitlines()
    return {word for row in rows for word in re.findall(r"`([^`]+)`", row.split("|")[number])}


def audit(tmp_path, telegram, settings):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/config.yaml").write_text(json.dumps(settings, default=str))
    report = tmp_path / "report.json"
    command = [
        sys.executable,
        "-B",
        audited.__file__,
        report,
        "bridge",
        "once",
        "--config",
        tmp_path / "ours/config.yaml",
    ]
    env = clean_env(telegram.env | {"HERMES_EXPORTER_OFFLINE": None, "HOME": tmp_path / "user"})
    assert subprocess.run(command, env=env, timeout=200).returncode == 0
    return json.loads(report.read_text())


def is_listed(path, home):
    inside = re.sub(r"^profiles/[^/]+/?", "", str(path.relative_to(home))) if path.is_relative_to(home) else None
    if inside is not None and (inside in ("", ".") or any(fnmatch(inside, each) for each in column("Reads"))):
        return True
    return any(fnmatch(str(path), f"*/{each}") for each in column("Reads", table=1))


@pytest.mark.parametrize("name", ["demo", "stores-0.19.0", "stores-0.22.2", "gateway-0.22.2"])
@pytest.mark.slow
def test_a_tick_reads_writes_runs_and_sends_only_what_the_page_lists(tmp_path, telegram, name):
    user = tmp_path / "user"
    user.mkdir()
    stage = set_stage(user, time.time()) if name == "demo" else None
    if stage:
        stage.runner().close()
    home, chosen = (stage.home, stage.settings) if stage else (copy_home(name, user), {})
    with Canned(Response(503)) as outside:
        urls = dict.fromkeys(("anthropic", "openai-codex", "openrouter"), outside.url)
        stand_ins = {"home": home, "release": {"api_url": outside.url}, "limits": {"api_urls": urls}}
        stand_ins["checks"] = {"ollama": {"url": outside.url}}
        seen = audit(tmp_path, telegram, {"exporter": chosen | stand_ins})

    state = user / ".local/state/hermes-exporter"
    named = {Path(word) for word in re.findall(r'"(/[^"]+)"', json.dumps(chosen, default=str))}
    reads = {path for path in map(Path, seen["reads"]) if path.is_relative_to(user) and not path.is_relative_to(state)}
    assert home / "config.yaml" in reads
    assert sorted(path for path in reads - named - {user} if not is_listed(path, home)) == []

    writes = set(map(Path, seen["writes"]))
    assert writes and [path for path in writes if not path.is_relative_to(state) and path not in state.parents] == []
    assert seen["runs"] == []
    assert {f"http://{host}:{port}" for host, port in seen["sends"]} == {telegram.url, outside.url}


def test_the_page_names_every_module_that_can_start_a_program():
    starters = {name for name, code in SOURCE.items() if re.search(r"subprocess|os\.(system|exec|spawn|popen)", code)}
    assert starters == column("Runs", 3)


def test_the_page_names_every_host_in_the_code():
    hosts = {host for code in SOURCE.values() for host in re.findall(r"""["']https://([a-z0-9.-]+\.[a-z]+)""", code)}
    never_asked = {"api.openai.com", "t.me", "appriseit.com"}  # a field in Codex's token, and links for the owner
    assert hosts - never_asked == column("Sends")


def test_the_exporter_never_imports_the_bridge_and_neither_imports_hermes():
    for name, code in SOURCE.items():
        imported = set(re.findall(r"^\s*(?:from|import) (\w+)", code, re.MULTILINE))
        assert not imported & {"hermes_cli", "agent", "gateway", "cron", "tools"}, name
        assert "bridge" not in imported or name.startswith("bridge"), name
