"""The gateway rig itself: other tests take their expected values from it."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.gateway_engine import both_engines
from tests.support.gateway_network import Isolation, can_make_namespace
from tests.support.loopback import Canned, Response


def fetch_under(isolation, code):
    command = isolation.command([sys.executable, "-c", f"import socket, urllib.request as web; {code}"])
    return subprocess.run(command, env=isolation.env, pass_fds=isolation.fds, capture_output=True, text=True)


@pytest.mark.parametrize("namespace", [True, False], ids=["namespace", "guard alone"])
def test_an_isolated_process_reaches_only_the_ports_it_was_given(namespace):
    with (
        Canned(Response(200, "yes")) as allowed,
        Canned(Response(200, "no")) as other,
        Isolation([allowed.port], namespace=namespace) as isolation,
    ):
        done = fetch_under(isolation, f"print(web.urlopen({allowed.url!r}).read()); web.urlopen({other.url!r})")
    assert done.stdout == "b'yes'\n"
    assert "keep the engine off the network" in done.stderr
    assert other.requests == []


def test_the_guard_alone_refuses_to_look_up_other_hosts():
    with Isolation([], namespace=False) as isolation:
        done = fetch_under(isolation, "socket.getaddrinfo('127.0.0.2', None, flags=socket.AI_NUMERICHOST)")
    assert "keep the engine off the network" in done.stderr


@both_engines
def test_the_gateway_has_its_own_network_where_possible_and_a_visible_pid(gateway):
    assert gateway.state()["pid"] == gateway.pid
    if can_make_namespace():
        assert Path(f"/proc/{gateway.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()


@both_engines
def test_the_usage_served_is_what_the_engine_records(gateway):
    gateway.ask("RUN echo one RUN echo two")

    def recorded(query):
        with closing(sqlite3.connect(f"file:{gateway.home}/state.db?mode=ro", uri=True)) as database:
            return database.execute(query).fetchone()

    def usage_agrees():
        served = gateway.model.served
        sums = recorded("SELECT sum(api_call_count), sum(input_tokens), sum(output_tokens) FROM session_model_usage")
        return sums == (served.calls, served.input_tokens, served.output_tokens)

    gateway.wait_for(usage_agrees, "the engine's sums to match", timeout=30)
    assert recorded("SELECT count(*) FROM messages WHERE role = 'tool'") == (2,)


@both_engines
def test_a_cron_job_runs_on_demand(gateway):
    job = gateway.run_cron_job(gateway.add_cron_job("broken", script="exit 3"))
    assert (job["name"], job["last_status"]) == ("broken", "error")
