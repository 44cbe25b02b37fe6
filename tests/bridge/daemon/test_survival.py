"""What must not end a running bridge, and what a change of its settings must not repeat or leave behind."""

import json
import socket
import threading

import httpx
import pytest

from tests.support.homes import copy_home
from tests.support.loopback import Canned, LoopbackServer, Response
from tests.support.ntfy import Ntfy
from tests.support.programs import free_port, is_listening, run_bridge, start_bridge
from tests.support.telegram import OWN_TOKEN, TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path):
    """Its gateway is dead, so there is an alert to send."""
    return copy_home("gateway-0.19.0", tmp_path)


@pytest.fixture
def configure(user_home, home):
    file = user_home / ".config" / "hermes-exporter" / "config.yaml"
    file.parent.mkdir(parents=True)

    def write(**bridge):
        bridge = {"look_every": "0.3s", "alerts": {"after": 0}} | bridge
        file.write_text(json.dumps({"exporter": {"home": str(home)}, "bridge": bridge}))

    write()
    return write


def shows(bridge, chat, text, absent="\0"):
    bridge.wait_for(lambda: chat.pinned and text in chat.pinned.text and absent not in chat.pinned.text, text)


def edits(bridge, telegram, count):
    enough = telegram.methods.count("editMessageText") + count
    bridge.wait_for(lambda: telegram.methods.count("editMessageText") >= enough, "more edits")


def channel(file, server, name="pager"):
    file.write_text(server.url.replace("http", "json", 1))
    return [{"name": name, "url_file": str(file)}]


def test_a_broken_secret_or_a_lost_home_ends_nothing_and_a_changed_secret_is_read_again(
    telegram, configure, home, tmp_path
):
    chat, file = telegram.chat, tmp_path / "pager.url"
    with Canned(Response(500)) as first, Canned(Response(200)) as second:
        channels = channel(file, first)
        configure(channels=channels)
        with start_bridge("run", env=telegram.env) as bridge:
            bridge.wait_for(lambda: first.requests, "a try at the first URL")
            file.write_text("")
            configure(channels=channels, period="2m")
            shows(bridge, chat, "bridge.channels.pager.url_file")
            channel(file, second)
            bridge.wait_for(lambda: second.requests, "the alert at the new URL")
            shows(bridge, chat, "Updated every 2m", absent="old settings still hold")

            home.rename(tmp_path / "unmounted")
            configure(channels=channels, period="3m")
            shows(bridge, chat, "old settings still hold")
            assert bridge.stop() == 0


def test_another_bots_token_in_the_file_leaves_no_calm_message_behind(telegram, configure, tmp_path):
    (file := tmp_path / "token").write_text(TOKEN)
    configure(telegram={"token_file": str(file)}, alerts={"enabled": False})
    with start_bridge("run", env=telegram.env | {"HERMES_BRIDGE_TELEGRAM_TOKEN": None}) as bridge:
        old = bridge.wait_for(lambda: telegram.chat.pinned)
        file.write_text(OWN_TOKEN)
        bridge.wait_for(lambda: telegram.chat.pinned is not old, "the new bot's message")
        assert "Monitor stopped" in old.text


def test_when_no_settings_can_be_opened_the_message_says_so_and_the_bridge_keeps_trying(telegram, configure, tmp_path):
    chat, file = telegram.chat, tmp_path / "pager.url"
    with Canned(Response(200)) as pager:
        configure(channels=channel(file, pager))
        with start_bridge("run", env=telegram.env) as bridge:
            shows(bridge, chat, "Updated every 1m")
            file.unlink()
            configure(discord={"turn_cards": True})  # that it has no token shows only once it is opened
            shows(bridge, chat, "Monitor stopped")
            configure(period="2m")
            shows(bridge, chat, "Updated every 2m", absent="Monitor stopped")


class SlowService(LoopbackServer):
    def __init__(self):
        self.alerts, self.may_answer = [], threading.Event()
        super().__init__()

    def answer(self, request):
        self.alerts.append(request)
        self.may_answer.wait(120)
        return Response(200)


def test_neither_new_settings_during_a_slow_send_nor_a_new_name_repeat_an_alert(telegram, configure, tmp_path):
    chat, file = telegram.chat, tmp_path / "pager.url"
    with SlowService() as pager:
        configure(channels=channel(file, pager), period="1s")
        with start_bridge("run", env=telegram.env) as bridge:
            bridge.wait_for(lambda: pager.alerts, "the alert")
            configure(channels=[{"name": "pager", "url_file": str(file)}], period="0.5s")
            edits(bridge, telegram, 4)
            pager.may_answer.set()
            shows(bridge, chat, "Updated every 0.5s")
            edits(bridge, telegram, 4)
            assert len(pager.alerts) == 1

            configure(channels=[{"name": "beeper", "url_file": str(file)}], period="0.4s")
            shows(bridge, chat, "Updated every 0.4s")
            edits(bridge, telegram, 6)
            assert len(pager.alerts) == 1


def test_a_dead_man_that_is_moved_or_removed_takes_its_message_along(telegram, configure, tmp_path):
    def waiting(topic):
        ntfy.topic = topic
        return len(ntfy.waiting())

    file = tmp_path / "dead-man.url"
    with Ntfy(tmp_path) as ntfy:
        file.write_text(f"{ntfy.url}/first")
        configure(dead_man={"ntfy_url_file": str(file)})
        with start_bridge("run", env=telegram.env) as bridge:
            bridge.wait_for(lambda: waiting("first"), "a scheduled message")
            file.write_text(f"{ntfy.url}/second")
            configure(dead_man={"ntfy_url_file": str(file)})
            bridge.wait_for(lambda: (waiting("first"), waiting("second")) == (0, 1), "the move", timeout=20)
            assert bridge.stop() == 0
        configure()
        assert (waiting("second"), run_bridge("once", env=telegram.env).returncode, waiting("second")) == (1, 0, 0)


@pytest.mark.parametrize("program", ["exporter", "bridge"])
def test_a_taken_port_is_named_and_tried_again_while_the_watch_goes_on(telegram, configure, program):
    port = free_port()
    env = telegram.env | {f"HERMES_{program.upper()}_LISTEN": f"127.0.0.1:{port}"}
    with socket.create_server(("127.0.0.1", port)) as taken, start_bridge("run", env=env) as bridge:
        shows(bridge, telegram.chat, f"{program}.listen")
        bridge.wait_for(lambda: telegram.chat.unpinned, "the alert")
        assert f"127.0.0.1:{port} is in use" in run_bridge("doctor", env=env).stdout
        taken.close()
        shows(bridge, telegram.chat, "Updated every", absent=f"{program}.listen")
        assert is_listening(port) and httpx.get(f"http://127.0.0.1:{port}/-/healthy").is_success
