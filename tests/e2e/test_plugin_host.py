"""The plugin under `plugins.isolation: host`, which only the fork has."""

from contextlib import closing

import psutil
import pytest

from tests.support.gateway_engine import FORK
from tests.support.plugin import ENABLED, install, wait_for_status, watch_home

pytestmark = [pytest.mark.fork, pytest.mark.parametrize("engine", [FORK], indirect=True, scope="module")]


def test_it_reports_the_gateways_turns_from_the_host_and_the_details_say_what_is_lost(make_gateway, tmp_path):
    gateway = make_gateway(config={"plugins": ENABLED["plugins"] | {"isolation": "host"}})
    install(gateway.home)
    gateway.start()
    with closing(watch_home(gateway.home, log_timezone="UTC")) as watch:
        gateway.wait_for(lambda: watch.scrape().value("hermes_agent_plugin_up") == 1, "the plugin's report")
        screen = watch.scrape().screen
        assert "plugins.isolation: host" in screen and "reports nothing" not in screen

        gateway.say(f"RUN rm -rf {tmp_path}/absent")
        wait_for_status(gateway.home, lambda status: status.state == "attention")
        gateway.ask("/deny")
        wait_for_status(gateway.home, lambda status: status.state == "idle")

        [host] = (each for each in psutil.Process(gateway.pid).children() if "plugin_host" in str(each.cmdline()))
        host.kill()  # Hermes starts another
        gateway.wait_for(lambda: (gateway.home / "logs/agent.log").read_text().count("Plugin host started") == 2, "it")
        gateway.ask("hello")
        gateway.wait_for(lambda: watch.scrape().value("hermes_agent_plugin_up") == 1, "the new host's report")
        assert (watch.scrape().issues(), watch.scrape().health) == (set(), "healthy")

        with gateway.model.held():
            gateway.say("hello")
            wait_for_status(gateway.home, lambda status: status.turns)
            gateway.kill()
            wait_for_status(gateway.home, lambda status: status.state == "offline" and not status.turns)
