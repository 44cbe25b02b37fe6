"""Where the time of turns goes, and turns that are slow for this installation."""

from contextlib import closing

import pytest

from exporter.base.clock import DAY
from exporter.sdk.stage import Stage
from tests.support.chat_log import Chat, play, write
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Watch

A = Chat()
END = A.is_answered[1:]
IN_MODEL = [*A.begins, 2, A.call(120), *END]
IN_TOOL = [*A.begins, A.call(), A.tool(), 2, A.tool(120, "web_search"), *A.is_answered]
IN_RETRIES = [*A.begins, A.failed_call, A.retry(120), 2, *A.is_answered]
BEFORE_THE_START = [A.received, 2, A.started, *A.is_answered]
WITH_THE_OWNER = [*A.begins, A.call(), 2, A.tool(120, "clarify"), *A.is_answered]


def past(turn=A.good, days=4):
    return [*turn, 12 * 60] * 2 * days


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path, NOW)
    stage.write("config.yaml", {})
    return stage


@pytest.mark.parametrize(
    ("turn", "where"),
    [
        (IN_MODEL, " (in the model"),
        (IN_TOOL, ": web_search (in that tool"),
        (IN_RETRIES, " (waiting"),
        (BEFORE_THE_START, " (waiting"),
    ],
)
def test_five_slow_turns_say_where_the_time_went_until_a_fast_one(stage, turn, where):
    seen = play(stage, past() + turn * 5, then=1)
    assert (
        seen.issues("turns") == {("turns_slow", "")} and f"Answers are slow{where}, 2m each, usually 3s)" in seen.screen
    )
    assert play(stage, A.good).issues("turns") == set()


@pytest.mark.parametrize(
    "script",
    [
        past() + IN_MODEL * 4,
        past() + IN_MODEL * 3 + A.good + IN_MODEL * 3,
        past(days=2) + IN_MODEL * 5,
        past([*A.begins, 0.5, A.call(30), *END]) + IN_MODEL * 5,
        past() + [*A.begins, 0.8, A.call(48), *END] * 5,
        past() + WITH_THE_OWNER * 5,
        [*past(), *IN_MODEL * 5, 25 * 60],
        [*past(), 15 * 24 * 60, *IN_MODEL * 5],
    ],
    ids=["four", "one fast", "two days", "always slowish", "under a minute", "questions", "yesterday", "old past"],
)
def test_what_is_not_slow_for_this_installation_is_quiet(stage, script):
    assert play(stage, script).issues("turns") == set()


def test_the_parts_add_up_and_tools_side_by_side_count_once(stage):
    seen = play(stage, [*A.begins, 1, A.call(59), 2, A.tool(120), A.tool(120), *A.is_answered, *A.apology])
    parts = {row.label("part"): row.value for row in seen.rows("hermes_turn_seconds_total", platform="telegram")}
    assert parts == {"model": 59.5, "tools": 121, "waiting": 5.5}
    assert seen.value("hermes_timed_turns_total") == 1


def test_the_counts_and_the_usual_time_outlast_the_log_and_a_restart(stage, tmp_path):
    write(stage, past(), then=30)
    watch = Watch(stage.home, now=NOW, log_timezone="UTC", state_dir=str(tmp_path / "state"))
    watch.scrape()
    watch = watch.restarted()
    assert watch.scrape().value("hermes_timed_turns_total") == 8
    stage.write("logs/agent.log", "")
    write(stage, IN_MODEL * 5)
    with closing(watch.restarted()) as watch:
        seen = watch.scrape()
        assert (seen.issues("turns"), seen.value("hermes_timed_turns_total")) == ({("turns_slow", "")}, 13)
        watch.clock.advance(20 * DAY)
        assert watch.scrape().value("hermes_turn_usual_seconds") is None
