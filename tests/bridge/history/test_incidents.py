"""Which issues become incidents, with which times, and what an alert is told of them."""

import pytest

from bridge.history import keeper
from bridge.history.records import HistoryEvent
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.screen.document import text_of
from exporter.sources import gateway, version
from exporter.sources.config.changes import MODEL, SECTION_CHANGED
from tests.support.alerting import Bench
from tests.support.history import START, Past


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path, period="15s") as past:
        past.watch(MINUTE)
        yield past


def times(past):
    return [
        (each.issue.kind, each.began_at - START, each.ended_at and each.ended_at - START) for each in past.incidents()
    ]


def lines(past):
    return [text_of(line) for each in past.writer.precedents.values() for line in each]


def fail_for(past, seconds):
    past.raise_issue("cron_failed", subject="sync")
    past.watch(seconds)
    past.clear_issue("cron_failed", "sync")


def set_version(past, number):
    past.drop(version.INFO)
    past.set(version.INFO, 1, version=number)


def test_an_issue_is_an_incident_once_it_has_stood_and_a_note_never(past):
    past.raise_issue("disk_low", "info")
    fail_for(past, 30)
    past.watch(MINUTE)
    assert times(past) == []
    fail_for(past, 45)
    assert times(past) == [("cron_failed", 150, None)]
    past.look()
    assert times(past) == [("cron_failed", 150, 195)]


def test_it_keeps_its_worst_severity_and_one_that_returns_at_once_is_the_same(past):
    for severity, reason in (("warning", "slow"), ("critical", "dead"), ("warning", "slow")):
        past.raise_issue("platform_down", severity, "telegram", reason=reason)
        past.watch(MINUTE)
        past.clear_issue("platform_down", "telegram")
        past.watch(15)
    [incident] = past.incidents()
    assert (incident.issue.severity, incident.issue.reason) == ("critical", "dead")
    assert times(past) == [("platform_down", 60, 270)]


def test_two_incidents_never_overlap_though_the_exporter_gives_both_one_start(past):
    for _ in range(2):
        past.raise_issue("cron_overdue", subject="sync", since=START)
        past.watch(MINUTE)
        past.clear_issue("cron_overdue", "sync")
        past.watch(MINUTE)
    assert times(past) == [("cron_overdue", 120, 240), ("cron_overdue", 0, 120)]


@pytest.mark.parametrize("watched_for", [0, 2 * MINUTE])
def test_an_outage_runs_from_the_last_sign_of_life_to_the_start_across_a_restart_of_the_bridge(past, watched_for):
    past.kill_gateway()
    past.watch(watched_for)
    past.away(HOUR - watched_for)
    past.start_gateway(START + 20 * MINUTE)
    past.look()
    assert times(past) == [("gateway_down", 60, 20 * MINUTE)]


@pytest.mark.parametrize("darkness", ["source", "exporter"])
def test_darkness_ends_no_incident(past, darkness):
    fail_for(past, MINUTE)
    if darkness == "source":
        past.set_source("cron", "unknown")
    else:
        past.failure = "no connection"
    past.watch(10 * MINUTE)
    assert ("cron_failed", 60, None) in times(past)
    past.set_source("cron", "ok")
    past.failure = None
    past.look()
    assert ("cron_failed", 60, 720) in times(past)


def test_a_consequence_is_stored_but_counts_only_once_it_outlasts_its_cause(past):
    past.kill_gateway()
    past.raise_issue("cron_overdue", subject="sync")
    past.watch(2 * MINUTE)
    past.start_gateway()
    past.watch(30)
    assert len(past.incidents()) == 2 and "1 incident" in past.text()
    past.watch(MINUTE)
    assert "2 incidents" in past.text()


