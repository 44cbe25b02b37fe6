import shutil

import pytest

from bridge.demo.scenes import set_stage
from tests.support.homes import STORES_NOW as NOW
from tests.support.programs import run_exporter
from tests.support.scraping import Seen, scrape_home, scrape_stage

GB = 10**9


@pytest.mark.parametrize(
    ("size", "free", "floors", "health"),
    [
        (100 * GB, 10 * GB, {}, "healthy"),
        (100 * GB, 10 * GB - 1, {}, "warning"),
        (10 * GB, 2 * GB - 1, {}, "warning"),
        (10 * GB, 199_999_999, {}, "critical"),
        (100 * GB, 3 * GB, {"low_percent": 0}, "healthy"),
        (10 * GB, 1.5 * GB, {"low_gb": 0}, "healthy"),
        (10 * GB, 0, {"low_gb": 0, "low_percent": 0}, "healthy"),
    ],
)
def test_free_space_is_held_to_both_floors(tmp_path, size, free, floors, health):
    stage = set_stage(tmp_path, NOW)
    stage.disk_size, stage.disk_free, stage.settings["disk"] = size, free, floors
    assert scrape_stage(stage).health == health


def test_gigabytes_are_rounded_down(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.disk_free = 1_999_999_999
    assert "1.9 GB free of 80 GB" in scrape_stage(stage).screen


def test_the_command_measures_the_homes_own_partition(tmp_path):
    (tmp_path / "config.yaml").write_text("")
    seen = Seen(run_exporter("--once", "--home", tmp_path).stdout.encode(), 0)
    assert seen.value("hermes_disk_size_bytes") == shutil.disk_usage(tmp_path).total


@pytest.mark.parametrize(
    ("big", "named"),
    [
        ("logs/mcp-stderr.log", "logs/mcp-stderr.log"),
        ("cache/images/PRIVATE.png", "cache"),
        ("profiles/work/cron/output/a/PRIVATE.md", "profiles/work/cron/output"),
        ("PRIVATE.mp4", "other files"),
    ],
)
def test_the_largest_folder_or_log_is_named_only_when_space_is_low(tmp_path, big, named):
    home = tmp_path / "home"
    (home / big).parent.mkdir(parents=True)
    (home / big).write_bytes(bytes(3 * 10**6))
    (home / "config.yaml").write_text("")
    (tmp_path / "outside").write_bytes(bytes(4 * 10**6))
    (home / "link").symlink_to(tmp_path)
    assert scrape_home(home).rows("hermes_disk_largest_bytes") == []
    seen = scrape_home(home, disk={"low_gb": 70})
    assert f"{named} takes 3 MB" in seen.screen and "PRIVATE" not in seen.text
