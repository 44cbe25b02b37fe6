"""A running bridge between the real engine, whose agent answers as if in a Discord thread, and a stand-in Discord."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.channels.discord.api import BLUE, GREEN, RED
from tests.support.discord import BOT_TOKEN, THREAD, WEBHOOK_TOKEN, FakeDiscord
from tests.support.gateway_engine import both_engines
from tests.support.homes import copy_home
from tests.support.model import MODEL
from tests.support.plugin import ENABLED, install
from tests.support.programs import run_bridge, start_bridge

# What the gateway does for a message from Discord, but for the connection to it.
TURN = """
import os
from pathlib import Path
from gateway.session_context import set_session_vars
from hermes_cli.plugins import discover_plugins, invoke_hook
from run_agent import AIAgent

Path(os.environ["PID_FILE"]).write_text(str(os.getpid()))
discover_plugins()
set_session_vars(platform="discord", chat_id=os.environ["THREAD"], thread_id=os.environ["THREAD"])
agent = AIAgent(
    base_url=os.environ["MODEL_URL"], api_key="none", provider="custom", model=os.environ["MODEL"],
    platform="discord", enabled_toolsets=["terminal"], quiet_mode=True,
)
agent.run_conversation(os.environ["MESSAGE"])
# It leaves as the engine's own programs do; 0.22 hangs in an ordinary exit.
invoke_hook("on_session_finalize", session_id=agent.session_id, platform="discord", reason="shutdown")
os._exit(0)
"""


@pytest.fixture
def discord():
    with FakeDiscord() as server:
        yield server
    assert server.violations == []


@pytest.fixture(scope="module")
def agent(make_gateway):
    """Never started: it lends its home and its model."""
    gateway = make_gateway(config=ENABLED)
    install(gateway.home, "--turn-cards")
    return gateway


@pytest.fixture
def begin_turn(agent, tmp_path):
    with ThreadPoolExecutor() as pool:

        def begin(message):
            env = {"THREAD": THREAD, "MODEL": MODEL, "MODEL_URL": f"{agent.model.url}/v1", "MESSAGE": message}
            env["PID_FILE"] = str(tmp_path / "pid")
            return pool.submit(agent.engine.run, agent.home, "-c", TURN, env=env, ports=[agent.model.port])

        yield begin


def wait_for_colour(bridge, discord, colour, card=0):
    bridge.wait_for(lambda: discord.messages[card:] and discord.messages[card].embed["color"] == colour, "the card")


@both_engines
def test_three_tools_give_one_green_card_and_a_failed_turn_a_red_one(agent, begin_turn, discord):
    with start_bridge("run", "--home", agent.home, env=discord.bot_env) as bridge:
        with agent.model.held():
            turn = begin_turn("RUN echo zebra RUN echo two RUN echo three")
            wait_for_colour(bridge, discord, BLUE)
        assert turn.result().returncode == 0
        wait_for_colour(bridge, discord, GREEN)
        (card,) = discord.messages
        assert card.channel == THREAD and card.text.count("`terminal`") == 3
        assert "zebra" not in repr(card.versions)

        agent.model.fail = (401, "no such key")
        try:
            begin_turn("hello").result()
        finally:
            agent.model.fail = None
        wait_for_colour(bridge, discord, RED, card=1)
        assert bridge.stop() == 0
    assert len(discord.messages) == 2
    assert BOT_TOKEN not in bridge.output and THREAD not in bridge.output


@both_engines
def test_a_card_ends_red_after_kill_9_of_both_sides(agent, begin_turn, discord, tmp_path):
    with agent.model.held(), start_bridge("run", "--home", agent.home, env=discord.bot_env) as bridge:
        turn = begin_turn("hello")
        wait_for_colour(bridge, discord, BLUE)
        bridge.kill()
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        turn.result()
    with start_bridge("run", "--home", agent.home, env=discord.bot_env) as bridge:
        wait_for_colour(bridge, discord, RED)
    assert len(discord.messages) == 1


def test_a_hanging_discord_holds_up_no_telegram_edit(discord, telegram, tmp_path):
    discord.hang = True
    home = copy_home("stores-0.19.0", tmp_path)
    with start_bridge(
        "run", "--home", home, "--period", "0.2", env=telegram.env | discord.webhook_env(tmp_path)
    ) as run:
        run.wait_for(lambda: discord.requests and telegram.methods.count("editMessageText") >= 5, "five edits")
        assert len(discord.requests) == 1
        assert run.stop() == 0


def test_a_webhook_alone_gets_the_screen_and_alerts_until_it_is_deleted(discord, tmp_path):
    words = ("once", "--home", copy_home("stores-0.19.0", tmp_path), "--log-level", "debug")
    env = discord.webhook_env(tmp_path) | {"HERMES_BRIDGE_ALERTS_AFTER": "0"}
    assert [run_bridge(*words, env=env).returncode for _ in range(2)] == [0, 0]
    screen, alert = discord.messages
    assert len(screen.versions) == 2 and "Needs attention" in screen.text and "Cron" in alert.text
    discord.webhook_deleted = True
    for done in (run_bridge(*words, env=env) for _ in range(2)):
        assert done.returncode == 1 and "the webhook was deleted" in done.stderr
        assert WEBHOOK_TOKEN not in done.stderr
