import os
import sys

import pytest

from bridge.settings import settings_from
from exporter.base.errors import SetupError
from tests.support.homes import STORES_NOW as NOW
from tests.support.loopback import Canned, Response
from tests.support.outside_services import Misbehaving
from tests.support.scraping import Watch

pytestmark = pytest.mark.slow


@pytest.fixture
def watching(tmp_path):
    def make(**check):
        (tmp_path / "home").mkdir()
        (tmp_path / "home/config.yaml").write_text("")
        environment = {"PATH": os.environ["PATH"], "HERMES_BRIDGE_TELEGRAM_TOKEN": "PRIVATE"}
        state = tmp_path / "state"
        return Watch(tmp_path / "home", now=NOW, environment=environment, state_dir=state, checks={"My Proxy": check})

    return make


def next_try(watch):
    watch.clock.advance(60)
    seen = watch.scrape()
    stored = "".join(file.read_text() for file in watch.settings.exporter.state_dir.rglob("*.json"))
    assert "PRIVATE" not in seen.text + seen.screen + stored
    return seen.issue("check_failed", "My Proxy").reason if seen.issues("checks") else None


def test_a_url_fails_after_two_failures_in_a_row_and_recovers_at_once(watching):
    with Canned(Response(200, "PRIVATE")) as server:
        watch = watching(url=f"{server.url}/PRIVATE")
        reasons = []
        for status in (200, 503, 200, 503, 302, 204):
            server.response = Response(status, "" if status == 204 else "PRIVATE")
            reasons.append(next_try(watch))
            watch = watch.restarted()
        assert reasons == [None, None, None, None, "HTTP 302", None]
        watch.scrape()
        assert len(server.requests) == 6, "nothing is tried before it is due"
        with server.outage():
            assert [next_try(watch), next_try(watch)] == [None, "no connection"]


@pytest.mark.parametrize("body", ["drip", "huge"])
def test_a_url_passes_by_its_status_however_long_its_body(watching, body):
    with Misbehaving(body) as server:
        watch = watching(url=server.url, timeout="3s")
        assert [next_try(watch), next_try(watch)] == [None, None]


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ({"command": ["sh", "-c", "echo PRIVATE; echo PRIVATE >&2; exit 3"]}, "exit code 3"),
        ({"command": ["sh", "-c", "kill -9 $$"]}, "signal 9"),
        ({"command": ["sleep", "60"], "timeout": "0.2s"}, "timed out"),
        ({"command": "PRIVATE-no-such-program --flag"}, "the command was not found"),
        ({"command": [sys.executable, "-c", "print('x' * 3_000_000)"]}, None),
        ({"command": ["sh", "-c", 'test -f "$HERMES_HOME/config.yaml" -a -z "$HERMES_BRIDGE_TELEGRAM_TOKEN"']}, None),
    ],
)
def test_a_command_fails_with_how_it_ended_and_never_its_output(watching, check, reason):
    watch = watching(**check)
    assert [next_try(watch), next_try(watch)] == [None, reason]


def test_a_scrape_does_not_wait_for_a_check_and_is_unknown_until_the_first_answer(watching):
    watch = watching(command=["true"])
    assert watch.scrape(wait=False).source("checks").state == "unknown"
    assert watch.scrape().value("hermes_check_up", check="My Proxy") == 1


@pytest.mark.parametrize("check", [{"every": "1m"}, {"url": "http://127.0.0.1:1", "command": ["true"]}])
def test_a_check_needs_exactly_one_target(check):
    with pytest.raises(SetupError, match="either `url` or `command`"):
        settings_from({"exporter": {"checks": {"a": check}}})
