"""Which alerts go to which channel."""

import pytest

from bridge.screen.notes import Notes
from bridge.text.render import as_text
from exporter.base.clock import HOUR, SetClock
from tests.bridge.alertmanager.test_inbox import alert, post
from tests.support.alerting import NOON, Bench, Chat, home, issue

DOWN = home(issue("gateway_down", reason="killed"))


def with_channel(when, **alerts):
    other = Chat(SetClock(NOON), "ntfy", when)
    return Bench(others=[other], **alerts), other


def marks(chat):
    return "".join(each.text[0] for each in chat.alerts)


def test_a_fallback_hears_nothing_while_the_first_channel_works_or_fails_only_briefly():
    bench, ntfy = with_channel("fallback")
    bench.ticks(200, DOWN)
    bench.ticks(3)
    bench.chat.mishap = "down"
    post(bench, alert("A"))
    bench.ticks(20, DOWN, every=5)
    bench.chat.mishap = None
    bench.ticks(60, DOWN, every=5)
    assert (marks(bench.chat), ntfy.alerts) == ("🔴🔴🔴✅🔴🔴", [])


def test_a_fallback_gets_what_waited_and_its_recovery_once_each_across_restarts_but_no_reminder_that_was_taken():
    bench, ntfy = with_channel("fallback")
    bench.chat.mishap = "down"
    for _ in range(3):
        bench.ticks(1, DOWN)
        bench.restart()
    assert ntfy.alerts == []
    bench.ticks(1, DOWN)
    assert [each.ring for each in ntfy.alerts] == [True]
    bench.restart()
    bench.chat.mishap = None
    bench.ticks(1, DOWN)
    bench.ticks(2, DOWN, every=HOUR)
    bench.ticks(5)
    assert (marks(bench.chat), marks(ntfy)) == ("🔴🔴✅", "🔴✅")


def test_a_fallback_hears_of_what_came_and_went_in_the_outage():
    bench, ntfy = with_channel("fallback")
    bench.chat.mishap = "down"
    bench.ticks(2, DOWN)
    bench.ticks(9)
    assert marks(ntfy) == "☑"


def test_a_fallback_takes_alertmanagers_alerts_in_the_same_way():
    bench, ntfy = with_channel("fallback")
    bench.chat.mishap = "down"
    post(bench, alert("A"))
    bench.ticks(1)
    assert ntfy.alerts == []
    bench.restart()
    bench.ticks(3)
    bench.chat.mishap = None
    post(bench, alert("A", "resolved"), alert("B"))
    bench.ticks(5)
    assert [each.text for each in ntfy.alerts] == ["🔴 A", "✅ Resolved: A · lasted 17s"]


def test_a_fallback_with_nothing_before_it_gets_everything_at_once():
    bench = Bench()
    bench.chat.when = "fallback"
    bench.restart()
    post(bench, alert("A"))
    assert len(bench.ticks(1, DOWN)) == len(bench.ticks(1, DOWN)) == 1


def test_a_critical_channel_gets_a_warning_only_once_it_is_critical_and_then_its_recovery():
    bench, pager = with_channel("critical")
    low, full = (home(issue("disk_low", severity=each), issue("config_drift")) for each in ("warning", "critical"))
    post(bench, alert("A", severity="warning"), alert("B", severity="critical"))
    for count, installation in ((3, low), (1, full), (3, low)):
        bench.ticks(count, installation)
    assert [each.text for each in pager.alerts] == ["🔴 B"]
    for installation in (full, low, home()):
        bench.ticks(3, installation)
    assert marks(pager) == "🔴🔴✅" and not any("onfig" in each.text for each in pager.alerts)


@pytest.mark.parametrize(("when", "told"), [("fallback", "📭✅"), ("always", "")])
def test_a_fallback_is_told_once_that_every_edit_is_refused_and_once_that_they_work_again(when, told):
    bench, ntfy = with_channel(when)
    for refuses, count in ((True, 2), (False, 1), (True, 2)):
        bench.chat.refuses_edits = refuses
        bench.ticks(count)
    assert ntfy.alerts == []
    for refuses in (True, True, True, False, False):
        bench.chat.refuses_edits = refuses
        bench.ticks(1)
        bench.restart()
    assert marks(ntfy) == told
    assert all("(token)" in each.text and "get a new one" in each.text for each in ntfy.alerts[:1])


def test_a_failing_channel_shows_on_the_screen_and_holds_up_no_other():
    bench, ntfy = with_channel("always")
    ntfy.mishap = "refused"
    assert len(bench.ticks(2, DOWN)) == 1
    assert "📭 1 alert could not be sent to ntfy (refused)" in as_text(bench.chat.compose(Notes()))
    ntfy.mishap = None
    bench.ticks(1, DOWN)
    assert len(ntfy.alerts) == 1 and "ntfy" not in as_text(bench.chat.compose(Notes()))
    ntfy.refuses_edits = True
    bench.ticks(3, DOWN)
    assert "📭 ntfy did not take its last update (token)" in as_text(bench.chat.compose(Notes()))
