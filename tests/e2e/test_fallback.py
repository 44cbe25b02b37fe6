"""A real bridge that cannot reach Telegram, and real ntfy behind it."""

from tests.bridge.daemon.test_looks import Exporter
from tests.support.ntfy import Ntfy
from tests.support.programs import start_bridge


def test_with_telegram_down_an_alert_and_its_recovery_reach_ntfy_once_each_across_kill_9(telegram, tmp_path):
    with Ntfy(tmp_path) as ntfy, Exporter(tmp_path) as exporter:
        timing = {"HERMES_BRIDGE_ALERTS_AFTER": "0", "HERMES_BRIDGE_ALERTS_FALLBACK_AFTER": "2s"}
        env = telegram.env | ntfy.channel_env(tmp_path, when="fallback") | timing

        def heard():
            return [(each["message"].partition("\n")[0], each["priority"]) for each in ntfy.messages()]

        def run_until(condition, what):
            with start_bridge("run", "--exporter", exporter.url, "--period", "0.5", env=env) as bridge:
                bridge.wait_for(condition, what)
                scrapes = exporter.scrapes
                bridge.wait_for(lambda: exporter.scrapes > scrapes + 8, "the chance to repeat it")
                bridge.kill()

        healthy = exporter.text
        run_until(lambda: telegram.chat.pinned, "the pin")
        with telegram.outage():
            exporter.play("gateway_down")
            run_until(lambda: "Gateway is down" in str(heard()), "the alert")
            run_until(lambda: "cannot be updated" in str(heard()), "word of the outage")
            exporter.text = healthy
            run_until(lambda: "Gateway is back" in str(heard()), "the recovery")
        run_until(lambda: "works again" in str(heard()), "the end of the outage")

        of_the_gateway = [(text[0], priority) for text, priority in heard() if "Gateway" in text]
        assert (of_the_gateway, len(heard())) == ([("🔴", 4), ("✅", 2)], 4), heard()
