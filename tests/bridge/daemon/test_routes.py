"""The bridge's own routes, on a real `run`."""

import asyncio
import contextlib
import json
from pathlib import Path

import httpx
import pytest

from exporter.plugin import health
from exporter.plugin.record import TOKEN_FILE
from exporter.probes.plugin.files import plugin_folder
from tests.support import telegram_faults as faults
from tests.support.homes import small_disk
from tests.support.loopback import Canned, Response
from tests.support.plugin import install
from tests.support.programs import free_port, run_bridge, start_bridge
from tests.support.prometheus import Alertmanager, promtool

pytestmark = pytest.mark.slow

RELAY_TOKEN = "open-sesame"
NO_TOKEN = {"HERMES_BRIDGE_ALERTMANAGER_TOKEN_FILE": None}


@contextlib.contextmanager
def bridge_on(port, telegram, *, host="127.0.0.1", prefix=(), **env):
    """It watches an exporter that is not there, with its own alerts off: every alert in the chat was relayed."""
    own = {"HERMES_BRIDGE_LISTEN": f"{host}:{port}", "HERMES_BRIDGE_ALERTS_ENABLED": "false"}
    own["HERMES_BRIDGE_STATE_DIR"] = "~/state"
    own["HERMES_BRIDGE_ALERTMANAGER_TOKEN_FILE"] = Path.home() / "relay-token"
    own["HERMES_BRIDGE_ALERTMANAGER_TOKEN_FILE"].write_text(f"{RELAY_TOKEN}\n")
    arguments = ("run", "--period", "0.3", "--exporter", f"http://127.0.0.1:{free_port()}")
    with start_bridge(*arguments, env=telegram.env | own | env, prefix=prefix) as bridge:
        bridge.wait_for_port(port)
        bridge.wait_for(lambda: telegram.chat.pinned, "the pinned message")
        yield bridge


