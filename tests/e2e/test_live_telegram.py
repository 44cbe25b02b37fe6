"""The adapter's counters on the engine that has them all. The five minutes pass on a set clock."""

from contextlib import closing

import pytest

from exporter.probes.plugin.files import parse_process
from tests.support.gateway_engine import FORK
from tests.support.plugin import ENABLED, install, process_files, watch_home

pytestmark = [pytest.mark.fork, pytest.mark.parametrize("engine", [FORK], indirect=True, ids=[FORK.version])]


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(config=ENABLED)
    install(gateway.home)
    gateway.start()
    return gateway


def report(gateway, condition, what):
    def probe():
        files = [parse_process(path.read_bytes()) for path in process_files(gateway.home)]
        return next((file for file in files if file.telegram and file.telegram.progress_at and condition(file)), None)

    return gateway.wait_for(probe, what)


def issues_at(gateway, now):
    with closing(watch_home(gateway.home, now=now)) as watch:
        return {kind for kind, _ in watch.scrape().issues("telegram")}


def test_polling_that_hangs_is_a_stall_while_the_gateway_says_connected(gateway):
    report(gateway, lambda _: True, "a first poll")
    gateway.telegram.hang.add("getUpdates")
    try:
        stuck = report(gateway, lambda file: file.written_at - file.telegram.progress_at > 4, "polling to stand still")
        later = stuck.telegram.progress_at + 301
        assert issues_at(gateway, later - 2) == set()
        assert issues_at(gateway, later) == {"telegram_stalled"}
        assert gateway.state()["platforms"]["telegram"]["state"] == "connected"
    finally:
        gateway.telegram.hang.clear()
    report(gateway, lambda file: file.telegram.progress_at > stuck.written_at, "polling to go on")
    assert "telegram_stalled" not in issues_at(gateway, later)


def test_a_reconnect_raises_nothing(gateway):
    gateway.ask("hello")
    before = report(gateway, lambda file: file.telegram.update_at and not file.telegram.shut_since, "an update")
    gateway.telegram.fail["getUpdates"] = (502, "Bad Gateway")
    zeroed = report(gateway, lambda file: file.telegram.generation > before.telegram.generation, "a reconnect")
    assert issues_at(gateway, zeroed.written_at) == set()
    assert zeroed.telegram.update_at == pytest.approx(before.telegram.update_at, abs=1)
    shut = report(gateway, lambda file: file.telegram.shut_since, "a shut gate")
    assert issues_at(gateway, shut.telegram.shut_since + 125) == {"telegram_no_sends"}

    gateway.telegram.fail.clear()
    mended = report(gateway, lambda file: file.telegram.shut_since is None, "an open gate")
    assert issues_at(gateway, mended.written_at + 125) == set()
