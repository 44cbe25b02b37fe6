"""A real Alertmanager before a real bridge."""

from datetime import UTC, datetime, timedelta

from tests.bridge.daemon.test_routes import bridge_on, route_to, two_more_ticks
from tests.support.programs import free_port
from tests.support.prometheus import Alertmanager


def test_an_alert_that_expires_and_fires_again_with_the_same_start_rings_again(telegram, tmp_path):
    port, chat = free_port(), telegram.chat
    start = datetime.now(UTC) - timedelta(minutes=5)
    alert = {"labels": {"alertname": "Full"}, "annotations": {"summary": "Only 104857600 bytes free"}}
    with bridge_on(port, telegram) as bridge, Alertmanager(tmp_path, route_to(port)) as sender:
        for told in (2, 4):
            end = datetime.now(UTC) + timedelta(seconds=5)
            sender.post_alerts([alert | {"startsAt": start.isoformat(), "endsAt": end.isoformat()}])
            bridge.wait_for(lambda told=told: len(chat.unpinned) >= told, "the alert and its expiry")
        two_more_ticks(bridge, telegram)
    assert [(each.text[0], each.silent) for each in chat.unpinned] == [("🔴", False), ("✅", True)] * 2
    assert chat.unpinned[2].text == "🔴 Full: Only 104857600 bytes free"


def test_6000_alerts_that_stand_ring_at_no_repeat(telegram, tmp_path):
    def posts():
        counter = 'alertmanager_notification_requests_total{integration="webhook"} '
        return int(sender.request("GET", "/metrics").text.partition(counter)[2].split()[0])

    def told():
        lines = [line for message in telegram.chat.unpinned for line in message.text.splitlines()]
        return sum(int(line.split()[1].replace(",", "")) if line.startswith("…") else 1 for line in lines)

    port, end = free_port(), (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with bridge_on(port, telegram) as bridge, Alertmanager(tmp_path, route_to(port)) as sender:
        sender.post_alerts([{"labels": {"alertname": f"A{n % 4}", "n": str(n)}, "endsAt": end} for n in range(6000)])
        bridge.wait_for(lambda: told() >= 6000, "all of them", timeout=120)
        before = posts()
        bridge.wait_for(lambda: posts() >= before + 12, "more repeats", timeout=120)
        two_more_ticks(bridge, telegram)
    assert told() == 6000
