"""What was read before and is gone resolves nothing."""

import shutil

import pytest

from bridge.demo.scenes import set_stage
from exporter.collect.active_issues import ask_to_forget
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.programs import run_exporter
from tests.support.scraping import Watch, scrape_stage

ORCHARD = "kanban/boards/orchard"


@pytest.fixture
def home(tmp_path):
    return copy_home("stores-0.22.2", tmp_path)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.mark.parametrize(
    ("path", "sources"),
    [
        ("cron", ["cron", "cron_history"]),
        ("kanban.db", ["kanban"]),
        (f"{ORCHARD}/kanban.db", ["kanban"]),
        (ORCHARD, ["kanban"]),
        ("state.db", ["usage", "rules", "replies"]),
    ],
)
def test_a_store_that_is_gone_is_unknown_until_it_is_back_or_forgotten(home, state, tmp_path, path, sources):
    watch = Watch(home, now=NOW, state_dir=state)
    before = watch.scrape()
    (home / path).rename(tmp_path / "away")
    for _ in range(2):
        seen = watch.scrape()
        for source in sources:
            assert seen.source(source).state == "unknown" and seen.source(source).reason.endswith(" is gone")
            assert seen.issues(source) >= before.issues(source)
        watch = watch.restarted()
    (tmp_path / "away").rename(home / path)
    assert [watch.scrape().source(each) for each in sources] == [before.source(each) for each in sources]
    (home / path).rename(tmp_path / "away")
    ask_to_forget(state, sources[0])
    seen = watch.scrape()
    assert [seen.source(each).is_unread for each in sources] == [False, True, True][: len(sources)]
    assert not list(state.glob("forget*"))


def test_the_rules_issues_of_a_directory_that_is_gone_stand(tmp_path):
    stage = set_stage(tmp_path, NOW, "rules_outdated")
    scrape_stage(stage)
    shutil.rmtree(stage.home / "work")
    assert scrape_stage(stage).issues() == {("rules_outdated", "telegram")}


def test_hermes_own_backups_are_missed_too(home):
    watch = Watch(home, now=NOW)
    watch.scrape()
    for folder in ("backups", "state-snapshots"):
        shutil.rmtree(home / folder)
    assert watch.scrape().source("backup").reason == "Hermes' own backup is gone"


@pytest.mark.parametrize("way", ["moved", "marked"])
def test_the_issues_of_an_archived_board_resolve(home, way):
    watch = Watch(home, now=NOW)
    assert any(subject.startswith("orchard") for _, subject in watch.scrape().issues("kanban"))
    if way == "moved":
        (home / ORCHARD).rename(home / f"kanban/boards/_archived/orchard-{NOW}")
    else:
        (home / ORCHARD / "board.json").write_text('{"archived": true}')
    seen = watch.scrape()
    assert seen.source("kanban").state == "ok"
    assert not any(subject.startswith("orchard") for _, subject in seen.issues("kanban"))


def test_a_profile_with_issues_that_is_gone_keeps_them_unless_hermes_deleted_it(home):
    watch = Watch(home, now=NOW)
    issues = watch.scrape().issues(profile="studio")
    shutil.rmtree(home / "profiles/studio")
    seen = watch.scrape()
    assert issues and seen.issues(profile="studio") == issues
    assert seen.source("cron", "studio").reason == "folder is gone"
    (home / "profiles/.deleted").mkdir(exist_ok=True)
    (home / "profiles/.deleted/studio").touch()
    assert 'profile="studio"' not in watch.scrape().text


@pytest.mark.slow
def test_the_owner_can_say_that_it_is_gone_on_purpose(home):
    def run(*arguments):
        return run_exporter(*arguments, "--home", home, env={"HERMES_EXPORTER_OFFLINE": "yes"})

    run("--once")
    shutil.rmtree(home / "profiles/studio")
    assert "folder is gone" in run("--once").stdout
    assert "did you mean `studio`?" in run("forget", "studo").stderr
    assert run("forget", "Studio").returncode == 0
    assert 'profile="studio"' not in run("--once").stdout