def call(port, path, body=None, token=RELAY_TOKEN, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    content = body if isinstance(body, bytes | None) else json.dumps(body)
    method = "GET" if body is None else "POST"
    url = f"http://127.0.0.1:{port}{path}"
    return httpx.request(method, url, content=content, headers=headers, timeout=30, verify=False)


def webhook(*names):
    return {"alerts": [{"status": "firing", "labels": {"alertname": name}, "fingerprint": name} for name in names]}


def two_more_ticks(bridge, telegram):
    edits = telegram.methods.count("editMessageText")
    bridge.wait_for(lambda: telegram.methods.count("editMessageText") >= edits + 2, "two more ticks")


def route_to(port, token=RELAY_TOKEN):
    hook = {"url": f"http://127.0.0.1:{port}/alertmanager", "http_config": {"authorization": {"credentials": token}}}
    timing = {"group_wait": "200ms", "group_interval": "1s", "repeat_interval": "1s"}
    route = {"receiver": "bridge", "group_by": ["alertname"], **timing}
    return {"route": route, "receivers": [{"name": "bridge", "webhook_configs": [hook]}]}


def test_alerts_of_a_real_alertmanager_arrive_once_each_way_and_within_the_limits(telegram, tmp_path):
    port, chat = free_port(), telegram.chat
    with (
        bridge_on(port, telegram) as bridge,
        Alertmanager(tmp_path, route_to(port)) as sender,
    ):
        labels = {"alertname": "Down", "instance": "h1", "severity": "critical"}
        sender.post_alerts([{"labels": labels, "annotations": {"summary": "x <b>"}}])
        [fired] = bridge.wait_for(lambda: chat.unpinned, "the alert")
        assert (fired.text, fired.silent) == ("🔴 Down: x <b> (instance=h1)", False)

        counter = 'alertmanager_notification_requests_total{integration="webhook"} '
        bridge.wait_for(
            lambda: int(sender.request("GET", "/metrics").text.partition(counter)[2].split()[0]) >= 3, "two repeats"
        )
        [active] = sender.alerts()
        sender.post_alerts([{"labels": labels, "startsAt": active["startsAt"], "endsAt": active["updatedAt"]}])
        bridge.wait_for(lambda: len(chat.unpinned) > 1, "the recovery")
        two_more_ticks(bridge, telegram)
        [_, resolved] = chat.unpinned
        assert resolved.text.startswith("✅ Resolved: Down")
        assert (resolved.silent, resolved.reply_to) == (True, fired.id)

        nasty = "<b>&amp;</i> *x* `y` @everyone /stop #tag run.py " + "👨‍👩‍👧🔥" * 30
        many = [{"alertname": "Many", "instance": f"{index} {nasty}", "note": nasty} for index in range(160)]
        sender.post_alerts([{"labels": each, "annotations": {"summary": nasty}} for each in many])
        bridge.wait_for(lambda: len(chat.unpinned) > 2, "the crowd")
        two_more_ticks(bridge, telegram)
    [_, _, crowd] = chat.unpinned
    *shown, last = crowd.text.splitlines()
    assert shown and all("<b>&amp;</i>" in each for each in shown)
    assert last == f"… {160 - len(shown)} more left out; see Alertmanager"
    assert crowd.html and crowd.shown.tappable == []


def test_alerts_accepted_while_telegram_is_down_arrive_after_a_kill_and_a_restart(telegram):
    port = free_port()
    with bridge_on(port, telegram) as bridge, telegram.outage():
        assert call(port, "/alertmanager", webhook("First", "Second")).status_code == 200
        bridge.wait_for(lambda: 'cause="' in call(port, "/metrics").text, "a failure")
        metrics = call(port, "/metrics").text
        bridge.kill()
    assert 'hermes_bridge_alerts_waiting{destination="telegram"} 2.0' in metrics
    assert "\nhermes_bridge_last_confirmed_timestamp_seconds 1" in metrics
    assert promtool("check", "metrics", stdin=metrics).returncode == 0
    assert telegram.chat.unpinned == []

    with bridge_on(port, telegram) as bridge:
        assert call(port, "/alertmanager", webhook("First")).status_code == 200
        two_more_ticks(bridge, telegram)
        bridge.wait_for(lambda: 'waiting{destination="telegram"} 0.0' in call(port, "/metrics").text, "an empty inbox")
    assert [message.text for message in telegram.chat.unpinned] == ["🔴 First\n🔴 Second"]


def test_a_wrong_token_a_bad_body_and_a_huge_body_are_refused(telegram):
    port = free_port()
    with bridge_on(port, telegram) as bridge:
        for token in (None, "wrong"):
            assert call(port, "/alertmanager", webhook("A"), token).status_code == 401
        bridge.wait_for(lambda: "refused; give its webhook the token" in telegram.chat.pinned.text, "the notice")
        deep = b'{"x":' + b"[" * 100_000
        for body in (b"", b"<html>", b"\xff", deep, [], {}, {"alerts": [{"status": "odd", "labels": {}}]}):
            assert call(port, "/alertmanager", body).status_code == 400, body
        assert call(port, "/alertmanager", b" " * (2**20 + 1)).status_code == 413
        assert call(port, "/-/healthy").status_code == 200
        two_more_ticks(bridge, telegram)
    assert telegram.chat.unpinned == []
    assert "Traceback" not in bridge.output


def test_with_no_token_set_no_post_rings_and_the_message_and_doctor_give_the_fix(telegram, tmp_path):
    port, chat = free_port(), telegram.chat
    with Alertmanager(tmp_path, route_to(port)) as sender:
        with bridge_on(port, telegram, **NO_TOKEN) as bridge:
            assert call(port, "/alertmanager", webhook("Page"), None, Origin="http://a.example").status_code == 403
            two_more_ticks(bridge, telegram)
            assert "Alertmanager" not in chat.pinned.text
            assert call(port, "/alertmanager", webhook("PRIVATE"), None).status_code == 403
            sender.post_alerts([{"labels": {"alertname": "PRIVATE"}}])
            bridge.wait_for(lambda: "refused; set bridge.alertmanager.token_file" in chat.pinned.text.replace("`", ""))
        env = telegram.env | {"HERMES_BRIDGE_STATE_DIR": "~/state"}
        doctor = run_bridge("doctor", "--exporter", f"http://127.0.0.1:{free_port()}", env=env).stdout
        assert "refused; set `bridge.alertmanager.token_file`" in doctor
        kept = "".join(file.read_text() for file in (Path.home() / "state").glob("*.json"))
        assert chat.unpinned == [] and "PRIVATE" not in chat.pinned.text + doctor + bridge.output + kept

        with bridge_on(port, telegram) as bridge:
            bridge.wait_for(lambda: chat.unpinned and "Alertmanager" not in chat.pinned.text, "the alert at last")
            assert [each.text for each in chat.unpinned] == ["🔴 PRIVATE"]


def test_with_no_token_only_loopback_names_are_answered(telegram):
    port = free_port()
    with bridge_on(port, telegram):
        for path in ("/metrics", "/screen", "/-/healthy"):
            assert call(port, path, token=None, Host=f"localhost:{port}").status_code == 200
            assert call(port, path, token=None, Host=f"other.example:{port}").status_code == 403


def test_beyond_loopback_all_that_tells_of_the_agent_needs_a_token(telegram):
    port = free_port()
    done = run_bridge("run", "--exporter", f"http://127.0.0.1:{free_port()}", env={"HERMES_BRIDGE_LISTEN": f":{port}"})
    assert done.returncode == 2 and "`bridge.token_file`" in done.stderr
    with bridge_on(port, telegram, host="0.0.0.0"):
        for path in ("/metrics", "/screen"):
            assert call(port, path, token=None).status_code == 401
            assert call(port, path, Host="bridge").status_code == 200
        assert call(port, "/-/healthy", token=None, Host="bridge").status_code == 200


def test_the_plugins_health_opens_the_screen_of_a_guarded_bridge_and_nothing_else(telegram, tmp_path):
    port, ours, other = free_port(), tmp_path / "ours", tmp_path / "other"
    for home in (ours, other):
        install(home)
    own_token, other_token = (plugin_folder(home) / TOKEN_FILE for home in (ours, other))
    with bridge_on(port, telegram, host="0.0.0.0", HERMES_HOME=ours):
        assert asyncio.run(health.command(f"127.0.0.1:{port}", own_token, 60)("")).startswith("```\n🔴")
        assert "another home" in asyncio.run(health.command(f"127.0.0.1:{port}", other_token, 60)(""))
        assert call(port, "/metrics", token=own_token.read_text()).status_code == 401
        assert call(port, "/alertmanager", webhook("A"), own_token.read_text()).status_code == 401
    assert own_token.stat().st_mode & 0o077 == 0


def test_on_a_full_disk_the_webhook_asks_for_a_retry_and_the_alert_arrives_once(telegram, tmp_path):
    port = free_port()
    with small_disk(tmp_path / "disk") as disk:
        disk.fill()
        with bridge_on(port, telegram, prefix=disk.prefix, HERMES_BRIDGE_STATE_DIR=disk.path) as bridge:
            assert [call(port, "/alertmanager", webhook("A")).status_code for _ in range(2)] == [503, 503]
            bridge.wait_for(lambda: telegram.chat.unpinned, "the alert")
            disk.free()
            assert call(port, "/alertmanager", webhook("A")).status_code == 200
            two_more_ticks(bridge, telegram)
    assert len(telegram.chat.unpinned) == 1


def test_the_heartbeat_follows_confirmed_edits_and_a_hanging_telegram_does_not_prevent_the_stop(telegram):
    with (
        Canned(Response(200, "OK")) as checks,
        bridge_on(free_port(), telegram, HERMES_BRIDGE_HEARTBEAT_URL=f"{checks.url}/ping/abc") as bridge,
    ):
        bridge.wait_for(lambda: len(checks.requests) >= 2, "two heartbeats")
        telegram.fail(faults.HANGS)
        bridge.wait_for(lambda: telegram.calls[-1].fault is faults.HANGS, "a call that hangs")
        assert bridge.stop() == 0
    assert {(request.method, request.path) for request in checks.requests} == {("GET", "/ping/abc")}
