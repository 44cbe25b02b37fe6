"""Skipping what has not changed must never serve a stale value."""

import os
import shutil
import time

import pytest

from bridge.demo.scenes import all_scenes, set_stage
from tests.support.homes import STORES_NOW as NOW
from tests.support.kinds import KINDS_OF_SOURCES
from tests.support.scraping import Seen

# Their scenes are no change that a running exporter could meet: another past, file system or process table.
NOT_A_CHANGE = {"turns_slow", "usage_unusual", "cron_missed", "file_unreadable", "gateway_children_many"}


def warmed(stage):
    runner = stage.runner()
    runner.scrape()
    time.sleep(0.05)  # files younger than this are never served from memory, which would prove nothing
    runner.scrape()
    return runner


@pytest.mark.parametrize("kind", sorted(set(KINDS_OF_SOURCES) - NOT_A_CHANGE))
def test_each_kind_of_change_shows_in_the_very_next_scrape(tmp_path, kind):
    folder = tmp_path / "stage"
    unwell = set_stage(folder, NOW, kind)
    shutil.rmtree(folder)
    stage = set_stage(folder, NOW)
    stage.settings = unwell.settings
    runner = warmed(stage)

    all_scenes()[kind](stage)
    stage.write("config.yaml", stage.config)
    seen = Seen(runner.scrape(), NOW)
    assert kind in {found for found, _ in seen.issues()}, seen


def test_a_rewrite_that_keeps_the_size_and_the_file_time_shows(tmp_path):
    stage = set_stage(tmp_path, NOW)
    file = stage.write("memories/USER.md", "one entry")
    runner, status = warmed(stage), file.stat()
    file.write_text("one\n§\ntw", encoding="utf-8")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size
    assert Seen(runner.scrape(), NOW).value("hermes_memory_entries", file="USER.md") == 2


def test_time_alone_changes_a_verdict(tmp_path):
    stage = set_stage(tmp_path, NOW)
    runner = warmed(stage)
    stage.clock.advance(2 * 86400)
    raised = {kind for kind, _ in Seen(runner.scrape(), stage.clock.now()).issues()}
    assert {"gateway_frozen", "cron_overdue", "backup_stale"} <= raised
