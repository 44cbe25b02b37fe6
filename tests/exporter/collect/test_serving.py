import os
import signal
import sys

import httpx
import pexpect
import pytest

from tests.support.homes import copy_home
from tests.support.programs import clean_env, free_port, start_exporter
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def test_a_running_exporter_follows_its_settings_file(tmp_path):
    file, port, token = tmp_path / "settings.yaml", free_port(), tmp_path / "token"

    def configure(lines, listen=port):
        file.write_text(f"exporter:\n  offline: yes\n  token_file: token\n  listen: {listen}\n  {lines}")

    def scrape():
        return httpx.get(
            f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {token.read_text()}"}, timeout=60
        ).text

    token.write_text("first")
    configure("")
    with start_exporter(
        "--config", file, "--home", copy_home("gateway-0.22.2", tmp_path), env={"HERMES_EXPORTER_LISTEN": ""}
    ) as exporter:
        exporter.wait_for_port(port)
        assert "hermes_usage_budget_usd" not in scrape()
        configure("budget: {daily_usd: 5}")
        exporter.wait_for(lambda: "hermes_usage_budget_usd" in scrape())

        configure("budget: {daily_usd: 5%}")
        exporter.wait_for(lambda: '{key="line 5, exporter.budget.daily_usd",problem="invalid"}' in scrape())
        assert "hermes_usage_budget_usd" in scrape()

        configure("", listen=free_port())
        exporter.wait_for(lambda: '{key="exporter.listen",problem="restart_needed"}' in scrape())
        assert "hermes_usage_budget_usd" not in scrape() and 'problem="invalid"' not in scrape()

        token.write_text("second")
        assert scrape().startswith("Unauthorized")
        exporter.send_signal(signal.SIGHUP)
        exporter.wait_for(lambda: "hermes_health" in scrape())


def test_a_closed_terminal_ends_a_foreground_run(tmp_path):
    arguments = ["-m", "exporter", "--listen", str(free_port()), "--home", str(copy_home("gateway-0.22.2", tmp_path))]
    with pexpect.spawn(sys.executable, arguments, env=clean_env()) as exporter, open(os.devnull) as nothing:  # noqa: PTH123
        exporter.expect("serving metrics", timeout=60)
        os.dup2(nothing.fileno(), exporter.child_fd)
        wait_for(lambda: not exporter.isalive(), "the end")
