import shutil

import pytest

from bridge.demo.scenes import set_stage
from tests.support.homes import STORES_NOW as NOW
from tests.support.programs import run_exporter
from tests.support.scraping import Seen, scrape_stage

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
