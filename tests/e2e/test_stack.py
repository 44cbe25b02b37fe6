"""The Compose stack as local processes, from the image's own installation, watching a real gateway."""

import stat
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.image import build_image
from tests.support.stack import Checkout, LocalStack
from tests.support.telegram import TOKEN, FakeTelegram
from tests.support.tools import ROOT
from tests.support.waiting import wait_for

HAND_OVER = "HERMES_BRIDGE_ALERTS_ENABLED=false"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def stacks(image, gateway, tmp_path_factory):
    """As shipped, with a bot of its own; and after the documented change, with the agent's bot."""
    with ExitStack() as resources:

        def start(*flags, handed_over):
            telegram = resources.enter_context(FakeTelegram())
            checkout = Checkout(tmp_path_factory.mktemp("stack"))
            assert checkout.setup(gateway.home, *flags, token=TOKEN).returncode == 0
            if handed_over:
                checkout.edit(".env", "HERMES_BRIDGE_ALERTS_ENABLED=true", HAND_OVER)
            env = {
                "HERMES_BRIDGE_TELEGRAM_API_URL": telegram.url,
                "HERMES_BRIDGE_PERIOD": "1s",
                "HERMES_BRIDGE_ALERTS_AFTER": "1s",
                "HERMES_EXPORTER_OFFLINE": "true",
                "HERMES_EXPORTER_DISABLED": "disk",  # this machine's may be nearly full
            }
            stack = resources.enter_context(LocalStack(checkout, image, env))
            return SimpleNamespace(stack=stack, telegram=telegram, chat=telegram.chat)

        yield start(handed_over=False), start("--use-hermes-bot", handed_over=True)


def wait_in(run, probe, what):
    def show():
        return "\n".join([*(message.text for message in run.chat.messages), run.stack.output])

    return wait_for(probe, what, timeout=90, show=show)


def targets_up(run):
    targets = run.stack.get("prometheus", "/api/v1/targets").json()["data"]["activeTargets"]
    return {target["labels"]["job"] for target in targets if target["health"] == "up"}


def alertmanager_holds(run, kind):
    return any(alert["labels"].get("kind") == kind for alert in run.stack.get("alertmanager", "/api/v2/alerts").json())


def alerts_once_both_ways_are_drained(run):
    """A later alert has gone all the way through Alertmanager, and the bridge has had ticks to spare."""
    wait_in(run, lambda: alertmanager_holds(run, "gateway_down"), "Prometheus to fire")
    wait_in(run, lambda: run.chat.unpinned, "the alert")
    run.stack.request("POST", "alertmanager", "/api/v2/alerts", json=[{"labels": {"alertname": "LastInLine"}}])
    wait_in(run, lambda: any("LastInLine" in alert.text for alert in run.chat.unpinned), "the later alert")
    calls = len(run.telegram.calls)
    wait_in(run, lambda: len(run.telegram.calls) >= calls + 3, "three more ticks")
    assert run.telegram.violations == []
    return "\n".join(alert.text for alert in run.chat.unpinned)


def test_the_image_holds_both_programs_and_no_development_tools(image):
    env = {name: image.local(value) for name, value in image.env.items()}
    for program in (image.command[0], "hermes-bridge"):
        assert subprocess.run([program, "--help"], env=env, cwd=image.root, capture_output=True).returncode == 0
    packages = {path.name for path in image.root.glob("opt/*/lib/*/site-packages/*")}
    assert {"exporter", "bridge"} <= packages
    assert not packages & {"pip", "pytest", "grafana", "tests"}


def test_the_image_is_not_root_and_any_user_can_keep_state(image):
    assert image.user.partition(":")[0] not in ("0", "root")
    assert stat.S_IMODE((image.root / "var/lib/hermes-exporter").stat().st_mode) == 0o1777


def test_no_published_port_takes_an_alert_or_tells_of_the_agent_without_its_secret(stacks):
    stack = stacks[0].stack
    assert stack.request("POST", "bridge", "/alertmanager", json={}).status_code == 401
    forged = [{"labels": {"alertname": "Forged"}}]
    assert stack.request("POST", "alertmanager", "/api/v2/alerts", json=forged, auth=None).status_code == 401
    closed = [("bridge", "/metrics"), ("bridge", "/screen"), ("exporter", "/metrics"), ("exporter", "/status")]
    assert [stack.get(*each).status_code for each in closed] == [401] * 4


def test_a_killed_gateway_reaches_telegram_once_by_either_way(stacks, gateway):
    assert HAND_OVER in (ROOT / "docs" / "compose.md").read_text()
    for run in stacks:
        wait_in(run, lambda run=run: run.chat.pinned and run.chat.pinned.top_line.startswith("🟢"), "a green message")
        wait_in(run, lambda run=run: targets_up(run) == {"hermes", "hermes-bridge"}, "both scrapes")
        assert run.chat.unpinned == []

    gateway.kill()

    as_shipped, handed_over = map(alerts_once_both_ways_are_drained, stacks)
    assert (as_shipped.count("Gateway is down"), as_shipped.count("HermesIssueCritical")) == (1, 0), as_shipped
    assert (handed_over.count("Gateway is down"), handed_over.count("gateway_down (killed)")) == (0, 1), handed_over
    assert all(run.chat.pinned.top_line.startswith("🔴") for run in stacks)


def test_the_image_knows_a_zone_by_its_older_name_without_the_systems_zones(image):
    env = {name: image.local(value) for name, value in image.env.items()} | {"TZ": "US/Eastern", "PYTHONTZPATH": ""}
    assert env["TZDIR"].startswith(str(image.root))
    code = "import time, zoneinfo; print(time.tzname[0], zoneinfo.ZoneInfo('US/Eastern'))"
    done = subprocess.run([image.local("/opt/hermes-exporter/bin/python"), "-c", code], env=env, capture_output=True)
    assert done.stdout == b"EST US/Eastern\n", done.stderr
