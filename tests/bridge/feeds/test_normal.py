"""What the owner calls normal is ignored for good, wherever the exporter runs."""

import pytest

from bridge.alerts import mutes
from bridge.alerts.targets import parse_target
from bridge.demo.scenes import set_stage
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder
from bridge.settings import settings_from
from exporter.base.clock import Clock
from exporter.sources.cron.results import LAST_OUTCOME
from tests.support.alerting import issue
from tests.support.loopback import Canned, Response
from tests.support.phone import Phone

REPORTS = "cron_reports_failure"


def kinds(snapshot):
    return {each.kind for each in snapshot.issues}


def call_normal(settings):
    issues = [each for each in look_once(settings, Clock()).issues if each.kind == REPORTS]
    assert issues
    mutes.call_normal(bridge_folder(settings), issues, Clock().now())
    return look_once(settings, Clock())


def test_the_embedded_exporter_then_takes_the_runs_for_good_until_that_is_undone(tmp_path):
    stage = set_stage(tmp_path, Clock().now(), REPORTS)
    exporter = {"home": stage.home, "offline": True, "state_dir": tmp_path / "exporter"}
    settings = settings_from({"exporter": exporter, "bridge": {"state_dir": tmp_path / "bridge"}})
    [profile] = call_normal(settings).installations[0].profiles
    assert [each.kind for each in profile.ignored] == [REPORTS]
    assert {row.label("outcome") for row in profile.facts.rows(LAST_OUTCOME)} == {"ok"}
    for target, is_back in (
        (None, False),
        ("all", False),
        (f"{REPORTS}:other", False),
        (f"{REPORTS}:stock-sync", True),
    ):
        mutes.unmute(bridge_folder(settings), target and parse_target(target), Clock().now())
        assert (REPORTS in kinds(look_once(settings, Clock()))) == is_back


@pytest.mark.parametrize(
    ("scenes", "health"), [((), "healthy"), (("cron_stuck",), "warning"), (("gateway_down",), "critical")]
)
def test_the_bridge_ignores_it_for_an_exporter_elsewhere(tmp_path, scenes, health):
    runner = set_stage(tmp_path, Clock().now(), REPORTS, *scenes).runner()
    with Canned(Response(200, runner.scrape(), "text/plain")) as server:
        settings = settings_from({"bridge": {"state_dir": tmp_path / "bridge", "exporters": [server.url]}})
        snapshot = call_normal(settings)
    runner.close()
    assert (REPORTS in kinds(snapshot), snapshot.health) == (False, health)


@pytest.mark.slow
def test_the_button_is_on_the_kinds_that_declare_it_and_names_the_setting(telegram, tmp_path):
    reports = issue(REPORTS, "a1", name="uptime")
    with Phone(telegram, tmp_path) as phone:
        alert = phone.alert_for(reports)
        answer = phone.tap_for_edit(alert, "Normal for this job")
        assert f'"{REPORTS}:a1": ignore' in answer and f"/unmute {REPORTS}:uptime" in answer
        assert "Normal for this job" not in phone.alert_for(reports, issue("cron_failed", "b2")).buttons
        phone.restart()
        assert f"Unmuted: {REPORTS}:uptime" in phone.ask(f"/unmute {REPORTS}:uptime").text