def test_changes_are_events_once_and_what_is_seen_first_or_not_at_all_is_none(past):
    set_version(past, "0.22.2")
    past.set(MODEL, 1, model="small")
    past.watch(MINUTE)
    past.drop(version.INFO, MODEL)
    past.set(gateway.START_TIME, START - DAY + 40)  # the clock was set
    past.watch(MINUTE)
    assert past.events() == []
    set_version(past, "0.23.0")
    past.set(MODEL, 1, model="big")
    for section in ("cron", "model"):
        past.set(SECTION_CHANGED, past.now - 3, section=section)
    past.start_gateway(past.now - 2)
    muted = HistoryEvent(past.now - 1, "mute", "all is muted")
    past.look([muted])
    past.away(HOUR)
    past.look([muted])
    assert [(event.kind, event.text) for event in past.events()] == [
        ("config", "The config was changed (cron, model)"),
        ("gateway_start", "The gateway started"),
        ("mute", "all is muted"),
        ("model", "The model was changed to big"),
        ("version", "Hermes was updated to 0.23.0"),
        ("unseen", "Watching again after 1h unseen"),
    ]


def test_an_alert_learns_of_earlier_times_within_a_week(past):
    fail_for(past, HOUR)
    past.watch(MINUTE)
    past.away(8 * DAY)
    told = []
    for minutes in (3, 5, 1):
        fail_for(past, minutes * MINUTE)
        told += lines(past)
        past.watch(MINUTE)
    assert told == ["2nd time in 7 days, last time over in 3m", "3rd time in 7 days, usually over in 4m"]


@pytest.mark.parametrize(
    ("unseen", "later", "told"),
    [(0, 2 * MINUTE, ["Began 2m after Hermes was updated to 0.23.0"]), (0, HOUR, []), (HOUR, 2 * MINUTE, [])],
)
def test_an_alert_names_a_change_that_is_known_to_have_come_just_before(past, unseen, later, told):
    set_version(past, "0.22.2")
    past.look()
    past.clock.advance(unseen)
    set_version(past, "0.23.0")
    past.watch(later)
    fail_for(past, MINUTE)
    assert lines(past) == told


def test_an_outage_lasts_while_the_new_gateway_is_seen_to_be_still_starting(past):
    past.kill_gateway()
    past.watch(2 * MINUTE)
    past.clock.advance(15)
    past.start_gateway(past.now - MINUTE)
    past.look()
    assert times(past) == [("gateway_down", 60, 180)]


def test_a_stop_that_was_meant_is_not_an_earlier_time(past):
    for reason in ("stopped", "stopped", "killed"):
        past.clear_issue("gateway_down")
        past.watch(MINUTE)
        past.raise_issue("gateway_down", "critical", reason=reason)
        past.watch(MINUTE)
    assert len(past.incidents()) == 3 and lines(past) == []


def test_an_alert_names_every_section_of_a_large_change(past):
    sections = ("agent", "approvals", "memory", "model", "platform_toolsets", "security", "terminal")
    for section in sections:
        past.set(SECTION_CHANGED, past.now, section=section)
    past.watch(2 * MINUTE)
    fail_for(past, MINUTE)
    assert lines(past) == [f"Began 2m after the config was changed ({', '.join(sections)})"]


def test_a_restart_that_misses_no_look_is_no_event(past):
    past.away(10)
    past.look()
    assert past.events() == []


def test_an_alert_and_its_recovery_give_the_times_that_the_history_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "_TO_LEARN_OF_AN_ISSUE", 60)
    bench, past = Bench(folder=tmp_path, bridge={"period": "5s"}, after="10s"), Past(tmp_path)
    past.clock = bench.clock

    def told(looks):
        return [alert.text for alert in bench.ticks(looks, *past.snapshot().installations, every=5)]

    told(2)
    past.kill_gateway()  # its last heartbeat is 25 seconds old
    [alert] = told(6)
    past.start_gateway(past.now + 2)
    [recovery] = told(4)
    bench.monitor.history.close()
    [incident] = past.incidents()
    assert incident.ended_at - incident.began_at == 32
    assert "(15s)" in alert and recovery.endswith(" · after 32s")


def test_an_older_version_is_a_downgrade(past):
    for number in ("0.22.2", "0.9.0", "0.10.0"):
        set_version(past, number)
        past.watch(MINUTE)
    said = [event.text for event in past.events() if event.kind == "version"]
    assert said[-2:] == ["Hermes was downgraded to 0.9.0", "Hermes was updated to 0.10.0"]


def test_an_alert_names_no_change_that_cannot_cause_it(past):
    past.set(SECTION_CHANGED, past.now, section="display")
    past.watch(2 * MINUTE)
    fail_for(past, MINUTE)
    assert lines(past) == []
