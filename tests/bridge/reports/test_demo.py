import re
import shutil

import httpx
import pytest

from tests.support.programs import run_bridge, start_bridge
from tests.support.tools import ROOT


@pytest.mark.slow
def test_the_made_up_week_is_marked_has_a_chart_and_leaves_no_state(tmp_path, user_home):
    lines = run_bridge("demo", "report", "--chart", tmp_path / "week.png").stdout.splitlines()
    assert re.fullmatch(r"DEMO · 🌅 Last 7 days · \d incidents, 7h unseen, now warning", lines[0])
    assert "down 41m" in lines[2] and lines[3].endswith("failed: price-watch (no such model), stock-sync (timeout)")
    assert "most: nightly-research $" in lines[5] and "disk full in about 21 days" in lines[-1]
    assert (tmp_path / "week.png").read_bytes().startswith(b"\x89PNG") and not list(user_home.rglob("history.db"))


def test_it_is_listed_and_a_screen_has_no_chart(tmp_path):
    assert "report" in run_bridge("demo").stdout.split()
    done = run_bridge("demo", "healthy", "--chart", tmp_path / "week.png")
    assert done.returncode == 2 and "only `demo report` has a chart" in done.stderr


@pytest.mark.slow
def test_history_report_and_page_work_without_the_sources_of_some_measures(tmp_path):
    for package in ("exporter", "bridge"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("kanban", "limits"))
    shutil.rmtree(tmp_path / "exporter/sources/host")
    for file in tmp_path.glob("exporter/*/*/issues.py"):  # those that name a quota as a cause depend on `limits`
        file.write_text(file.read_text("utf-8").replace('"quota_exhausted",', ""), "utf-8")
    done = run_bridge("demo", "report", env={"PYTHONPATH": tmp_path})
    assert "Gateway up" in done.stdout and "💸" in done.stdout and "Kanban" not in done.stdout, done.stderr
    with start_bridge("demo", "--serve", env={"PYTHONPATH": tmp_path}) as demo, httpx.Client(timeout=60) as client:
        base, code = demo.wait_for(lambda: re.search(r"(http://\S+/)sign-in#(\S+)\n", demo.output), "a link").groups()
        client.post(f"{base}sign-in", data={"code": code})
        assert "No provider tells its quota" in client.get(f"{base}spend").text
