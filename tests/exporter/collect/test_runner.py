import os
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.demo.scenes import set_stage
from bridge.settings import Settings
from exporter.base.clock import SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.runner import Runner
from exporter.hermes.home import find_home
from exporter.hermes.process_table import ProcessTable
from exporter.sdk.source import Source, Unchecked, unknown_part
from exporter.sdk.stage import PID
from exporter.sources import all_sources, disk
from exporter.sources.cron.demo import STOCK_SYNC, change_job
from exporter.sources.cron.issues import CRON_FAILED
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Seen, scrape_stage
from tests.support.waiting import wait_for


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def watching(stage):
    runner = stage.runner()
    return lambda: Seen(runner.scrape(), stage.clock.now())


def runner_of(stage, *sources, deadline=None):
    state = StateFolder(None, "exporter", Role.DAEMON)
    extras = {"processes": ProcessTable(), "clock": SetClock(NOW), "environment": {}, "deadline": deadline}
    return Runner(find_home(stage.home, {}), Settings(), state, sources=sources, **extras)


def dark_sources(seen):
    return {name for name, source in seen.installation.profiles[0].sources.items() if source.is_unread}


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def make_loop(path):
    path.unlink()
    path.symlink_to(path)


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "corrupt": lambda path: path.write_bytes(b"\xff\x00PRIVATE-TEXT" * 99),
    "half-written": lambda path: path.write_bytes(path.read_bytes()[: 3 if "ticker" in path.name else 30]),
    "fifo": make_fifo,
    "unreadable": make_loop,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("file", "sources"),
    [
        ("gateway_state.json", {"gateway", "agent", "tools"}),
        ("gateway.pid", {"gateway", "agent", "tools"}),
        ("state/gateway.heartbeat", {"gateway", "agent", "tools"}),
        ("cron/jobs.json", {"cron"}),
        ("cron/ticker_heartbeat", {"cron"}),
        ("cron/executions.db", {"cron_history"}),
        ("pending/memory/a.json", {"memory"}),
    ],
)
def test_a_damaged_file_makes_only_its_own_source_unknown(stage, file, sources, damage):
    stage.write("pending/memory/a.json", {"action": "add", "created_at": NOW, "payload": {}})
    DAMAGE[damage](stage.home / file)
    seen = scrape_stage(stage)
    assert sources - {"agent", "tools"} <= dark_sources(seen) <= sources, seen
    assert all(seen.source(name).reason for name in dark_sources(seen))
    assert seen.issues() == set() and "PRIVATE" not in seen.text
    assert seen.health == ("healthy" if file.endswith(".db") else "unknown")


def test_a_source_that_goes_dark_drops_its_facts_and_keeps_its_issues(tmp_path):
    stage = set_stage(tmp_path, NOW, "cron_failed")
    scrape = watching(stage)
    since = scrape().issue("cron_failed").since
    stage.write("cron/jobs.json", "{")
    stage.clock.advance(60)
    seen = scrape()
    assert (seen.issue("cron_failed").since, seen.issue("cron_failed").last_seen) == (since, NOW)
    assert seen.value("hermes_cron_jobs") is None and "last seen 1m ago" in seen.screen


def test_keeping_a_subject_keeps_those_under_it_and_not_its_namesakes():
    assert [Unchecked("farm").covers(each) for each in ("farm", "farm/t_1", "farm-2/t_1")] == [True, True, False]


def test_an_issue_is_kept_although_its_subject_is_masked(stage):
    job_id = "5f0c1d2e3a4b6c7d" * 2  # it looks like a secret
    readings = iter([[CRON_FAILED(job_id)], unknown_part("no answer", job_id)])
    runner = runner_of(stage, Source("cron", lambda _: next(readings)))
    first, second = (Seen(runner.scrape(), NOW).issues() for _ in range(2))
    assert first and second == first


def test_kept_issues_outlast_a_restart(tmp_path):
    stage = set_stage(tmp_path, NOW, "cron_failed")
    stage.settings["disabled"] = [source.name for source in all_sources() if source.name != "cron"]
    for _ in range(2):
        stage.state = StateFolder(tmp_path / "state", "exporter", Role.ONE_SHOT)
        assert scrape_stage(stage).issues() == {("cron_failed", STOCK_SYNC)}
        stage.write("cron/jobs.json", "{")


def test_a_lost_table_is_unknown_once_it_was_there(stage):
    scrape = watching(stage)
    scrape()
    with stage.database("cron/executions.db") as database:
        database.execute("ALTER TABLE executions RENAME TO runs")
    assert scrape().source("cron_history").state == "unknown"
    stage.state = StateFolder(None, "exporter", Role.ONE_SHOT)
    stage.state.held = False
    assert scrape_stage(stage).source("cron_history").state == "unsupported"


