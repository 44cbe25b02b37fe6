"""The dead-man, against real ntfy."""

import asyncio
import time

import httpx
import pytest

from bridge.channels.apprise import ChannelSettings
from bridge.channels.apprise.receiver import check_channel
from bridge.channels.ntfy import parse_topic
from bridge.daemon.dead_man import DeadMan
from bridge.doctor import check_heartbeat
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.sdk.checkup import Level
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.ntfy import Ntfy
from tests.support.programs import run_bridge, start_bridge


@pytest.fixture
def ntfy(tmp_path):
    with Ntfy(tmp_path) as server:
        yield server


@pytest.fixture
def counted_ntfy(tmp_path):
    """With the daily limit of ntfy.sh."""
    limits = {"visitor_message_daily_limit": 250, "visitor_request_limit_burst": 1000}
    with Ntfy(tmp_path, visitor_request_limit_exempt_hosts=None, **limits) as server:
        yield server


def settings_for(folder, url, **dead_man):
    (folder / "url").write_text(url)
    return settings_from({"bridge": {"dead_man": {"ntfy_url_file": folder / "url", **dead_man}}})


def beat(settings, folder, clock):
    """Each one is a new start."""
    with StateFolder(folder / "state", "bridge", Role.ONE_SHOT) as state:
        dead_man = DeadMan(settings, state, clock)
        asyncio.run(dead_man.send())
    return dead_man


@pytest.mark.slow
def test_a_living_bridge_holds_the_message_back_and_after_kill_9_ntfy_delivers_it(ntfy, telegram, tmp_path):
    run = ("run", "--home", copy_home("gateway-0.19.0", tmp_path), "--period", "1s")
    env = telegram.env | ntfy.dead_man_env(tmp_path, after="15s")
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
    for pause in (0, 2399, 1):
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
        assert beat(settings, tmp_path, SetClock(1)).failure.cause == cause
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
        DeadMan(settings_for(tmp_path, typed, after=after), StateFolder(None, "bridge", Role.DAEMON), SetClock(0))
    assert "hush" not in str(refusal.value)


@pytest.mark.slow
def test_six_monitors_at_one_address_fit_into_the_250_messages_of_a_day(counted_ntfy, tmp_path):
    settings, clock = settings_for(tmp_path, counted_ntfy.apprise_url), SetClock(time.time())
    dead_man = DeadMan(settings, StateFolder(None, "bridge", Role.DAEMON), clock)

    async def a_day():
        for _ in range(24 * 60):
            await dead_man.send()
            clock.advance(60)
        return await dead_man.topic.allowance()

    assert asyncio.run(a_day()).messages == 36


@pytest.mark.slow
def test_a_limit_that_others_used_up_shows_on_the_message_and_in_doctor(counted_ntfy, telegram, tmp_path):
    def spend(count):
        with httpx.Client() as client:
            return [client.post(f"{counted_ntfy.url}/neighbour", content="hi").status_code for _ in range(count)]

    home = ("--home", copy_home("gateway-0.19.0", tmp_path))
    env = telegram.env | counted_ntfy.dead_man_env(tmp_path, after="1h")
    assert run_bridge("once", *home, env=env).returncode == 0 and "Dead-man" not in telegram.chat.pinned.text
    assert spend(250)[-2:] == [200, 429]
    for _ in range(2):
        run_bridge("once", *home, env=env | {"HERMES_BRIDGE_DEAD_MAN_AFTER": "50m"})
    shown = telegram.chat.pinned.text
    assert "⚠️ Dead-man: ntfy's limit is used up" in shown and "A false report of a dead monitor may come at" in shown
    settings = settings_for(tmp_path, counted_ntfy.apprise_url)
    channel = check_channel(ChannelSettings(tmp_path / "url", "ntfy"))
    for finding in (*check_heartbeat(settings), channel):
        assert (finding.level, "limit is used up" in finding.text) == (Level.FAILED, True)


@pytest.mark.slow
def test_doctor_warns_of_a_dead_man_that_takes_most_of_the_limit(counted_ntfy, tmp_path):
    found = [check_heartbeat(settings_for(tmp_path, counted_ntfy.apprise_url, after=each)) for each in ("1h", "15m")]
    assert [finding.level for [finding] in found] == [Level.PASSED, Level.WARNING]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "is_wrong"),
    [(Response(200, "OK (not found)"), True), (Response(404, "not found"), True), (Response(200, "OK"), False)],
)
def test_a_heartbeat_that_healthchecks_drops_shows_on_the_message_and_in_doctor(telegram, tmp_path, response, is_wrong):
    home = ("--home", copy_home("gateway-0.19.0", tmp_path))
    with Canned(response) as service:
        env = telegram.env | {"HERMES_BRIDGE_HEARTBEAT_URL": f"{service.url}/5bf66975"}
        with start_bridge("run", *home, env=env | {"HERMES_BRIDGE_PERIOD": "1s"}) as bridge:
            bridge.wait_for(lambda: len(service.requests) > 2, "three heartbeats")
            assert ("⚠️ Heartbeat: " in telegram.chat.pinned.text) == is_wrong
            [said] = [row for row in run_bridge("doctor", *home, env=env).stdout.splitlines() if "Heartbeat:" in row]
    assert said.startswith("✓") != is_wrong
