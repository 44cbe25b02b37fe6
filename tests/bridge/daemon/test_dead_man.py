"""The dead-man, against real ntfy."""

import asyncio
import time

import pytest

from bridge.channels.ntfy import parse_topic
from bridge.daemon.dead_man import open_dead_man
from bridge.doctor import check_heartbeat
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.sdk.checkup import Level
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.ntfy import Ntfy
from tests.support.programs import start_bridge


@pytest.fixture
def ntfy(tmp_path):
    with Ntfy(tmp_path) as server:
        yield server


def settings_for(folder, url, **dead_man):
    (folder / "url").write_text(url)
    return settings_from({"bridge": {"dead_man": {"ntfy_url_file": folder / "url", **dead_man}}})


def beat(settings, folder, clock):
    """Each one is a new start."""
    with StateFolder(folder / "state", "bridge", Role.ONE_SHOT) as state:
        dead_man = open_dead_man(settings, state, clock)
        asyncio.run(dead_man.send())
    return dead_man


@pytest.mark.slow
def test_a_living_bridge_holds_the_message_back_and_after_kill_9_ntfy_delivers_it(ntfy, telegram, tmp_path):
    run = ("run", "--home", copy_home("gateway-0.19.0", tmp_path), "--period", "1s")
    env = telegram.env | ntfy.dead_man_env(tmp_path, after="12s")
    with start_bridge(*run, env=env) as bridge:
        [first] = bridge.wait_for(ntfy.waiting, "a scheduled message")
        # ntfy looks for what is due every 10 s.
        bridge.wait_for(lambda: time.time() > first["time"] + 11, "the first message's time to pass")
        assert ntfy.messages() == []
        bridge.kill()
    [alarm] = ntfy.wait_for(ntfy.messages, "the dead-man's message")
    assert "No word from the monitor on" in alarm["message"] and alarm["priority"] == 4
    with start_bridge(*run, env=env) as bridge:
        bridge.wait_for(lambda: "is back" in ntfy.messages()[-1]["message"], "word of its return")
        assert bridge.stop() == 0
    assert (len(ntfy.messages()), len(ntfy.waiting())) == (2, 1)
    assert ntfy.topic not in bridge.output + "".join(each.text for each in telegram.chat.messages)


@pytest.mark.slow
def test_one_message_waits_across_restarts_and_a_lost_state(ntfy, tmp_path):
    settings, clock = settings_for(tmp_path, ntfy.apprise_url), SetClock(time.time())
    seen = []
    for pause in (0, 599, 1):
        clock.advance(pause)
        beat(settings, tmp_path, clock)
        seen += [each["id"] for each in ntfy.waiting()]
    assert len(seen) == 3 and seen[0] == seen[1] != seen[2]
    assert ntfy.topic not in (tmp_path / "state/dead-man.json").read_text()
    (tmp_path / "state/dead-man.json").unlink()
    beat(settings, tmp_path, clock)
    assert (len(ntfy.waiting()), ntfy.messages()) == (1, [])


@pytest.mark.slow
def test_doctor_passes_real_ntfy_without_publishing(ntfy, tmp_path):
    [finding] = check_heartbeat(settings_for(tmp_path, f"{ntfy.url}/{ntfy.topic}"))
    assert (finding.level, ntfy.messages(scheduled=1)) == (Level.PASSED, [])


@pytest.mark.parametrize(
    ("response", "cause", "advice"),
    [
        (Response(404, {"code": 40401, "http": 404, "error": "page not found"}), "too_old", "2.16 or later"),
        (Response(200, "<html>", "text/html"), "bad_answer", "not ntfy's"),
    ],
)
def test_a_server_that_cannot_keep_the_message_is_a_failure(tmp_path, response, cause, advice):
    with Canned(response) as server:
        settings = settings_for(tmp_path, f"{server.url}/hush")
        assert beat(settings, tmp_path, SetClock(1)).failure == cause
        [finding] = check_heartbeat(settings)
    assert (finding.level, advice in finding.text) == (Level.FAILED, True)


@pytest.mark.parametrize(
    ("typed", "url", "login"),
    [
        ("HTTPS://ntfy.sh/Topic/", "https://ntfy.sh/Topic", None),
        ("ntfy://Topic", "https://ntfy.sh/Topic", None),
        ("ntfy://ntfy.sh/Topic", "https://ntfy.sh/Topic", None),
        ("ntfys://me:p%40ss@host:8443/a?priority=max", "https://host:8443/a", ("me", "p@ss")),
        ("ntfy://tk_1@host/a", "http://host/a", ("", "tk_1")),
        ("ntfy://host/a?token=tk_1", "http://host/a", ("", "tk_1")),
    ],
)
def test_a_topic_may_be_spelt_for_a_browser_or_for_apprise(typed, url, login):
    assert (parse_topic(typed).url, parse_topic(typed).login) == (url, login)


@pytest.mark.parametrize(
    ("typed", "after", "complaint"),
    [
        ("hush", "30m", "one ntfy topic"),
        ("https://hush.example", "30m", "one ntfy topic"),
        ("https://host/hush/two", "30m", "one ntfy topic"),
        ("https://host/hush", "90s", "twice `bridge.period`"),
        ("https://host/hush", "2s", "at least 10s"),
    ],
)
def test_what_could_not_work_is_refused_without_the_url(tmp_path, typed, after, complaint):
    with pytest.raises(SetupError, match=complaint) as refusal:
        open_dead_man(settings_for(tmp_path, typed, after=after), StateFolder(None, "bridge", Role.DAEMON), SetClock(0))
    assert "hush" not in str(refusal.value)
