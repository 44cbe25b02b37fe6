import json
import signal

import httpx
import pytest

from tests.support.exporters import served_scene
from tests.support.homes import copy_home, fingerprint
from tests.support.kinds import EVERY_KIND
from tests.support.programs import free_port, run_bridge, start_bridge

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("scene", "status", "code"),
    [
        ("healthy", "healthy", 0),
        ("cron_failed", "warning", 1),
        ("gateway_down", "critical", 2),
        ("unknown", "unknown", 3),
    ],
)
def test_status_tells_scripts_the_state_in_json_and_by_exit_code(tmp_path, scene, status, code):
    with served_scene(tmp_path, scene) as exporter:
        done = run_bridge("status", "--exporter", exporter.url, "--format", "json", "--exit-code")
    report = json.loads(done.stdout)
    assert (report["status"], done.returncode) == (status, code)
    assert report["agent"]["state"] == ("offline" if scene == "gateway_down" else "idle") and report["updated_at"]
    assert [gap["source"] for gap in report["not_checked"]] == (["cron"] if scene == "unknown" else [])
    if scene == "cron_failed":
        assert report["issues"][0] | {"since": None} == {
            "instance": exporter.address,
            "profile": "default",
            "source": "cron",
            "kind": "cron_failed",
            "severity": "warning",
            "subject": "3f9a1c7be240",
            "text": "Cron run failed: stock-sync (timeout, 3 in a row)",
            "cause": "script",
            "provider": None,
            "evidence": "timed out",
            "since": None,
        }


def test_a_dry_run_prints_the_screen_and_sends_and_stores_nothing(tmp_path, user_home, telegram):
    env = telegram.env | {"LANG": "C", "PYTHONIOENCODING": "ascii"}
    done = run_bridge("once", "--dry-run", "--home", copy_home("gateway-0.19.0", tmp_path, "stopped"), env=env)
    assert done.returncode == 0 and done.stdout.startswith("🔴 Critical") and "Gateway was stopped" in done.stdout
    assert (telegram.methods, fingerprint(user_home)) == ([], {})


def test_demo_lists_every_kind_and_prints_one():
    assert set(EVERY_KIND) <= set(run_bridge("demo").stdout.split())
    assert "DEMO" in run_bridge("demo", "disk_low").stdout.splitlines()[0]
    assert "did you mean `disk_low`?" in run_bridge("demo", "disk-low").stderr


def test_with_no_home_and_no_destination_run_says_so_and_serves_a_demo():
    port = free_port()
    with start_bridge("run", "--demo-if-no-home", env={"HERMES_EXPORTER_LISTEN": port}) as bridge:
        bridge.wait_for(lambda: "🟢 Healthy · DEMO" in bridge.output, "the demo's status")
        assert "no Hermes home" in bridge.output
        assert "hermes_gateway_up" in httpx.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
        assert bridge.stop() == 0


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_bridge_that_is_told_to_end_leaves_no_calm_message_standing(tmp_path, telegram, name):
    with (
        served_scene(tmp_path, "healthy") as exporter,
        start_bridge("run", "--exporter", exporter.url, env=telegram.env) as bridge,
    ):
        bridge.wait_for(lambda: telegram.chat.pinned, "the pinned message")
        assert bridge.stop(signal.Signals[name]) == 0
    assert telegram.chat.pinned.top_line.startswith("⚪ Monitor stopped")


def test_a_second_run_is_refused_and_one_shots_work_beside_the_first(tmp_path):
    home = copy_home("gateway-0.22.2", tmp_path, "stopped")
    with start_bridge("run", "--home", home) as first:
        first.wait_for(lambda: "🔴 Critical" in first.output, "a tick")
        assert "--use-hermes-bot" in first.output
        second = run_bridge("run", "--home", home)
        assert second.returncode == 2 and "already running" in second.stderr
        assert run_bridge("status", "--home", home, "--exit-code").stdout.startswith("🔴")
