"""Starts of a real gateway that leave misleading traces."""

from contextlib import closing

from tests.support.gateway_engine import both_engines
from tests.support.plugin import watch_home
from tests.support.served_profile import MULTIPLEX, ServedProfile

LAST_WORDS = """
import logging

def complain(record):
    if str(record.msg).startswith("Stopping gateway"):
        logging.getLogger("run_agent").warning("Session DB append_message failed: database disk image is malformed")
        logging.getLogger("tools.mcp_tool").warning("MCP server 'x' failed after 5 reconnection attempts, parking")
    return True

def register(ctx):
    logging.getLogger("gateway.run").addFilter(complain)
"""


@both_engines
def test_after_replace_only_the_new_gateways_own_lines_count(make_gateway):
    gateway = make_gateway(config={"plugins": {"enabled": ["last-words", "broken"]}})
    gateway.add_plugin("last-words", LAST_WORDS)
    gateway.add_plugin("broken", "raise RuntimeError")
    gateway.start()
    gateway.start(replace=True)
    gateway.ask("hello")
    assert "database disk image is malformed" in (gateway.home / "logs/errors.log").read_text()
    with closing(watch_home(gateway.home, log_timezone="UTC")) as watch:
        gateway.wait_for(lambda: watch.scrape().value("hermes_gateway_heartbeat_timestamp_seconds"), "a heartbeat")
        assert watch.scrape().issues() == {("plugin_failed", "broken")}
    gateway.kill()


def test_a_second_profile_with_the_same_token_leaves_the_platform_up(make_gateway):
    with ServedProfile("studio") as studio:
        gateway = make_gateway(config=MULTIPLEX, ports=studio.ports)
        studio.create(gateway)
        (studio.home / ".env").write_text((gateway.home / ".env").read_text())
        gateway.start()
        gateway.ask("hello")
        assert gateway.state()["platforms"]["telegram"]["state"] == "disconnected"
        with closing(watch_home(gateway.home, log_timezone="UTC", gateway={"platform_grace": "1s"})) as watch:
            seen = watch.scrape()
        assert seen.issues() == {("feature_failing", "other profiles")}
        assert seen.value("hermes_platform_up", platform="telegram") == 1
        gateway.kill()
