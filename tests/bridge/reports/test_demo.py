import re

import pytest

from tests.support.programs import run_bridge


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
