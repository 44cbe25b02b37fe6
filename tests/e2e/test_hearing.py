"""A real gateway that says it is connected, tested from the phone and the command line."""

import re

from tests.support.gateway_engine import both_engines
from tests.support.programs import start_bridge

pytestmark = both_engines
PASSED = re.compile(r"✅ Telegram: heard after \S+ and answered after \S+\.")


def test_a_deaf_platform_fails_the_test_and_rings_once_and_a_second_test_proves_the_repair(gateway, telegram):
    chat, home = telegram.chat, ("--home", gateway.home)
    env = telegram.own_env | {"HERMES_BRIDGE_ALERTS_AFTER": "1s", "HERMES_BRIDGE_LOOK_EVERY": "1s"}

    def message(words):
        return bridge.wait_for(lambda: [each for each in chat.unpinned if words in each.text], words, timeout=200)[-1]

    with start_bridge("run", *home, env=env) as bridge:
        bridge.wait_for(lambda: chat.pinned and "✓ Telegram" in chat.pinned.text, "a healthy message")
        gateway.telegram.hang.add("getUpdates")
        gateway.wait_for(lambda: ("getUpdates", None) in gateway.telegram.calls, "a poll that hangs")
        telegram.updates.say("/test")
        message("Write to the agent on Telegram now")
        message("nothing was heard in 2 minutes")
        alert = message("🔴 The agent does not hear")
        bridge.wait_for(lambda: "Telegram 🔴 does not hear" in chat.pinned.text, "the row")
        assert chat.pinned.top_line.startswith("🔴") and "Test it" in alert.buttons

        gateway.telegram.hang.clear()
        gateway.restart()
        with start_bridge("test-chat", *home) as command:
            command.wait_for(lambda: "Write to the agent" in command.output, "the request")
            gateway.ask("hello")
            assert command.wait() == 0 and PASSED.search(command.output)
        assert message("✅ The agent hears again").reply_to == alert.id
    assert [each for each in chat.unpinned if not each.silent and "hear" in each.text] == [alert]
