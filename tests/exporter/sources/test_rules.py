import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY
from exporter.hermes.process_table import ProcessTable
from exporter.sdk.stage import PID, add_row
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Seen, scrape_home, scrape_stage

NOT_LOADED = {("rules_not_loaded", "telegram")}
OUTDATED = {("rules_outdated", "telegram")}
versions = pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])


def states(seen):
    return {row.label("platform"): row.label("state") for row in seen.rows("hermes_rules_info")}


def change_prompt(stage, old, new):
    with stage.database("state.db") as database:
        database.execute("UPDATE sessions SET system_prompt = replace(system_prompt, ?, ?)", (old, new))


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


@pytest.fixture
def without_rules(tmp_path):
    stage = set_stage(tmp_path, NOW, "rules_not_loaded")
    (stage.home / "work/AGENTS.md").unlink()
    return stage


@versions
@pytest.mark.parametrize("touched", [False, True], ids=["times kept", "every file touched"])
def test_the_eight_sample_cases(version, touched, tmp_path):
    home = copy_home(f"stores-{version}", tmp_path)
    for file in home.glob("work/*/*") if touched else ():
        os.utime(file, (NOW, NOW))
    seen = scrape_home(home, now=NOW)
    assert states(seen) == {
        "telegram": "loaded",
        "whatsapp": "loaded",
        "mattermost": "none",
        "discord": "outdated",
        "signal": "not_loaded",
        "email": "not_loaded",
        "slack": "truncated",
        "matrix": "blocked",
    }, seen
    assert seen.issues("rules") == {
        ("rules_outdated", "discord"),
        ("rules_not_loaded", "signal"),
        ("rules_not_loaded", "email"),
        ("rules_truncated", "slack"),
        ("rules_blocked", "matrix"),
    }
    assert seen.source("rules").state == "ok"
    assert "Water before noon" not in seen.text


@versions
def test_a_directory_that_is_not_here_is_unsupported(version, tmp_path):
    home = copy_home(f"stores-{version}", tmp_path)
    shutil.rmtree(home / "work")
    seen = scrape_home(home, now=NOW)
    assert (seen.source("rules").state, seen.issues("rules")) == ("unsupported", set())
    assert "cannot be seen" in seen.source("rules").reason


def test_a_sandbox_is_unsupported(stage):
    change_prompt(stage, "User home directory", "Terminal backend")
    assert scrape_stage(stage).source("rules").reason == "the agent works in a sandbox"


def test_removed_rules_are_outdated_unless_the_directory_may_be_another_containers(stage):
    (stage.folder / "empty").mkdir()
    change_prompt(stage, str(stage.home / "work"), str(stage.folder / "empty"))
    assert scrape_stage(stage).issues() == OUTDATED
    seen = scrape_home(stage.home, now=NOW, processes=ProcessTable())
    assert (seen.source("rules").state, seen.issues("rules")) == ("unsupported", set())


def test_no_rules_at_all_is_fine(without_rules):
    seen = scrape_stage(without_rules)
    assert (seen.health, states(seen)) == ("healthy", {"telegram": "none"})


@pytest.mark.parametrize("file", ["AGENTS.md", "HERMES.md"])
def test_rules_that_wait_in_the_hermes_home_are_not_loaded(without_rules, file):
    without_rules.write(file, "Be brief.")
    seen = scrape_stage(without_rules)
    assert seen.issues() == NOT_LOADED
    assert f"{file} is in the Hermes home, set terminal.cwd" in seen.screen


def test_rules_in_the_gateways_directory_count_unless_it_is_hermes_source(without_rules):
    folder = without_rules.write(without_rules.folder / "started-here/AGENTS.md", "Be brief.").parent
    without_rules.processes.by_pid[PID].directory = folder
    assert scrape_stage(without_rules).issues() == NOT_LOADED
    (folder / "hermes_cli").mkdir()
    assert scrape_stage(without_rules).issues() == set()


def test_a_spare_file_in_the_home_is_fine_while_other_rules_are_loaded(stage):
    stage.write("AGENTS.md", "Be brief.")
    assert scrape_stage(stage).issues() == set()


def test_a_platform_set_to_skip_rules_is_fine(tmp_path):
    home = copy_home("stores-0.22.2", tmp_path)
    (home / "config.yaml").write_text("gateway: {platforms: {signal: {skip_context_files: true}}}")
    assert states(scrape_home(home, now=NOW))["signal"] == "none"


def test_an_old_session_is_judged_only_while_it_is_used(tmp_path):
    stage = set_stage(tmp_path, NOW, "rules_outdated")
    with stage.database("state.db") as database:
        database.execute("UPDATE sessions SET started_at = ? WHERE source = 'telegram'", (NOW - 60 * DAY,))
    assert scrape_stage(stage).issues("rules") == OUTDATED
    stage.clock.advance(7 * DAY)
    assert scrape_stage(stage).issues("rules") == set()


def test_sessions_with_no_prompt_and_other_sources_are_passed_over(stage):
    bare = f"User home directory: /x\nCurrent working directory: {stage.home / 'work'}"
    for number in range(12):
        add_row(stage, "sessions", id=f"fresh{number}", source="telegram", started_at=NOW - 5)
    add_row(stage, "sessions", id="job", source="cron", started_at=NOW - 5, system_prompt=bare)
    add_row(stage, "sessions", id="gone", source="discord", started_at=NOW - 5, system_prompt=bare)
    assert states(scrape_stage(stage)) == {"telegram": "loaded"}


@pytest.mark.parametrize(("days_ago", "issues"), [(3, set()), (1, OUTDATED)])
def test_before_unknown_text_only_a_file_older_than_the_session_counts_as_loaded(stage, days_ago, issues):
    change_prompt(stage, "Conversation started:", "Something else:")
    os.utime(stage.home / "work/AGENTS.md", (NOW, NOW - days_ago * DAY))
    assert scrape_stage(stage).issues() == issues


def test_before_unknown_text_a_save_counts_only_if_it_changes_the_file(stage):
    change_prompt(stage, "Conversation started:", "Something else:")
    os.utime(file := stage.home / "work/AGENTS.md", (NOW, NOW - 3 * DAY))
    with closing(stage.runner()) as runner:
        for text, issues in ((None, set()), (file.read_text(), set()), (file.read_text()[:-10], OUTDATED)):
            if text:
                file.write_text(text)
                os.utime(file, (NOW, NOW - DAY))
            assert Seen(runner.scrape(), NOW).issues() == issues


def test_a_file_over_the_size_limit_is_unknown_and_a_fifo_is_no_file(stage):
    os.mkfifo(stage.home / "work/.hermes.md")
    assert states(scrape_stage(stage)) == {"telegram": "loaded"}
    stage.write("work/AGENTS.md", "x" * 5_000_000)
    assert scrape_stage(stage).source("rules").state == "unknown"


def test_a_subagents_prompt_is_not_the_platforms(tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    with closing(sqlite3.connect(home / "state.db")) as database, database:
        database.execute(
            "UPDATE sessions SET source = 'telegram', model_config = ? WHERE source = 'signal'",
            ('{"_delegate_from": "parent"}',),
        )
    assert states(scrape_home(home, now=NOW))["telegram"] == "loaded"
