"""A real gateway whose usage becomes unusual. Its past is turns that it ran, moved back in time."""

import sqlite3
import time
from contextlib import closing

import pytest

from exporter.base.clock import DAY, HOUR, SetClock
from exporter.sources import usage
from tests.support.alerting import Bench
from tests.support.gateway_engine import both_engines
from tests.support.scraping import Watch

pytestmark = both_engines

_CONFIG = {
    "model": {"context_length": 2_000_000},
    "memory": {"nudge_interval": 0},  # 0.19 stores no usage for its review of every tenth turn
    "approvals": {"destructive_slash_confirm": False},
}


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(config=_CONFIG)
    gateway.model.prompt_tokens, gateway.model.usd_per_token = 20_000, 1e-5
    gateway.start()
    for _ in range(3):
        gateway.ask("hello")
        turn_back(gateway, DAY)
    turn_back(gateway, DAY)
    return gateway


def turn_back(gateway, seconds):
    def is_stored():
        calls = database.execute("SELECT total(api_call_count) FROM session_model_usage").fetchone()[0]
        return calls == gateway.model.started and any(not call.main for call in gateway.model.calls)

    with closing(sqlite3.connect(gateway.home / "state.db", timeout=30)) as database, database:
        gateway.wait_for(is_stored, "every call in the database", timeout=30)
        database.execute("UPDATE messages SET timestamp = timestamp - ?", (seconds,))
        database.execute("UPDATE session_model_usage SET first_seen = first_seen - ?", (seconds,))
        database.execute("UPDATE session_model_usage SET last_seen = last_seen - ?", (seconds,))


class Owner:
    def __init__(self, gateway):
        self.gateway, self.bench, self.alerts = gateway, Bench(), []
        self.watch = Watch(gateway.home, clock=SetClock(time.time()), sources=[usage.SOURCE])

    def look(self, later=0):
        self.watch.clock.advance(time.time() + later - self.watch.clock.now())
        seen = self.watch.scrape()
        self.alerts += (alert.text for alert in self.bench.ticks(10, seen.installation))
        return seen

    def wait_for(self, words):
        return self.gateway.wait_for(lambda: words in (seen := self.look()).screen and seen, words, timeout=30)


def test_a_flood_of_turns_is_one_alert_that_ends_with_it(gateway):
    owner = Owner(gateway)
    assert owner.look().issues() == set()
    for _ in range(10):
        gateway.ask("hello")
    seen = owner.wait_for("Usage is unusual: telegram (10 times the usual turns, on mock-model; in 24h ~$2.0")
    assert seen.health == "warning" and len(owner.alerts) == 1
    assert owner.look(1.2 * HOUR).health == "healthy"
    assert len(owner.alerts) == 2 and "Usage is no longer unusual" in owner.alerts[1]
    turn_back(gateway, 2 * DAY)


def test_a_turn_of_many_large_calls_is_seen_at_the_first_look_and_ends_with_cheap_turns(gateway):
    gateway.ask("/new", expect="")
    gateway.model.prompt_tokens = 160_000
    gateway.ask(" ".join(f"RUN echo {number}" for number in range(7)))
    turn_back(gateway, HOUR)
    gateway.model.prompt_tokens = 20_000
    owner = Owner(gateway)
    reason = owner.look().issue("usage_unusual").reason
    assert "times the usual calls per turn" in reason and "times the usual prompt size" in reason
    for _ in range(3):
        assert len(owner.alerts) == 1
        gateway.ask("hello")
        owner.look()
    gateway.ask("hello")  # one more than it takes
    owner.wait_for("Healthy")
    assert len(owner.alerts) == 2 and "Usage is no longer unusual" in owner.alerts[1]
