"""Channels through Apprise, against real ntfy and a real SMTP server."""

import asyncio
import email
import email.policy
import json
import logging
import subprocess
import sys

import httpx
import pytest
from aiosmtpd.controller import Controller

from bridge.channels.apprise import SERVICE
from bridge.channels.interface import Confirmed
from bridge.channels.registry import open_channels
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.screen.document import Document, line, name
from exporter.sdk.checkup import Level
from tests.support.homes import copy_home
from tests.support.loopback import Canned, LoopbackServer, Response
from tests.support.ntfy import Ntfy
from tests.support.programs import clean_env, free_port, run_bridge, start_bridge

pytestmark = pytest.mark.slow

ODD = "<b>x</b> *y* [z](a) @all & é"
ALERT = Document((line("🔴 Job failed: ", name(ODD)), line("Since noon")))
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture(scope="module")
def ntfy_server(tmp_path_factory):
    with Ntfy(tmp_path_factory.mktemp("ntfy")) as server:
        yield server


@pytest.fixture
def ntfy(ntfy_server, tmp_path):
    ntfy_server.topic = f"hush-{tmp_path.name}"
    return ntfy_server


@pytest.fixture
def mailbox():
    class Mailbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    box, port = Mailbox(), free_port()
    box.url = f"mailto://127.0.0.1:{port}?from=bridge@example.org&to=hush@example.org"
    server = Controller(box, hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    yield box
    server.stop()


def listed(folder, **urls):
    for key, url in urls.items():
        (folder / key).write_text(url)
    return [{"name": key, "url_file": str(folder / key)} for key in urls]


def opened(channels, clock=None):
    settings = settings_from({"bridge": {"channels": channels}})
    return open_channels(settings, StateFolder(None, "bridge", Role.DAEMON), clock or SetClock(0))


@pytest.fixture
def send(tmp_path):
    def send(url, message=ALERT, ring=True):
        [channel] = opened(listed(tmp_path, phone=url))
        return asyncio.run(channel.alert(message, ring=ring))

    return send


def test_ntfy_gets_names_as_typed_and_only_what_rings_is_loud(ntfy, send):
    for url in (ntfy.apprise_url, f"\ufeff<{ntfy.apprise_url}?priority=max>\r\n\r\n"):
        assert [send(url, ring=ring) for ring in (True, False)] == [Confirmed()] * 2
    assert [each["priority"] for each in ntfy.messages()] == [4, 2, 5, 2]
    assert {each["message"] for each in ntfy.messages()} == {f"🔴 Job failed: {ODD}\nSince noon"}


@pytest.mark.parametrize("word", ["job", "задача", "🔥"])
def test_a_long_alert_is_shortened_and_does_not_become_a_file(ntfy, send, word):
    send(ntfy.apprise_url, Document(tuple(line(f"{number} ", name(word * 9)) for number in range(500))))
    [message] = ntfy.messages()
    assert "attachment" not in message and message["message"].endswith("more lines left out")


def test_a_picture_is_attached_and_one_that_is_refused_costs_only_the_picture(ntfy, send, tmp_path):
    report = Document(ALERT.lines, picture=PNG)
    send(ntfy.apprise_url, report)
    [message] = ntfy.messages()
    assert httpx.get(message["attachment"]["url"]).content == PNG and "\nSince noon" in message["message"]
    with Ntfy(tmp_path, attachment_cache_dir=None) as bare:
        assert send(bare.apprise_url, report) == Confirmed()
        assert [ODD in each["message"] for each in bare.messages()] == [True]


def test_a_mail_has_the_first_line_as_its_subject_and_names_stay_text(mailbox, send):
    send(mailbox.url, Document(ALERT.lines, picture=PNG))
    send(f"{mailbox.url}&format=html", ring=False)
    plain, html = mailbox
    assert (plain["Subject"], plain["Importance"], html["Importance"]) == (f"🔴 Job failed: {ODD}", "high", "low")
    assert ODD in plain.get_body(("plain",)).get_content()
    assert [each.get_content() for each in plain.iter_attachments()] == [PNG]
    assert "&lt;b&gt;x&lt;/b&gt;" in html.get_body(("html",)).get_content()


def test_in_a_chat_that_draws_markdown_a_name_is_no_markup_and_no_mention(send):
    with Canned(Response(200, "ok")) as chat:
        send(f"mmost://127.0.0.1:{chat.port}/hush")
    text = json.loads(chat.requests[0].body)["text"]
    assert r"\*y\*" in text and r"\[z\]" in text and "@all" not in text


@pytest.mark.parametrize(("status", "cause"), [(401, "denied"), (429, "limit"), (500, "refused")])
def test_a_refusal_has_a_cause_and_the_url_is_in_no_log(send, caplog, status, cause):
    caplog.set_level(logging.DEBUG, "bridge")
    with Canned(Response(status, "hush")) as server:
        failed = send(f"json://127.0.0.1:{server.port}/hush")
    assert failed.cause == cause
    assert "phone did not confirm" in caplog.text and "hush" not in caplog.text + failed.advice


def test_a_failing_service_is_not_hammered_and_gets_the_alert_once_it_is_back(tmp_path):
    clock = SetClock(0)
    with Canned(Response(503)) as server:
        [channel] = opened(listed(tmp_path, hook=f"json://127.0.0.1:{server.port}?rto=30"), clock)
        channel.receiver._by_ring[True].request_rate_per_sec = 0
        for _ in range(120):  # ten minutes of looks
            asyncio.run(channel.alert(ALERT, ring=True))
            clock.advance(5)
        assert 10 <= len(server.requests) <= 15
        server.response = Response(200)
        clock.advance(60)
        assert asyncio.run(channel.alert(ALERT, ring=True)) == Confirmed()


class Hanging(LoopbackServer):
    calls = 0

    def answer(self, request):
        self.calls += 1
        self.closing.wait()


def test_no_answer_may_mean_sent_but_no_connection_does_not(send):
    with Hanging() as server:
        silent = send(f"json://127.0.0.1:{server.port}?rto=0.5")
    closed = send(f"json://127.0.0.1:{free_port()}")
    assert [(each.cause, each.maybe_sent) for each in (silent, closed)] == [("timed_out", True), ("network", False)]


def test_a_channel_that_hangs_holds_up_neither_the_others_nor_the_exit_and_loses_nothing(ntfy, mailbox, tmp_path):
    home = copy_home("stores-0.19.0", tmp_path)
    env = {"HERMES_BRIDGE_ALERTS_AFTER": "0"}
    run = ("run", "--home", home, "--period", "1s", "--log-level", "debug")
    with Hanging() as server:
        channels = listed(tmp_path, slow=f"json://127.0.0.1:{server.port}/hush?rto=600", ntfy=ntfy.apprise_url)
        env["HERMES_BRIDGE_CHANNELS"] = json.dumps(channels)
        with start_bridge(*run, env=env) as bridge:
            bridge.wait_for(lambda: server.calls and ntfy.messages(), "an alert on ntfy")
            assert bridge.stop() == 0
        assert server.calls == 1 and "hush" not in bridge.output
    (tmp_path / "slow").write_text(mailbox.url)
    with start_bridge(*run, env=env) as bridge:
        bridge.wait_for(lambda: mailbox, "the alert that waited")
    assert ntfy.messages()[0]["message"].splitlines()[0] == mailbox[0]["Subject"]


def test_test_alert_and_doctor_report_each_channel(ntfy, mailbox, tmp_path):
    channels = listed(tmp_path, ntfy=ntfy.apprise_url, mail=mailbox.url, gone=f"json://127.0.0.1:{free_port()}/hush")
    channels[0]["when"] = "fallback"
    findings = list(SERVICE.check(settings_from({"bridge": {"channels": channels}})))
    assert [each.level for each in findings] == [Level.PASSED, Level.PASSED, Level.FAILED]
    assert (ntfy.messages(scheduled=1), mailbox) == ([], [])

    env = {"HERMES_BRIDGE_CHANNELS": json.dumps(channels)} | ntfy.dead_man_env(tmp_path)
    done = run_bridge("test-alert", "--exporter", "http://127.0.0.1:1", env=env)
    assert (done.returncode, done.stdout.count("confirmed it"), len(ntfy.messages()), len(mailbox)) == (1, 3, 2, 1)
    assert "gone did not confirm: no connection" in done.stderr and "hush" not in done.stderr + str(findings)


def test_doctor_tells_of_a_topic_that_is_closed_to_the_bridge(tmp_path):
    with Ntfy(tmp_path, auth_file=tmp_path / "users.db", auth_default_access="deny-all") as closed:
        [finding] = SERVICE.check(settings_from({"bridge": {"channels": listed(tmp_path, a=closed.apprise_url)}}))
    assert (finding.level, "denies access" in finding.text) == (Level.FAILED, True)


@pytest.mark.parametrize(
    "typed",
    ["", "\n", "hush", "nosuch://hush", "https://127.0.0.1/hush", "ntfy://127.0.0.1/hush!", "json://[hush", "a\nhush"],
)
def test_a_file_without_a_usable_url_is_refused_by_the_channels_name(tmp_path, typed):
    with pytest.raises(SetupError, match="the channel `phone`") as refusal:
        opened(listed(tmp_path, phone=typed))
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("channels", "complaint"),
    [
        ([{"name": "a", "url_file": "ntfy://127.0.0.1/hush"}], "not the URL itself"),
        (["ntfy://127.0.0.1/hush"], "not the URL itself"),
        ([{"name": "a", "url_file": "/"}], "the channel `a`"),
        ([{"name": "../a", "url_file": "a"}], "a word of up to 32"),
        ([{"name": "Telegram", "url_file": "a"}], "other than the bridge's own"),
        ([{"name": "Mail", "url_file": "a"}, {"name": "mail", "url_file": "b"}], "two channels named `mail`"),
        ([{"name": "a", "url_file": "a", "when": "never"}], "always, critical, fallback"),
    ],
)
def test_bad_settings_are_refused(channels, complaint):
    with pytest.raises(SetupError, match=complaint) as refusal:
        opened(channels)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("saved", [None, b"", b"nosuch://hush", b"\xff\xd8hush\x80"])
def test_run_exits_2_for_a_file_that_is_missing_empty_unknown_or_no_text(user_home, saved):
    if saved is not None:
        (user_home / "url").write_bytes(saved)
    env = {"HERMES_BRIDGE_CHANNELS": "[{name: phone, url_file: url}]"}
    done = run_bridge("run", "--exporter", "http://127.0.0.1:1", env=env)
    assert (done.returncode, done.stderr.count("\n"), "`phone`" in done.stderr) == (2, 1, True)
    assert "hush" not in done.stderr


def test_with_no_channel_set_apprise_is_not_imported(telegram, tmp_path):
    once = [sys.executable, "-X", "importtime", "-m", "bridge", "once", "--home", copy_home("stores-0.19.0", tmp_path)]
    done = subprocess.run(once, env=clean_env(telegram.env), capture_output=True, text=True)
    assert (done.returncode, " httpx" in done.stderr, " apprise" in done.stderr) == (0, True, False)
