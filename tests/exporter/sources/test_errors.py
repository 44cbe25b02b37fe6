import shutil

import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import PID, START_TICKS
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage

MINUTE, HOUR, DAY = 60, 3600, 86400
REPEATING = {("errors_repeating", "tools.novel")}
TEN = range(600, 0, -60)


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def fail(stage, ages, logger="tools.novel", exception="KeyError", level="ERROR", text="It broke"):
    text += f'\nTraceback (most recent call last):\n  File "x.py", line 1, in f\n{exception}: 1' if exception else ""
    with (stage.home / "logs/errors.log").open("a") as log:
        log.writelines(f"{stage.iso(age)[:19].replace('T', ' ')},000 {level} {logger}: {text}\n" for age in ages)


def issues(stage):
    return scrape_stage(stage).issues("errors")


@pytest.mark.parametrize(
    ("ages", "fires"),
    [
        (TEN, True),
        (TEN[1:], False),
        (range(900, -1, -100), True),
        (range(909, -1, -101), False),
        ([120, *[0] * 9], True),
        (range(119, 0, -1), False),
        ([age + 28 * MINUTE for age in TEN], True),
        ([age + 29 * MINUTE for age in TEN], False),
        ([*(age + HOUR for age in TEN), 40 * MINUTE, 20 * MINUTE], True),
        ([*(age + HOUR for age in TEN), 20 * MINUTE], False),
    ],
)
def test_it_takes_ten_in_a_quarter_hour_over_two_minutes_and_ends_after_thirty_quiet_ones(stage, ages, fires):
    fail(stage, ages)
    assert issues(stage) == (REPEATING if fires else set())


@pytest.mark.parametrize(
    ("ages", "fires"),
    [
        pytest.param(range(6 * HOUR, 0, -2 * MINUTE), True, id="every two minutes for six hours"),
        pytest.param(range(HOUR, -1, -5 * MINUTE), True, id="every five for an hour"),
        pytest.param(range(55 * MINUTE, -1, -5 * MINUTE), False, id="not yet an hour"),
        pytest.param(range(6 * HOUR, 0, -60 * 15), False, id="one poll in sixty"),
        pytest.param([*range(5400, 3000, -120), *range(2400, 0, -120)], False, id="a long gap"),
    ],
)
def test_or_it_persists_for_an_hour(stage, ages, fires):
    fail(stage, ages)
    assert issues(stage) == (REPEATING if fires else set())


def test_only_errors_of_one_logger_and_class_add_up(stage):
    fail(stage, TEN, level="WARNING")
    for logger, exception in [("tools.novel", "KeyError"), ("tools.novel", "ValueError"), ("tools.other", "KeyError")]:
        fail(stage, TEN[:6], logger, exception)
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.value("hermes_errors_recent")) == (set(), 18)
    fail(stage, TEN[6:], level="CRITICAL")
    assert "An error keeps repeating: tools.novel (KeyError, 10 in 15m)" in scrape_stage(stage).screen


def test_the_errors_of_two_gateways_do_not_add_up(stage):
    stage.processes.add(PID, START_TICKS, NOW - 330)
    fail(stage, TEN)
    assert issues(stage) == set()


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_real_starts_raise_nothing(tmp_path, version):
    seen = scrape_home(copy_home(f"gateway-{version}", tmp_path), now=1798175700, log_timezone="Europe/Berlin")
    assert seen.issues("errors") == seen.issues("tools") == set() and seen.value("hermes_errors_recent") > 0


def test_errors_that_an_issue_explains_raise_nothing_even_after_it_ends(stage):
    stage.disk_free, plenty = 0, stage.disk_free
    fail(stage, TEN, exception="OSError", text="Cannot save: [Errno 28] No space left on device")
    assert scrape_stage(stage).issues() == {("disk_low", "")}
    stage.disk_free = plenty
    assert scrape_stage(stage).issues() == set()


def test_an_issue_explains_only_its_own_errors(tmp_path):
    stage = set_stage(tmp_path, NOW, "provider_failing")
    for age in TEN:
        fail(stage, [age], "agent.conversation_loop", "", text="API call failed after 3 retries.")
        fail(stage, [age])
    assert issues(stage) == REPEATING


@pytest.mark.parametrize(
    ("past", "is_steady"),
    [
        (range(7 * DAY, 600, -80), True),
        ([age for age in range(8 * DAY, 600, -60) if age % DAY < 10 * HOUR], True),
        (range(6 * DAY, 600, -60), False),
        (range(8 * DAY, 600, -10 * MINUTE), False),
        ([*range(8 * DAY, 6 * DAY, -60), *range(DAY, 600, -60)], False),
    ],
    ids=["a week", "a laptop's week", "six days", "a week of far fewer", "a relapse"],
)
def test_an_error_that_has_come_at_this_rate_for_a_week_is_a_detail(stage, past, is_steady):
    fail(stage, [*past, *TEN])
    seen = scrape_stage(stage)
    assert seen.issues() == (set() if is_steady else REPEATING)
    assert ("tools.novel (KeyError) has failed steadily for a week" in seen.screen) is is_steady


def test_the_week_outlasts_the_log_and_our_restart(stage, tmp_path):
    fail(stage, range(7 * DAY, 600, -80))
    watch = Watch(stage.home, now=NOW, processes=stage.processes, log_timezone="UTC", state_dir=str(tmp_path / "ours"))
    watch.scrape()
    (stage.home / "logs/errors.log").write_text("")
    fail(stage, TEN)
    watch = watch.restarted()
    assert watch.scrape().value("hermes_errors_steady") == 1
    watch.close()


@pytest.mark.parametrize(
    ("version", "is_newer"), [("0.22.2.post1", False), ("0.19.0", False), ("0.22.2", True), ("0.20.0", True)]
)
def test_the_details_say_when_hermes_is_newer_than_any_tested_one(stage, version, is_newer):
    shutil.rmtree(stage.home / "plugins")  # our plugin would tell its own version
    with stage.edit("gateway_state.json") as state:
        state["code_version"] = version
    seen = scrape_stage(stage)
    assert ("Tested on Hermes 0.19.0 and a fork" in seen.screen, seen.issues()) == (is_newer, set())
