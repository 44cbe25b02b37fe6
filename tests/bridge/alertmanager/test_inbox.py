"""What is relayed from Alertmanager, and how often."""

import json

import pytest

from bridge.alertmanager.inbox import CAPACITY, INBOX_FORMAT
from bridge.alertmanager.webhook import parse_webhook
from exporter.base.clock import DAY, SetClock
from tests.support.alerting import NOON, Bench, Chat
from tests.support.telegram import TOKEN


def alert(name, status="firing", start="2026-12-25T05:07:42.690525821Z", summary="", **labels):
    end = "2026-12-25T05:08:00Z" if status == "resolved" else "0001-01-01T00:00:00Z"
    times = {"startsAt": start, "endsAt": end}
    return {"status": status, "labels": {"alertname": name, **labels}, "annotations": {"summary": summary}, **times}


def post(bench, *alerts, **body):
    return bench.monitor.inbox.accept(
        *parse_webhook(json.dumps({"alerts": alerts, **body}).encode()), bench.clock.now()
    )


def test_repeats_are_dropped_for_as_long_as_they_come_and_a_new_firing_is_not(tmp_path):
    bench = Bench(folder=tmp_path)
    for _ in range(20):
        assert post(bench, alert("A"))
        bench.ticks(1, every=DAY)
        bench.restart()
    post(bench, alert("A", start="2026-12-26T05:00:00Z"), alert("B", "resolved"))
    bench.ticks(1)
    assert [each.text for each in bench.chat.alerts] == ["🔴 A", "🔴 A", "✅ Resolved: B · lasted 17s"]


@pytest.mark.parametrize("start", ["2026-12-25T05:07:42Z", None])
def test_an_alert_that_fires_again_with_the_same_start_is_no_repeat(start):
    bench = Bench()
    for status in ("firing", "firing", "resolved", "resolved") * 2:
        post(bench, alert("A", status, start))
        bench.ticks(1)
    assert [each.text[0] for each in bench.chat.alerts] == ["🔴", "✅", "🔴", "✅"]


def test_an_end_that_was_overtaken_by_a_new_firing_is_not_the_last_word():
    bench = Bench()
    post(bench, alert("A"))
    bench.ticks(1)
    post(bench, alert("A", "resolved"))
    post(bench, alert("A", start="2026-12-26T05:00:00Z"))
    assert [each.text for each in bench.ticks(3)] == ["🔴 A"]


@pytest.mark.slow
def test_more_alerts_than_can_wait_fire_on_and_none_rings_again(tmp_path):
    bench = Bench(folder=tmp_path)
    for repeat in (False, True):
        for first in range(0, CAPACITY + 1000, 2000):
            assert post(bench, *(alert(f"A{index}") for index in range(first, first + 2000)))
            assert len(bench.ticks(1)) == (not repeat)


def test_an_alert_that_the_first_release_stored_is_still_a_repeat_and_its_end_replies():
    bench = Bench()
    post(bench, alert("A"))
    [fired] = bench.ticks(1)
    stored = bench.state.stored(INBOX_FORMAT)
    stored.value = type(stored.value)(tuple(item.with_alert(series="") for item in stored.value.items))
    post(bench, alert("A"), alert("A", "resolved"))
    assert [(each.text[0], each.reply_to) for each in bench.ticks(1)] == [("✅", fired.id)]


def test_figures_in_a_summary_stay():
    bench = Bench()
    post(bench, alert("A", summary="Only 104857600 bytes free; chat_id=770011001"))
    assert bench.ticks(1)[0].text == "🔴 A: Only 104857600 bytes free; chat_id=***"


def test_what_is_already_over_a_warning_and_anything_in_quiet_hours_is_silent():
    bench, quiet = Bench(), Bench(quiet_hours="11:00-13:00")
    post(bench, alert("A"), alert("B", severity="warning"), alert("A", "resolved"))
    fired, resolved = bench.ticks(2)
    assert (fired.text, fired.ring, resolved.ring, resolved.reply_to) == ("🔴 A\n🟡 B", False, False, fired.id)
    post(quiet, alert("A"))
    assert [each.ring for each in quiet.ticks(1)] == [False]


def test_alerts_that_alertmanager_cut_off_are_counted():
    bench = Bench()
    post(bench, alert("A"), alert("B"), truncatedAlerts=7)
    assert bench.ticks(1)[0].text.endswith("\n… 7 more left out; see Alertmanager")


def test_secrets_in_an_alert_reach_neither_the_chat_nor_the_disk(tmp_path):
    bench = Bench(folder=tmp_path)
    post(bench, alert("A", summary=f"bot {TOKEN} failed", password="hunter2", chat_id="770011001"))
    seen = bench.ticks(1)[0].text + (tmp_path / "alertmanager.json").read_text()
    assert "failed" in seen and not any(secret in seen for secret in (TOKEN, "hunter2", "770011001"))


def test_a_full_inbox_asks_for_a_retry_but_a_dead_second_destination_does_not_fill_it(tmp_path):
    dead = Chat(SetClock(NOON), "dead")
    dead.mishap = "down"
    bench = Bench(folder=tmp_path, others=[dead])
    assert post(bench, *(alert(f"A{index}") for index in range(CAPACITY)))
    assert not post(bench, alert("Late"))
    bench.ticks(1)
    assert post(bench, alert("Late"))
    assert [each.text for each in bench.ticks(1)] == ["🔴 Late"]


def test_the_label_that_only_routes_our_rules_is_not_shown():
    labels = {"alertname": "Down", "instance": "h1", "bridge_alerts": "false"}
    [alert], _ = parse_webhook(json.dumps({"alerts": [{"status": "firing", "labels": labels}]}).encode())
    assert alert.labels == "instance=h1"
