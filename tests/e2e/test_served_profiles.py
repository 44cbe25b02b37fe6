"""A real gateway that serves a second profile, which has a bot and a model of its own."""

from contextlib import closing

import pytest

from tests.support.gateway_engine import FORK, both_engines
from tests.support.plugin import ENABLED, install, status_of, wait_for_status, watch_home
from tests.support.served_profile import MULTIPLEX, ServedProfile

pytestmark = both_engines


@pytest.fixture(scope="module")
def studio(make_gateway):
    with ServedProfile("studio") as studio:
        gateway = make_gateway(config=MULTIPLEX | ENABLED, ports=studio.ports)
        studio.create(gateway, ENABLED)
        install(gateway.home)
        install(studio.home)
        gateway.start()
        yield studio


@pytest.fixture(scope="module")
def watch(studio):
    with closing(watch_home(studio.gateway.home, log_timezone="UTC")) as watch:
        watch.scrape()
        studio.ask("hello")  # first, for then 0.19 copies its log into the profile
        studio.gateway.ask("hello")
        yield watch


def faults(watch):
    seen = watch.scrape()
    dark = {(each.name, name) for each in seen.installation.profiles for name, s in each.sources.items() if s.is_unread}
    return dark | {(issue.profile, issue.kind) for issue in seen.installation.issues}


def keeper(studio):
    """0.19 keeps the sessions, the log and the plugins of all profiles in the root."""
    return "studio" if studio.gateway.engine is FORK else "default"


def test_two_healthy_profiles_raise_nothing_and_no_call_is_counted_twice(studio, watch):
    def counted():
        seen = watch.scrape()
        return sum(seen.value("hermes_model_calls_total", name) or 0 for name in ("default", "studio"))

    models = studio.model, studio.gateway.model
    studio.gateway.wait_for(lambda: counted() == sum(model.served.calls for model in models), "every call", timeout=30)
    assert faults(watch) == set()


def test_a_served_profiles_turn_is_shown_once(studio):
    wait_for_status(studio.gateway.home, lambda status: status.state == "idle")
    with studio.model.held():
        studio.telegram.receive("hello")
        status = wait_for_status(studio.gateway.home, lambda status: status.turns)
        assert (status.state, [turn.profile for turn in status.turns]) == ("busy", [keeper(studio)])
    wait_for_status(studio.gateway.home, lambda status: status.state == "idle")


def test_a_served_profiles_failing_model_is_one_issue(studio, watch):
    studio.model.fail = (400, "no such model")
    try:
        while sum(call.main and call.status == 400 for call in studio.model.calls) < 5:
            studio.ask("hello", expect="")
        studio.gateway.wait_for(lambda: status_of(watch).state == "degraded", "a degraded agent", timeout=30)
        assert faults(watch) == {(keeper(studio), "provider_failing"), (keeper(studio), "turns_failing")}
    finally:
        studio.model.fail = None
    studio.ask("hello")
    studio.gateway.wait_for(lambda: not faults(watch), "the recovery", timeout=30)


def test_a_reply_that_one_bot_lost_stays_lost_when_the_other_bot_delivers(studio, watch):
    studio.telegram.fail["sendMessage"] = (403, "Forbidden: bot was blocked by the user")
    try:
        studio.telegram.receive("hello")
        studio.gateway.wait_for(lambda: ("studio", "reply_lost") in faults(watch), "a lost reply", timeout=60)
        studio.gateway.ask("hello")
        assert {name for name, kind in faults(watch) if kind == "reply_lost"} == {"studio"}
    finally:
        studio.telegram.fail.clear()


def test_each_plugin_reports_the_adapter_of_its_own_profile(studio, watch):
    def gates():
        seen = watch.scrape()
        return [seen.value("hermes_agent_telegram_send_gate_open", name) for name in ("default", "studio")]

    both_open = [1, 1 if studio.gateway.engine is FORK else None]
    studio.gateway.wait_for(lambda: gates() == both_open, "open gates", timeout=30)
    studio.gateway.telegram.fail["getUpdates"] = (502, "Bad Gateway")
    studio.gateway.wait_for(lambda: gates() == [0, both_open[1]], "the root's gate alone to shut", timeout=60)
