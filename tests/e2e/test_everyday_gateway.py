"""A real gateway with nothing else set up: green in everyday use, and loud about rules, the model and lost replies."""

import json
from pathlib import Path

import pytest

from exporter.hermes.processes import SystemProcesses
from tests.support.gateway_engine import both_engines
from tests.support.gateway_network import Isolation, can_make_namespace
from tests.support.programs import run_bridge
from tests.support.scraping import Watch

pytestmark = both_engines


@pytest.fixture(scope="module")
def watch(gateway):
    watch = Watch(gateway.home, processes=SystemProcesses(), log_timezone="UTC")
    yield watch
    watch.close()


def assert_green(gateway, network):
    env = {}
    prefix = ()
    if network == "absent":
        if not can_make_namespace():
            pytest.skip("this machine allows no network namespace")
        with Isolation([]) as isolation:
            prefix = isolation.command([])
        env["HERMES_EXPORTER_OFFLINE"] = "false"
    done = run_bridge("status", "--format", "json", "--home", gateway.home, env=env, prefix=prefix)
    status = json.loads(done.stdout)
    assert (status["status"], status["issues"]) == ("healthy", []), done.stdout


def wait_for_issues(gateway, watch, source, issues):
    gateway.wait_for(lambda: watch.scrape().issues(source) == issues, f"{source} to have {issues}", timeout=60)
    return watch.scrape()


def refused_calls(gateway):
    return sum(call.main and call.status == 429 for call in gateway.model.calls)


def start_anew(gateway):
    seen = len(gateway.telegram.sent)
    gateway.say("/new")
    gateway.wait_for(lambda: gateway.telegram.sent[seen:], "the answer to /new")
    gateway.ask("hello again")


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(config={"approvals": {"destructive_slash_confirm": False}})
    gateway.start()
    return gateway


@pytest.mark.parametrize("network", ["offline", "absent"])
def test_idle_is_green(gateway, network):
    assert_green(gateway, network)


@pytest.mark.parametrize("network", ["offline", "absent"])
def test_normal_use_is_green(gateway, watch, network):
    gateway.ask("RUN echo one RUN ls /nonexistent")
    assert_green(gateway, network)
    seen = watch.scrape()
    assert {seen.source(name).state for name in ("telegram", "replies", "providers", "rules")} == {"ok"}, seen
    assert seen.value("hermes_telegram_last_inbound_timestamp_seconds")


def test_editing_the_rules_is_outdated_until_a_new_session_has_a_turn(gateway, watch):
    rules = Path(gateway.engine.env(gateway.home)["HOME"], "AGENTS.md")
    gateway.ask("hello")
    rules.write_text("# Rules\nAnswer briefly.\nPRIVATE-TEXT\n")
    assert watch.scrape().issues() == {("rules_not_loaded", "telegram")}
    start_anew(gateway)
    assert watch.scrape().rows("hermes_rules_info", state="loaded", file="AGENTS.md")

    rules.write_text("# Rules\nAnswer briefly.\n")
    gateway.ask("hello")
    seen = watch.scrape()
    sent_to_the_model = [call.messages[0]["content"] for call in gateway.model.calls if call.main]
    assert "PRIVATE-TEXT" in sent_to_the_model[-1]
    assert seen.issues() == {("rules_outdated", "telegram")}
    assert "PRIVATE" not in seen.text + seen.screen
    start_anew(gateway)
    assert watch.scrape().issues() == set()


def test_a_failing_model_is_critical_until_it_answers(gateway, watch):
    gateway.ask("hello")
    gateway.model.fail = (429, "PRIVATE-TEXT")
    try:
        for refused in range(1, 6):
            gateway.say("hello")
            gateway.wait_for(lambda count=refused: refused_calls(gateway) == count, "a refused call")
            gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")
        seen = wait_for_issues(gateway, watch, "providers", {("provider_failing", "custom")})
    finally:
        gateway.model.fail = None
    assert seen.value("hermes_provider_failures_total", provider="custom", status="429") == refused_calls(gateway)
    assert seen.health == "critical"
    assert "PRIVATE" not in seen.text
    gateway.ask("hello")
    wait_for_issues(gateway, watch, "providers", set())


def test_a_refused_reply_is_lost_until_the_next_one_arrives(gateway, watch):
    gateway.telegram.fail["sendMessage"] = (400, "Bad Request: PRIVATE-TEXT")
    try:
        gateway.say("hello")
        seen = wait_for_issues(gateway, watch, "replies", {("reply_lost", "telegram")})
    finally:
        gateway.telegram.fail.clear()
    assert seen.value("hermes_telegram_errors_total", type="send") == 1
    assert "PRIVATE" not in seen.text
    gateway.ask("hello")
    wait_for_issues(gateway, watch, None, set())
