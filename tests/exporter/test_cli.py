import os
import socket
import stat

import httpx
import pytest

from tests.support.homes import copy_home, fingerprint, read_only
from tests.support.programs import free_port, run_bridge, run_exporter, start_exporter
from tests.support.prometheus import promtool
from tests.support.scraping import Seen, Watch

pytestmark = pytest.mark.slow

HOMES = ["gateway-0.19.0", "gateway-0.22.2", "stores-0.19.0", "stores-0.22.2"]


def states(text):
    profiles = Seen(text.encode(), 0).installation.profiles
    return {(profile.name, name): source.state for profile in profiles for name, source in profile.sources.items()}


@pytest.mark.parametrize("name", HOMES)
def test_a_scrape_passes_promtool_leaks_nothing_and_is_the_same_on_a_read_only_mount(tmp_path, user_home, name):
    home = copy_home(name, tmp_path)
    done = run_exporter("--once", "--home", home, "--log-level", "debug")
    checked = promtool("check", "metrics", stdin=done.stdout)
    assert (done.returncode, checked.returncode, checked.stdout) == (0, 0, "")
    assert "crashed" not in done.stdout

    screen = run_bridge("once", "--dry-run", "--home", home, "--log-level", "debug")
    stored = b"".join(filter(None, fingerprint(user_home).values())).decode(errors="replace")
    assert "updated" in screen.stdout and '"version"' in stored
    assert "PRIVATE-TEXT" not in done.stdout + done.stderr + screen.stdout + screen.stderr + stored

    assert states(run_exporter("--once", "--home", home, prefix=read_only(home)).stdout) == states(done.stdout)


@pytest.mark.parametrize("name", HOMES)
def test_two_hundred_scrapes_leave_the_home_byte_for_byte_as_it_was(tmp_path, name):
    home = copy_home(name, tmp_path)
    before = fingerprint(home)
    watch = Watch(home)
    for number in range(200):
        if number % 20 == 0:
            watch = watch.restarted()  # a warm exporter would open next to nothing
        watch.runner.scrape()
    assert fingerprint(home) == before


def test_the_textfile_is_whole_and_readable_by_node_exporter(tmp_path):
    target = tmp_path / "out/hermes.prom"
    target.parent.mkdir()
    done = run_exporter("--textfile", target, "--home", copy_home(HOMES[0], tmp_path))
    assert (done.returncode, done.stdout, list(target.parent.iterdir())) == (0, "", [target])
    assert states(target.read_text()) and stat.S_IMODE(target.stat().st_mode) == 0o644


def test_the_textfile_never_takes_the_place_of_a_pipe_or_a_device(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    done = run_exporter("--textfile", pipe, "--home", copy_home(HOMES[0], tmp_path))
    assert (done.returncode, pipe.is_fifo()) == (2, True) and "--once" in done.stderr


def test_the_server_has_its_routes_guards_them_and_stops_cleanly(tmp_path):
    home, port = copy_home(HOMES[1], tmp_path), free_port()
    (tmp_path / "token").write_bytes("open-sesame\r\n".encode("utf-16"))
    env = {"HERMES_EXPORTER_TOKEN_FILE": tmp_path / "token"}
    with (
        start_exporter("--home", home, "--listen", port, env=env) as exporter,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        exporter.wait_for_port(port)
        codes = {path: client.get(path).status_code for path in ("/", "/-/healthy", "/metrics", "/status", "/x")}
        assert codes == {"/": 200, "/-/healthy": 200, "/metrics": 401, "/status": 401, "/x": 404}
        assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401
        client.headers["Authorization"] = "Bearer open-sesame"
        metrics = client.get("/metrics")
        assert metrics.headers["Content-Type"].startswith("text/plain; version=0.0.4") and states(metrics.text)
        assert client.get("/status").json()["state"] == "offline"
        assert client.post("/metrics").status_code == 405

        second = run_exporter("--home", home, "--listen", free_port())
        assert second.returncode == 2 and "already running" in second.stderr
        assert run_exporter("--once", "--home", home).returncode == 0
        assert exporter.stop() == 0 and "open-sesame" not in exporter.output


def test_slow_sources_refresh_although_nobody_scrapes(tmp_path):
    runs = tmp_path / "runs"
    env = {
        "HERMES_EXPORTER_LIMITS_EVERY": "1s",
        "HERMES_EXPORTER_DRIFT_EVERY": "1s",
        "HERMES_EXPORTER_DRIFT_COMMAND": f"sh -c 'echo >> {runs}'",
    }
    with start_exporter("--home", copy_home(HOMES[0], tmp_path), env=env) as exporter:
        assert exporter.wait_for(lambda: runs.exists() and len(runs.read_text()) >= 2, "two checks")


def test_bad_usage_gets_one_line_and_exit_2(tmp_path):
    home = copy_home(HOMES[0], tmp_path)
    (tmp_path / "bad.yaml").write_text("exporter:\n  lisen: 1\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = f"127.0.0.1:{taken.getsockname()[1]}"
        failures = {
            "no Hermes home at": run_exporter("--once", "--home", tmp_path / "absent"),
            "by --home DIR": run_bridge("status"),
            "did you mean `listen`?": run_bridge("run", "--config", tmp_path / "bad.yaml"),
            f"{busy} is in use": run_exporter("--home", home, "--listen", busy),
            "cannot write": run_exporter("--home", home, "--textfile", tmp_path / "absent/x.prom"),
            "cannot write the output": run_exporter(
                "--once", "--home", home, prefix=["sh", "-c", '"$@" >/dev/full', "sh"]
            ),
            "has only default": run_exporter("--once", "--home", home, env={"HERMES_EXPORTER_PROFILES": "studio"}),
            "nowhere to send to": run_bridge("once", "--home", home),
            "No such option": run_bridge("once", "--token", "x"),
            "No such command": run_bridge("rnu"),
        }
    for cause, done in failures.items():
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done
        assert cause in done.stderr