def test_a_home_that_vanishes_is_unknown_until_it_returns(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.write("profiles/studio/SOUL.md", "")
    scrape = watching(stage)
    scrape()
    shutil.move(stage.home, tmp_path / "away")
    for reason in ("folder is missing", "folder is empty"):
        seen = scrape()
        assert seen.health == "unknown" and f"({reason})" in seen.screen and "the home" in seen.screen, seen.screen
        assert "✓" not in seen.screen and seen.value("hermes_cron_jobs") is None
        stage.home.mkdir(exist_ok=True)
    (tmp_path / "away").replace(stage.home)
    assert scrape().health == "healthy"


def test_a_crash_costs_only_its_source_and_shows_its_class_alone(stage):
    def crash(_):
        raise ValueError("PRIVATE-TEXT")

    stage.extra_sources += [Source("first", crash), Source("second", crash)]
    seen = scrape_stage(stage)
    assert seen.issues() == {("source_crashed", "")} and seen.issue("source_crashed").reason == "ValueError"
    assert dark_sources(seen) == {"first", "second"} and "PRIVATE" not in seen.text


def test_a_read_that_hangs_costs_only_itself_and_one_thread(stage):
    release, calls = threading.Event(), []

    def hang(_):
        calls.append(1)
        release.wait()
        return ()

    runner = runner_of(stage, Source("stuck", hang), disk.SOURCE, deadline=1)
    for _ in range(3):
        seen = Seen(runner.scrape(), NOW)
        assert (seen.source("stuck").reason, seen.source("disk").state) == ("timed out", "ok")
    assert len(calls) == 1
    release.set()
    wait_for(lambda: Seen(runner.scrape(), NOW).source("stuck").state == "ok", "the source to return")


def test_scrapers_who_wait_together_share_a_collection_that_began_after_they_came(stage):
    release, reads, arrived = threading.Event(), [], threading.Semaphore(0)

    def slow(_):
        reads.append(1)
        release.wait()
        yield disk.FREE(len(reads))

    runner = runner_of(stage, Source("slow", slow), deadline=60)

    def scrape():
        arrived.release()
        return Seen(runner.scrape(), NOW).value("hermes_disk_free_bytes")

    with ThreadPoolExecutor(10) as pool:
        first = pool.submit(scrape)
        wait_for(lambda: reads, "the first collection")
        later = [pool.submit(scrape) for _ in range(9)]
        assert all(arrived.acquire(timeout=60) for _ in range(10))
        release.set()
    assert first.result() == 1 and min(each.result() for each in later) == 2 and len(reads) <= 3


def test_only_the_fifty_oldest_of_a_kind_are_listed_but_all_are_counted(stage):
    jobs = [{"id": f"j{age}", "last_status": "error", "last_run_at": stage.iso(age)} for age in range(1, 301)]
    stage.write("cron/jobs.json", jobs)
    seen = scrape_stage(stage)
    assert seen.issues("cron") == {("cron_failed", f"j{age}") for age in range(251, 301)}
    assert seen.value("hermes_open_issues", kind="cron_failed") == 300


@pytest.mark.parametrize(
    ("severity", "health", "listed"),
    [
        ({"cron_failed": "critical"}, "critical", True),
        ({"cron_failed": "critical", f"cron_failed:{STOCK_SYNC}": "info"}, "healthy", True),
        ({"Cron-Failed: STOCK-sync": "critical"}, "critical", True),
        ({"cron_failed:stock-sync": "critical", f"cron_failed:{STOCK_SYNC.upper()}": "info"}, "healthy", True),
        ({"cron_failed:another": "ignore"}, "warning", True),
        ({"cron_failed": "ignore"}, "healthy", False),
    ],
)
def test_the_operator_has_the_last_word_on_severity(tmp_path, severity, health, listed):
    stage = set_stage(tmp_path, NOW, "cron_failed")
    stage.settings["severity"] = severity
    seen = scrape_stage(stage)
    assert (seen.health, bool(seen.issues()), not seen.rows("hermes_issue_ignored")) == (health, listed, listed)
    assert ("Needs attention" in seen.screen) == (health != "healthy")


def test_a_severity_that_matches_nothing_known_is_named_with_the_nearest(stage):
    keys = ("cron_failed:stok sync", "cron_overdue:stock-sync", "budget_near:daily", "platform_down:Telegram")
    stage.settings["severity"] = dict.fromkeys(keys, "info")
    rows = re.findall(r'key="(.*)",problem="unmatched"', scrape_stage(stage).text)
    assert [row.lower() for row in rows] == ["cron_failed:stok sync (nearest: stock-sync)"]


def test_a_source_that_is_read_last_knows_the_issues_of_the_same_scrape(tmp_path):
    stage, kinds = set_stage(tmp_path, NOW, "cron_failed"), []
    stage.extra_sources.append(Source("agent", lambda context: kinds.extend(context.open_kinds) or (), last=True))
    scrape_stage(stage)
    assert kinds == ["cron_failed"]


def test_a_required_source_that_is_absent_makes_the_status_unknown(stage):
    (stage.home / "cron/executions.db").unlink()
    assert scrape_stage(stage).health == "healthy"
    stage.settings["required"] = ["cron_history"]
    assert scrape_stage(stage).health == "unknown"


def test_after_a_suspend_no_new_issue_rests_on_an_age_for_five_minutes(stage):
    scrape = watching(stage)
    scrape()
    stage.clock.jump(8 * 3600)
    change_job(stage, last_status="error")
    assert scrape().issues() == {("cron_failed", STOCK_SYNC)}
    stage.clock.advance(301)
    assert {("gateway_frozen", ""), ("cron_ticker_silent", "")} <= scrape().issues()


def test_after_a_suspend_a_gateway_known_only_by_its_heartbeat_is_unknown_not_down(stage):
    stage.processes = ProcessTable()
    scrape = watching(stage)
    assert scrape().value("hermes_gateway_up") == 1
    stage.clock.jump(8 * 3600)
    assert (scrape().health, scrape().issues()) == ("unknown", set())


def test_a_clock_set_back_hides_no_death(stage):
    scrape = watching(stage)
    scrape()
    stage.clock.jump(-8 * 3600)
    assert scrape().issues() == set()
    del stage.processes.by_pid[PID]
    assert scrape().issues() == {("gateway_down", "")}
