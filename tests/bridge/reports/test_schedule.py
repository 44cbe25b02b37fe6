"""The daily and weekly report: once on each channel, whatever happens to the bridge and the clock."""

import random
import sys
from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from bridge.settings import settings_from
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.base.errors import SetupError
from tests.support.history import START, Inbox, Past, send_due

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture(autouse=True)
def _no_charts(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path, period="1h", report={"daily": "08:00"}) as past:
        yield past


def watch(past, seconds, *inboxes):
    for _ in range(int(seconds / past.interval)):
        past.watch(past.interval)
        send_due(past, *inboxes)


@pytest.mark.parametrize("typed", ["mon 08:00", "Monday 8am", " MON, 8:00 ", "mondays at 08.00"])
def test_a_weekly_time_is_taken_as_people_type_it(typed):
    assert settings_from({"bridge": {"report": {"weekly": typed}}}).bridge.report.weekly == (0, time(8))


@pytest.mark.parametrize(
    ("key", "typed"), [("daily", "25:00"), ("daily", "mon 08:00"), ("weekly", "08:00"), ("weekly", "month 8:00")]
)
def test_a_wrong_time_names_the_accepted_form(key, typed):
    with pytest.raises(SetupError, match=rf"report\.{key}.*such as (mon )?08:00"):
        settings_from({"bridge": {"report": {key: typed}}})


def test_it_comes_at_its_time_and_without_the_extra_it_is_text_that_names_it(past):
    inbox = Inbox(past)
    watch(past, 7 * HOUR, inbox)
    assert inbox.messages == []
    watch(past, 2 * DAY, inbox)
    assert inbox.headlines == [
        "🌅 Last 24 hours · no incidents, 16h unseen, now healthy",
        "🌅 Last 24 hours · no incidents, now healthy",
    ]
    assert inbox.messages[0].picture is None and "'.[charts]'" in str(inbox.messages[0].lines[-1])


def test_a_channel_that_is_down_gets_it_late_and_several_missed_make_one(past):
    good, bad, loud = Inbox(past, "good"), Inbox(past, "bad"), Inbox(past, "loud", when="critical")
    watch(past, 9 * HOUR, good, bad, loud)
    bad.is_down = True
    watch(past, 3 * DAY + 3 * HOUR, good, bad, loud)
    bad.is_down = False
    watch(past, 2 * HOUR, good, bad, loud)
    assert (len(good.messages), len(loud.messages)) == (4, 0)
    assert bad.headlines[1:] == ["🌅 The 3 days to Mar 5 08:00 · no incidents, now healthy · sent 5h late"]


@pytest.mark.parametrize("jump", [-2 * HOUR, -2 * DAY, -START + DAY])
def test_a_clock_that_is_set_back_repeats_none(past, jump):
    inbox = Inbox(past)
    watch(past, 3 * DAY + 9 * HOUR, inbox)
    past.clock.jump(jump)
    watch(past, 3 * HOUR, inbox)
    past.clock.jump(-jump)
    watch(past, 3 * HOUR, inbox)
    assert len(inbox.messages) == 4


def test_a_clock_that_was_far_ahead_silences_none_after_it_is_put_right(past):
    inbox = Inbox(past)
    watch(past, 9 * HOUR, inbox)
    past.clock.jump(30 * DAY)
    send_due(past, inbox)
    past.clock.jump(-30 * DAY)
    watch(past, 2 * DAY, inbox)
    assert len(inbox.messages) == 1 + 1 + 2


def test_a_history_that_cannot_be_read_is_said_in_place_of_the_report(past):
    inbox = Inbox(past)
    send_due(past, inbox)
    past.path.write_bytes(b"junk" * 999)
    for _ in range(12):
        past.clock.advance(HOUR)
        send_due(past, inbox)
    assert len(inbox.headlines) == 1 and inbox.headlines[0].startswith("⚪ No history: history.db is damaged")


@pytest.mark.slow
def test_a_year_with_clock_changes_and_outages_sends_each_report_once(tmp_path):
    """02:30 does not exist on one day of that year, and comes twice on another."""
    start = datetime(2026, 1, 1, 12, tzinfo=BERLIN).timestamp()
    reports, chance = {"daily": "02:30", "weekly": "sun 02:30"}, random.Random(3)
    with Past(tmp_path, now=start, timezone="Europe/Berlin", period="8h", report=reports) as past:
        inbox = Inbox(past)
        while past.now < start + 365 * DAY:
            past.look()
            send_due(past, inbox)
            offsets = {datetime.fromtimestamp(past.now + days * DAY, BERLIN).utcoffset() for days in (-1, 1)}
            past.clock.advance(8 * HOUR if len(offsets) == 1 else 20 * MINUTE)
            if chance.random() < 1 / 40:
                past.away(chance.uniform(MINUTE, 8 * HOUR))
    weekly = [each for each in inbox.headlines if "7 days" in each]
    daily = [each.split(" · ")[0] for each in inbox.headlines if each not in weekly]
    assert (len(daily), len(weekly)) == (365, 52)
    assert [sum(f"{hours} hours" in each for each in daily) for hours in (23, 24, 25)] == [1, 363, 1]
    assert any("late" in each for each in inbox.headlines)


@pytest.mark.parametrize(("first", "reports"), [("always", 0), ("critical", 1)])
def test_a_fallback_gets_the_report_only_where_it_stands_in_for_nobody(tmp_path, first, reports):
    with Past(tmp_path, report={"daily": "08:00"}) as past:
        inboxes = Inbox(past, when=first), Inbox(past, "mail", "fallback")
        for _ in range(2):
            send_due(past, *inboxes)
            past.away(DAY)
        assert len(inboxes[1].messages) == reports
