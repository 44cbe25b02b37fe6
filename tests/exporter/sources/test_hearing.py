"""When a platform counts as unusually quiet."""

from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY, HOUR
from exporter.sdk.stage import add_row
from tests.support.scraping import Seen, scrape_stage

NOW = 1798200000


def connected(tmp_path, platform, hours):
    stage = set_stage(tmp_path, NOW)
    with stage.edit("gateway_state.json") as state:
        state["platforms"][platform] = state["platforms"]["telegram"] | {"updated_at": stage.iso(hours * HOUR)}
    with stage.database("state.db") as database:
        database.execute(
            "DELETE FROM messages WHERE session_id IN (SELECT id FROM sessions WHERE source = ?)", [platform]
        )
    return stage


def asked(seen):
    return {(each.kind, each.subject, each.severity) for each in seen.installation.issues if "quiet" in each.kind}


@pytest.mark.parametrize(
    ("hours_ago", "is_quiet"),
    [
        pytest.param(range(48, 160, 9), True, id="two days where it is 9 hours"),
        pytest.param(range(17, 160, 9), False, id="under twice the usual"),
        pytest.param(range(5, 160), False, id="a short break in a busy week"),
        pytest.param(range(7, 160), True, id="a long one"),
        pytest.param((14, 14.2, 14.5), False, id="the night after a first evening"),
        pytest.param((25, 25.2), True, id="a whole day after it"),
        pytest.param((160, 328, 496), False, id="one who writes once a week"),
    ],
)
def test_a_silence_counts_against_the_platforms_own_week(tmp_path, hours_ago, is_quiet):
    stage = connected(tmp_path, "discord", 60)
    add_row(stage, "sessions", id="chat", source="discord", started_at=NOW - 90 * DAY)
    for hours in hours_ago:
        add_row(stage, "messages", session_id="chat", role="user", timestamp=NOW - hours * HOUR)
    seen = scrape_stage(stage)
    assert asked(seen) == ({("platform_quiet", "discord", "info")} if is_quiet else set())
    assert seen.installation.health == "healthy"


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("matrix", {("platform_quiet", "matrix", "info")}),
        ("telegram", {("telegram_quiet", "", "info")}),
        ("api_server", set()),
        ("webhook", set()),
    ],
)
def test_a_chat_platform_that_never_heard_is_asked_about_after_a_day_whatever_the_restarts(
    tmp_path, platform, expected
):
    stage = connected(tmp_path, platform, 24 - 1 / 360)
    with closing(stage.runner()) as runner:
        assert asked(Seen(runner.scrape(), NOW)) == set()
        with stage.edit("gateway_state.json") as state:
            state["platforms"][platform]["updated_at"] = stage.iso(0)
        stage.clock.advance(20)
        assert asked(Seen(runner.scrape(), NOW + 20)) == expected
