import os
import signal
import sys
import time
from contextlib import closing

import httpx
import pexpect
import pytest

from bridge.demo.scenes import set_stage
from exporter.base.addresses import Address
from exporter.base.http_server import Response, Route, Server
from tests.support.exporters import Served, served_scene
from tests.support.homes import copy_home
from tests.support.programs import clean_env, free_port, run_exporter, start_exporter
from tests.support.prometheus import Prometheus, promtool, scrape_config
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
        exporter.send_signal(signal.SIGHUP)
        exporter.wait_for(lambda: "hermes_health" in scrape())
        assert (
            httpx.get(f"http://127.0.0.1:{port}/metrics", headers={"Authorization": "Bearer first"}).status_code == 401
        )


def test_a_closed_terminal_ends_a_foreground_run(tmp_path):
    arguments = ["-m", "exporter", "--listen", str(free_port()), "--home", str(copy_home("gateway-0.22.2", tmp_path))]
    with pexpect.spawn(sys.executable, arguments, env=clean_env()) as exporter, open(os.devnull) as nothing:  # noqa: PTH123
        exporter.expect("serving metrics", timeout=60)
        os.dup2(nothing.fileno(), exporter.child_fd)
        wait_for(lambda: not exporter.isalive(), "the end")


def test_with_no_token_only_loopback_names_are_answered(tmp_path):
    own = ("localhost", "LOCALHOST:80", "127.0.0.1:19119", "[::1]:19119", "[::1]")
    foreign = ("other.example", "localhost.other.example:19119", "127.0.0.1.other.example", "192.0.2.1")
    with served_scene(tmp_path) as exporter, httpx.Client(base_url=f"http://{exporter.address}", timeout=60) as client:
        for path in ("/", "/metrics", "/status", "/-/healthy"):
            answers = [client.get(path, headers={"Host": host}).status_code for host in own + foreign]
            assert answers == [200] * len(own) + [403] * len(foreign), path


def test_beyond_loopback_it_does_not_start_without_a_token(tmp_path):
    done = run_exporter("--listen", f"0.0.0.0:{free_port()}", "--home", copy_home("gateway-0.22.2", tmp_path))
    assert done.returncode == 2 and "`exporter.token_file`" in done.stderr


@pytest.mark.parametrize("has_token", [False, True])
def test_excerpts_are_served_only_for_a_token(tmp_path, has_token):
    stage = set_stage(tmp_path / "stage", int(time.time()), "busy")
    with stage.edit(next(stage.home.glob("plugins/*/status/process-*.json")).relative_to(stage.home)) as file:
        for turn in file["turns"]:
            turn |= {"excerpt": "my own words", "discord_thread_id": "5"}
    (tmp_path / "token").write_text("open-sesame")
    with closing(Served(stage.runner(), **({"token_file": str(tmp_path / "token")} if has_token else {}))) as exporter:
        answer = httpx.get(f"http://{exporter.address}/status", headers={"Authorization": "Bearer open-sesame"})
    assert answer.json()["turns"] and ("my own words" in answer.text) == has_token


def test_a_closed_server_frees_its_port_and_hangs_up_on_those_who_stayed():
    address = Address("127.0.0.1", free_port())
    with httpx.Client(base_url=f"http://{address}") as client:
        for word in (b"old", b"new"):
            with Server(address, "test", {"/a/*": Route(lambda _, word=word: Response(word))}):
                assert client.get("/a/b").content == word


def test_prometheus_stores_the_same_series_from_openmetrics_as_from_text(tmp_path):
    with served_scene(tmp_path / "stage", "busy", "cron_failed") as exporter:
        text = httpx.get(exporter.url, timeout=60)
        assert (text.headers["Content-Encoding"], text.headers["Content-Type"][:10]) == ("gzip", "text/plain")
        assert (checked := promtool("check", "metrics", stdin=text.text)).returncode == 0, checked.stdout
        asked = []
        with Server(Address("127.0.0.1", 0), "test", {}) as relay:

            def pass_on(request):
                accept = request.header("Accept") if request.path == "/open" else "text/plain"
                answer = httpx.get(exporter.url, headers={"Accept": accept}, timeout=60)
                asked.append(answer.headers["Content-Type"].partition(";")[0])
                return Response(answer.content, answer.headers["Content-Type"])

            relay.routes = {"/*": Route(pass_on)}
            config = scrape_config([exporter.address], job="direct", interval="2s")
            for job in ("open", "text"):
                targets = [{"targets": [str(relay.address)]}]
                config["scrape_configs"].append({"job_name": job, "metrics_path": f"/{job}", "static_configs": targets})
            with Prometheus(tmp_path, config) as prometheus:
                prometheus.wait_for_series("sum(max_over_time(up[5m])) == 3")
                query = 'last_over_time({{__name__=~"hermes_.+",job="{}"}}[5m])'.format
                stored = [
                    {
                        frozenset((each.labels | {"job": "", "instance": ""}).items())
                        for each in prometheus.query(query(job))
                    }
                    for job in ("direct", "open", "text")
                ]
    assert set(asked) == {"application/openmetrics-text", "text/plain"}
    assert stored[0] == stored[1] == stored[2]
    assert len(stored[0]) == sum(not line.startswith("#") for line in text.text.splitlines())
