"""A real gateway and a real bridge, worked from the phone alone."""

import json

import pytest

from tests.support.gateway_engine import both_engines
from tests.support.plugin import ENABLED, install
from tests.support.programs import free_port, start_bridge

pytestmark = both_engines


@pytest.fixture(scope="module")
def listen():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def gateway(make_gateway, listen):
    gateway = make_gateway(config=ENABLED, ports=[int(listen.partition(":")[2])])
    install(gateway.home, listen=listen)
    gateway.start()
    return gateway


def test_health_answers_in_the_agents_chat_with_no_call_to_the_model(gateway, telegram, listen):
    assert "⚪" in gateway.ask("/health", expect="No bridge runs")
    with start_bridge("run", "--home", gateway.home, env=telegram.env | {"HERMES_BRIDGE_LISTEN": listen}) as bridge:
        bridge.wait_for(lambda: telegram.chat.pinned, "the pinned message")
        assert "🟢" in gateway.ask("/health", expect="Healthy")
    assert gateway.model.started == 0


def test_a_killed_gateway_is_restarted_by_two_taps(gateway, telegram, tmp_path):
    # This test stands in for the service manager, which starts the gateway when the action asks it to.
    request, chat, updates = tmp_path / "restart-me", telegram.chat, telegram.updates
    command = ["sh", "-c", f"touch {request}; while [ -e {request} ]; do sleep 0.1; done"]
    restart = {"label": "Restart the gateway", "command": command, "for": ["gateway_down"], "timeout": "4m"}
    settings = {"ACTIONS": json.dumps({"restart": restart}), "ALERTS_AFTER": "1s", "LOOK_EVERY": "0.5s"}
    env = telegram.own_env | {f"HERMES_BRIDGE_{name}": value for name, value in settings.items()}

    def message(words):
        return bridge.wait_for(lambda: [each for each in chat.unpinned if words in each.text], words, timeout=120)[-1]

    with start_bridge("run", "--home", gateway.home, env=env) as bridge:
        gateway.say("RUN sleep 8")
        gateway.wait_for(lambda: gateway.state().get("active_agents") == 1, "a turn")
        updates.say("/do restart")
        updates.tap(message("1 turn is running now"), "Cancel")
        gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")

        gateway.kill()
        alert = message("🔴 Gateway is down")
        updates.tap(alert, "Restart the gateway")
        question = bridge.wait_for(lambda: [each for each in chat.messages if each.reply_to == alert.id], "a question")[
            0
        ]
        assert question.text == "Restart the gateway?" and not request.exists()
        updates.tap(question, "Confirm")
        bridge.wait_for(request.exists, "the action")
        gateway.start()
        request.unlink()

        message("exit code 0")
        message("The issue has ended")
        recovery = bridge.wait_for(
            lambda: [each for each in chat.messages if each.reply_to == alert.id][1:], "recovery"
        )
        assert recovery[0].text.startswith("✅")
        bridge.wait_for(lambda: not alert.buttons, "the end of the alert's buttons")
        assert bridge.stop() == 0
    assert gateway.ask("hello")
