"""Planned work: mutes, maintenance windows and acknowledgements."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bridge.alerts.mutes import MuteReader, acknowledge, mute, unmute
from bridge.alerts.targets import Target, parse_target
from bridge.screen.notes import Notes
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.base.clock import HOUR
from exporter.base.errors import SetupError
from tests.bridge.alertmanager.test_inbox import alert, post
from tests.support.alerting import NOON, Bench, home, issue

DOWN = issue("gateway_down", reason="killed")
FAILED = issue("cron_failed", "j1", name="Stock-Sync")


def screen(bench):
    return as_text(replace(bench.chat.compose(Notes()), folds=()))


def test_mute_all_shows_on_a_green_screen_and_only_what_still_stands_at_its_end_is_announced(tmp_path):
    bench = Bench(folder=tmp_path)
    mute(tmp_path, [parse_target("ALL")], 1800, NOON)
    bench.ticks(1)
    assert screen(bench).startswith("🟢") and "🔕 All alerts are muted until Dec 25 12:30" in screen(bench)
    post(bench, alert("Over"), alert("Stays"), alert("Over", "resolved"))
    assert bench.ticks(28, home(DOWN, FAILED)) == [] and not bench.monitor.outboxes[0].is_stuck
    own, relayed = bench.ticks(5, home(FAILED))
    assert "Stock-Sync" in own.text and "Gateway" not in own.text and relayed.text == "🔴 Stays"
    assert "🔕" not in screen(bench)


def test_a_maintenance_window_mutes_all_every_week():
    bench = Bench(maintenance=["Fri 12:00-13:00"])
    assert bench.ticks(59, home(DOWN)) == []
    assert "🔕 Maintenance: no alerts until Dec 25 13:00" in screen(bench)
    assert [each.ring for each in bench.ticks(1, home(DOWN))] == [True]


@pytest.mark.parametrize(
    ("window", "now", "end"),
    [
        ("sun 03:00-04:00", "2026-12-27 03:00", "2026-12-27 04:00"),
        ("sun 03:00-04:00", "2026-12-26 03:30", None),
        ("Sundays 3am – 4am", "2026-12-27 03:59", "2026-12-27 04:00"),
        ("sat 23:30-00:30", "2026-12-27 00:10", "2026-12-27 00:30"),
        ("sat 23:30-00:30", "2026-12-26 00:10", None),
        ("fri - mon 03:00-04:00", "2026-12-28 03:10", "2026-12-28 04:00"),
        ("Tue, Thurs 03:00-04:00", "2026-12-24 03:10", "2026-12-24 04:00"),
        ("03:00-04:00", "2026-12-23 03:10", "2026-12-23 04:00"),
        ("sun 01:00-04:00", "2026-10-25 01:10", "2026-10-25 04:00"),
    ],
)
def test_a_window_is_read_as_people_write_it_and_in_the_owners_zone(window, now, end):
    def instant(text):
        return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()

    settings = settings_from({"timezone": "Europe/Berlin", "bridge": {"alerts": {"maintenance": [window]}}})
    assert [each.until for each in MuteReader(None).at(instant(now), settings).mutes] == ([instant(end)] if end else [])


@pytest.mark.parametrize("window", ["sun", "s 03:00-04:00", "sonntag 03:00-04:00", "sun 03:00", "sun 25:00-26:00"])
def test_a_window_that_is_unclear_is_refused(window):
    with pytest.raises(SetupError, match=r"maintenance.*sun 03:00-04:00"):
        settings_from({"bridge": {"alerts": {"maintenance": [window]}}})


def test_a_picked_issue_is_muted_in_its_own_installation_alone_and_unmuted_by_name(tmp_path):
    bench, fleet = Bench(folder=tmp_path), (home(FAILED, name="attic"), home(FAILED, name="orchard"))
    mute(tmp_path, [Target.of(fleet[0].issues[0])], HOUR, NOON)
    [told] = bench.ticks(5, *fleet)
    assert "orchard" in told.text and "attic" not in told.text
    assert len(unmute(tmp_path, parse_target("cron_failed:stock-sync"), NOON)) == 1
    assert "attic" in bench.ticks(1, *fleet)[0].text


def test_an_acknowledgement_ends_the_reminders_of_that_episode_alone(tmp_path):
    bench = Bench(folder=tmp_path)
    low, full = (home(DOWN, issue("disk_low", severity=each)) for each in ("warning", "critical"))
    bench.ticks(2, low)
    acknowledge(tmp_path, low.issues, bench.clock.now())
    assert bench.ticks(5, low, every=HOUR) == []
    bench.restart()
    worse, reminder = bench.ticks(70, full)
    assert "Now critical" in worse.text and "Still" in reminder.text and "Gateway" not in reminder.text
    assert [each.text[0] for each in bench.ticks(2)] == ["✅"]
    assert len(bench.ticks(70, home(DOWN))) == 2


def test_two_writers_lose_no_mute(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: mute(tmp_path, [Target("cron_failed", f"j{job}")], HOUR, NOON), range(12)))
    mutes = MuteReader(tmp_path).at(NOON, settings_from({}))
    assert len(mutes.mutes) == len(mutes.changes) == 12


def test_the_log_has_one_line_for_each_alert_recovery_mute_and_change_of_status(tmp_path, caplog):
    bench, broken = Bench(folder=tmp_path), home(FAILED)
    broken = replace(broken, profiles=(replace(broken.profiles[0], health=type(broken.health).WARNING),))
    bench.ticks(1)
    with caplog.at_level(logging.INFO, "bridge"):
        bench.ticks(3, broken)
        acknowledge(tmp_path, broken.issues, bench.clock.now())
        mute(tmp_path, [parse_target("disk_low")], 180, bench.clock.now())
        bench.ticks(5)
    assert [message.replace(bench.chat.alerts[1].text, "✅") for message in caplog.messages] == [
        "the status is warning (it was healthy)",
        "sent to chat: 🟡 Cron run failed: Stock-Sync",
        "the status is healthy (it was warning)",
        "disk_low is muted until Dec 25 12:07",
        "cron_failed:Stock-Sync was acknowledged",
        "sent to chat: ✅",
        "the mute of disk_low has ended",
    ]


def test_a_chosen_warning_rings_once_and_stays_a_warning():
    bench = Bench(ring=["cron_failed:stock-sync"])
    assert [each.ring for each in bench.ticks(2, home(replace(FAILED, name="other")))] == [False]
    bench.ticks(2)
    assert [(each.text[0], each.ring) for each in bench.ticks(9, home(FAILED), every=HOUR)] == [("🟡", True)]
    with pytest.raises(SetupError, match=r"alerts\.ring.*did you mean `cron_failed`"):
        Bench(ring=["cron_faild"])
