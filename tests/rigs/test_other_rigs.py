import subprocess

from tests.support.homes import copy_home, fingerprint, read_only, small_disk
from tests.support.prometheus import Alertmanager, Prometheus, promtool, scrape_config


def test_a_state_replaces_the_state_files_and_keeps_the_rest(tmp_path):
    files = fingerprint(copy_home("gateway-0.22.2", tmp_path, state="starting"))
    assert b'"starting"' in files["gateway_state.json"]
    assert "state.db" in files
    assert not {"gateway.pid", "state/gateway.heartbeat", "states"} & set(files)


def test_a_read_only_mount_refuses_writes(tmp_path):
    done = subprocess.run(
        [*read_only(tmp_path), "touch", tmp_path / "new"], capture_output=True, env={"PATH": "/usr/bin:/bin"}
    )
    assert b"Read-only file system" in done.stderr


def test_a_full_disk_refuses_writes_until_it_is_freed(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        write = [*disk.prefix, "sh", "-c", 'echo text > "$0"', disk.path / "new"]
        disk.fill()
        assert subprocess.run(write, capture_output=True).returncode != 0
        disk.free()
        subprocess.run(write, check=True)
        assert (disk.from_here / "new").read_text() == "text\n"


def test_prometheus_and_alertmanager_answer(tmp_path):
    with Prometheus(tmp_path, scrape_config([])) as prometheus:
        assert [series.value for series in prometheus.query("vector(1) + 1")] == [2]
    with Alertmanager(tmp_path, {"route": {"receiver": "none"}, "receivers": [{"name": "none"}]}) as alertmanager:
        alertmanager.post_alerts([{"labels": {"alertname": "Down"}}])
        assert [alert["labels"] for alert in alertmanager.alerts()] == [{"alertname": "Down"}]


def test_promtool_reports_a_bad_exposition():
    assert promtool("check", "metrics", stdin="no value\n").returncode != 0
