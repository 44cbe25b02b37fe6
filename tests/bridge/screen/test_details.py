"""The details: their headings, what is ignored, and what is wrong with the settings."""

from dataclasses import replace

from bridge.demo.scenes import set_stage
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.model.verdicts import SETTINGS_PROBLEM
from exporter.screen.snapshot import Facts, Row, Snapshot
from exporter.sdk.source import Section
from tests.support.alerting import NOON, Bench, home, issue
from tests.support.scraping import scrape_stage


def screen_of(*installations):
    return as_text(compose(Snapshot(installations, NOON), settings_from({})))


def test_the_details_have_headings_and_a_second_profile_adds_only_what_differs(tmp_path):
    one = scrape_stage(set_stage(tmp_path, NOON)).installation
    work = replace(
        one.profiles[0], name="work", issues=home(issue("cron_failed", "j1", "info"), profile="work").profiles[0].issues
    )
    alone, both = (screen_of(each).splitlines() for each in (one, replace(one, profiles=(*one.profiles, work))))
    headings = [section.value for section in Section]
    assert [row for row in alone if row in headings] == headings
    assert [row.strip() for row in both[both.index(headings[0]) :] if "[" in row] == ["[work] ℹ️ Cron run failed: j1"]


def test_a_job_that_is_set_to_ignore_gets_no_recovery_and_no_tick_and_the_details_name_it(tmp_path):
    bench, stage = Bench(), set_stage(tmp_path, NOON, "cron_failed")
    assert len(bench.ticks(2, scrape_stage(stage).installation)) == 1
    stage.settings["severity"] = {"cron_failed:Stock-Sync": "ignore"}
    ignored = scrape_stage(stage).installation
    assert bench.ticks(5, ignored) == [] and bench.ledger.entries == ()
    screen = screen_of(ignored)
    assert screen.startswith("🟢") and "✓ Cron" not in screen and "Ignored: Cron run failed: stock-sync" in screen, (
        screen
    )


def test_a_bad_settings_file_of_the_exporter_shows_above_the_details():
    rows = [
        Row({"problem": "invalid", "key": "exporter.disk.low_gb"}, 1),
        Row({"problem": "unmatched", "key": "x:y"}, 1),
    ]
    troubled = replace(home(), facts=Facts({SETTINGS_PROBLEM.name: rows}))
    screen = screen_of(troubled)
    assert screen.splitlines()[1].endswith("the old settings still apply (exporter.disk.low_gb)")
    assert "matches nothing: x:y" in screen
    assert screen_of(troubled, home(name="attic")).splitlines()[1].endswith("still apply (local)")
