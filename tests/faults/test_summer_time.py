"""The two nights a year when the local clock jumps and real time does not."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bridge.alerts.notifications import is_quiet
from bridge.demo.scenes import set_stage
from bridge.settings import settings_from
from exporter.screen import humanize
from exporter.sources.cron.demo import change_job
from exporter.sources.usage.periods import Calendar
from tests.support.scraping import scrape_stage

BERLIN = ZoneInfo("Europe/Berlin")
HOUR = 3600
SPRING = datetime(2027, 3, 28, 1, tzinfo=UTC).timestamp()
AUTUMN = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [(SPRING, "Mar 28 01:59 CET", "Mar 28 03:00 CEST"), (AUTUMN, "Oct 25 02:59 CEST", "Oct 25 02:00 CET")],
)
def test_the_screens_time_names_its_zone_on_both_sides(change, before, after):
    assert [humanize.moment(change + offset, BERLIN, with_zone=True) for offset in (-60, 0)] == [before, after]


@pytest.mark.parametrize(("change", "hours"), [(SPRING, 23), (AUTUMN, 25)])
def test_a_budgets_day_runs_from_midnight_to_midnight(change, hours):
    assert Calendar(change + 24 * HOUR, BERLIN).today_start - Calendar(change, BERLIN).today_start == hours * HOUR


@pytest.mark.parametrize(("change", "hours"), [(SPRING, 8), (AUTUMN, 10)])
def test_quiet_hours_follow_the_wall_clock(change, hours):
    settings = settings_from({"timezone": "Europe/Berlin", "bridge": {"alerts": {"quiet_hours": "22:00-07:00"}}})
    assert sum(is_quiet(settings, change + hour * HOUR) for hour in range(-12, 12)) == hours


@pytest.mark.parametrize("change", [SPRING, AUTUMN])
def test_a_job_that_was_planned_under_the_other_offset_is_not_overdue(tmp_path, change):
    stage = set_stage(tmp_path, change + 120)
    stage.settings["log_timezone"] = "Europe/Berlin"
    change_job(stage, next_run_at=datetime.fromtimestamp(change - 60, BERLIN).isoformat())
    seen = scrape_stage(stage)
    assert (seen.health, seen.issues()) == ("healthy", set()), seen
