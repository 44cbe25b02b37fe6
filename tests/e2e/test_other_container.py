"""A real gateway and its real cron runs, seen from its own process table and from another."""

import os
import signal
import subprocess

import pytest

from tests.support.homes import read_only
from tests.support.programs import run_exporter
from tests.support.scraping import Seen


@pytest.fixture
def own_pids():
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    prefix = ["unshare", *user, "--pid", "--fork", "--mount-proc"]
    if subprocess.run(["env", *prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no pid namespace")
    return prefix


def scrape(gateway, tmp_path, name, prefix=()):
    env = {"HERMES_EXPORTER_STATE_DIR": tmp_path / name, "HERMES_EXPORTER_DISABLED": "disk"}
    return Seen(run_exporter("--once", "--home", gateway.home, env=env, prefix=prefix).stdout.encode(), 0)


def test_a_real_failed_run_is_named_and_its_output_is_not(gateway, tmp_path):
    job = gateway.add_cron_job("nightly", script="echo PRIVATE-TEXT >&2; exit 3")
    gateway.run_cron_job(job)
    seen = scrape(gateway, tmp_path, "beside")
    assert (seen.issue("cron_failed", job).name, seen.issue("cron_failed").reason) == ("nightly", "script")
    assert seen.value("hermes_cron_job_failure_streak", job_id=job) == 1 and "PRIVATE-TEXT" not in seen.text
    gateway.cli("cron", "remove", job)
    assert scrape(gateway, tmp_path, "beside").issues() == set()


def test_from_a_container_a_live_gateway_is_healthy_by_its_heartbeat(gateway, tmp_path, own_pids):
    seen = scrape(gateway, tmp_path, "container", [*own_pids, *read_only(gateway.home)])
    assert seen.value("hermes_gateway_info", evidence="heartbeat") == 1, seen
    assert seen.issues("gateway") == set() and seen.value("hermes_gateway_cpu_seconds_total") is None


def test_beside_it_the_process_is_measured_and_a_kill_shows_at_once_even_to_a_new_exporter(gateway, tmp_path):
    seen = scrape(gateway, tmp_path, "first")
    assert seen.value("hermes_gateway_resident_memory_bytes") > 10**7 and seen.value("hermes_gateway_open_fds") > 3
    gateway.stop(signal.SIGKILL)
    assert scrape(gateway, tmp_path, "second").issue("gateway_down").reason == "killed"
