"""Hermes' own `timezone` comes before the machine's, which is UTC here."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.homes import copy_home
from tests.support.programs import free_port, run_bridge, start_bridge, start_exporter
from tests.support.scraping import Watch

pytestmark = pytest.mark.slow


@pytest.fixture
def home(user_home):
    home = copy_home("gateway-0.19.0", user_home, state="killed").rename(user_home / ".hermes")
    (home / "config.yaml").write_text("timezone: Asia/Tokyo\n")
    return home


@pytest.mark.parametrize("is_remote", [False, True], ids=["embedded", "remote"])
def test_the_message_and_quiet_hours_follow_it_and_its_change(home, telegram, is_remote):
    in_tokyo = datetime.now(UTC) + timedelta(hours=9)
    quiet = f"{in_tokyo - timedelta(hours=1):%H:%M}-{in_tokyo + timedelta(hours=1):%H:%M}"
    env = telegram.env | {"HERMES_BRIDGE_ALERTS_QUIET_HOURS": quiet, "HERMES_BRIDGE_PERIOD": "1s"}
    with ExitStack() as running:
        if is_remote:
            port = free_port()
            running.enter_context(start_exporter(env={"HERMES_EXPORTER_LISTEN": port})).wait_for_port(port)
            env |= {"HERMES_BRIDGE_EXPORTERS": f"http://127.0.0.1:{port}", "HERMES_HOME": "/nowhere"}
        assert " JST\n" in run_bridge("status", env=env).stdout
        assert " EST\n" in run_bridge("status", env=env | {"HERMES_BRIDGE_TIMEZONE": "America/Panama"}).stdout
        bridge = running.enter_context(start_bridge("run", env=env | {"HERMES_BRIDGE_ALERTS_AFTER": "12s"}))
        [alert] = bridge.wait_for(lambda: telegram.chat.pinned and telegram.chat.unpinned, "the alert")
        assert alert.silent and " JST" in telegram.chat.pinned.top_line
        assert "quiet hours" in run_bridge("test-alert", env=env).stdout
        assert bridge.output.count("read again") == is_remote

        (home / "config.yaml").write_text("timezone: [")
        bridge.wait_for(lambda: "Config" in telegram.chat.pinned.text.partition("✓")[0], "the broken config")
        assert "quiet hours" in run_bridge("test-alert", env=env).stdout

        (home / "config.yaml").write_text("timezone: Asia/Kolkata\n")
        bridge.wait_for(lambda: " IST" in telegram.chat.pinned.top_line, "the new zone")
        bridge.wait_for(lambda: not all(each.silent for each in telegram.chat.unpinned), "the end of the quiet hours")


@pytest.mark.parametrize(
    ("config", "variable", "zone"),
    [
        ("timezone: America/Argentina/Buenos_Aires", "Asia/Tokyo", "America/Argentina/Buenos_Aires"),
        ("timezone: ''", "Asia/Tokyo", "Asia/Tokyo"),
        ("timezone: Europe/Berln", "", ""),
    ],
)
def test_the_exporter_serves_the_zone_that_a_gateway_takes(home, config, variable, zone):
    (home / "config.yaml").write_text(config)
    (home / ".env").write_text(f"HERMES_TIMEZONE={variable}\n")
    with closing(Watch(home)) as watch:
        assert f'zone="{zone}"}} 1' in watch.scrape().text
