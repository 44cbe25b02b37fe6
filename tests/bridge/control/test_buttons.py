"""Acknowledging and muting, by button and by command."""

import pytest

from bridge.alerts.mutes import mute
from bridge.alerts.targets import Target
from exporter.base.clock import HOUR
from tests.support.alerting import home, issue

pytestmark = pytest.mark.slow

DOWN, FAILED = issue("gateway_down"), issue("cron_failed", "a1", name="stock sync")


def mutes(phone):
    now = phone.clock.now()
    return {str(each.target): round((each.until - now) / 60) for each in phone.monitor.dispatcher.mutes().mutes}


def test_ack_ends_the_reminders_but_not_the_recovery_and_works_after_a_restart(phone):
    alert = phone.alert_for(DOWN)
    phone.clock.ahead += HOUR
    reminder = phone.alert_for(DOWN)
    assert "Still" in reminder.text
    phone.restart()
    bold = alert.shown.entities
    assert "Acknowledged by Test" in phone.tap_for_edit(alert, "Ack")
    assert list(alert.buttons) == ["Mute 2h", "Why", "Restart the gateway"] and set(bold) <= set(alert.shown.entities)
    phone.clock.ahead += 5 * HOUR
    phone.look(3)
    assert phone.said == [alert, reminder]
    late = alert.buttons["Mute 2h"]
    recovery = phone.alert_for()
    assert recovery.text.startswith("✅") and not recovery.buttons
    phone.look_until(lambda: not alert.buttons and not reminder.buttons)
    assert "over" in phone.tap(alert, data=late)
    phone.alert_for(DOWN)
    assert "over" in phone.tap(alert, data=late) and not mutes(phone)


def test_the_mute_button_mutes_only_what_that_alert_is_about(phone):
    alert = phone.alert_for(FAILED)
    assert "cron_failed:stock sync is muted until" in phone.tap_for_edit(alert, "Mute 2h")
    assert mutes(phone) == {"cron_failed:stock sync": 120}
    assert "backup" in phone.alert_for(FAILED, issue("cron_failed", "b2", name="backup")).text


def test_a_tap_on_a_message_that_telegram_no_longer_has_is_told_in_a_new_one(phone):
    assert "Acknowledged" in phone.tap_for_reply(phone.alert_for(DOWN), "Ack", inaccessible=True).text


def test_mute_is_read_as_people_type_it(phone):
    for text, made in {
        "/mute all": {"all": 60},
        "/mute ALL for 2 Hours": {"all": 120},
        "/mute Gateway-Down 1h 30m": {"gateway_down": 90},
        "/mute\ncron_failed:stock sync  1d ": {"cron_failed:stock sync": 1440},
        "/mute cron_failed:backup 2": {"cron_failed:backup 2": 60},
    }.items():
        assert "muted until" in phone.ask(text).text and mutes(phone) == made
        assert "Unmuted" in phone.ask("/unmute").text and not mutes(phone)
    for text, words in {
        "/mute gateway_dwn": "did you mean gateway_down?",
        "/mute stock-sync": "no issue kind stock-sync; put the kind before a name",
        "/mute all 2": "no length of time",
        "/mute all 99999999d": "no length of time",
        "/mute <b>&": "no issue kind <b>&",
        "/mute all " + "9" * 4000: "too long",
    }.items():
        assert words in phone.ask(text).text and not mutes(phone)


def test_unmute_ends_a_mute_of_the_command_line(phone):
    mute(phone.settings.bridge.state_dir, [Target("disk_low"), Target("gateway_down")], HOUR, phone.clock.now())
    assert phone.ask("/unmute disk_low").text == "🔔 Unmuted: disk_low" and mutes(phone) == {"gateway_down": 60}


def test_mute_with_no_words_offers_what_fires(phone):
    phone.alert_for(DOWN, issue("disk_low"))
    offer = phone.ask("/mute 3h")
    down, _, everything = offer.buttons
    assert down.startswith("Gateway is down") and everything == "Everything"
    phone.tap_for_edit(offer, down)
    assert mutes(phone) == {"gateway_down": 180}


def test_ack_covers_what_fires_now(phone):
    assert "Nothing fires now" in phone.ask("/ack").text
    phone.alert_for(DOWN)
    assert "gateway_down" in phone.ask("/ack").text
    phone.look_until(lambda: phone.monitor.outboxes[0].firing[0].acknowledged)


def test_refresh_edits_the_pinned_message_at_once(phone):
    pinned = phone.chat.pinned
    assert list(pinned.buttons) == ["Refresh", "Report"]
    looks = phone.looks
    phone.installations = (home(FAILED),)
    phone.tap(pinned, "Refresh")
    phone.wait_for(lambda: "stock sync" in pinned.text)
    assert phone.looks > looks and list(pinned.buttons) == ["Refresh", "Report"]
