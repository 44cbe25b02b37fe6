"""The counters against what the stand-in model served to a real gateway."""

import sqlite3
import sys
from contextlib import closing

import pytest

from exporter.base.clock import DAY
from exporter.hermes.processes import SystemProcesses
from tests.support.gateway_engine import both_engines
from tests.support.scraping import Watch
from tests.support.waiting import wait_for


def counted(seen):
    tokens = (seen.value("hermes_tokens_total", token_type=kind) for kind in ("input", "output", "cache_read"))
    return seen.value("hermes_model_calls_total"), *tokens


def settled(watch, gateway):
    """The scrape that agrees with the model. A side call is stored a moment after the turn."""

    def served():
        model = gateway.model.served
        return model.calls, model.input_tokens, model.output_tokens, model.cache_read_tokens

    def agreeing():
        seen = watch.scrape()
        assert (counted(seen)[0] or 0) <= served()[0], seen
        return counted(seen) == served() and gateway.model.started == served()[0] and seen

    return wait_for(agreeing, "the counters", show=lambda: f"{served()}\n{watch.scrape()}")


@both_engines
def test_counters_equal_what_the_model_served_through_retries_deletions_and_restarts(gateway, tmp_path):
    watch = Watch(gateway.home, state_dir=tmp_path / "state", processes=SystemProcesses())
    assert watch.scrape().source("usage").state == "ok"

    gateway.ask("RUN echo one RUN echo two")
    gateway.wait_for(lambda: any(not call.main for call in gateway.model.calls), "the call for the title")
    gateway.ask("hello")
    seen = settled(watch, gateway)
    assert seen.value("hermes_model_calls_total", platform="telegram") >= 5
    assert seen.value("hermes_tool_calls_total", tool="terminal") == 2
    assert seen.value("hermes_sessions_started_total", platform="telegram") == 1

    gateway.ask("/retry")
    assert settled(watch, gateway).value("hermes_tool_calls_total") == 2

    watch.close()
    gateway.ask("RUN echo three")
    watch = watch.restarted()
    before = settled(watch, gateway)
    assert before.value("hermes_tool_calls_total") == 3

    gateway.run_python("""
        from hermes_state import SessionDB
        database = SessionDB()
        for session in database.list_sessions_rich():
            assert database.delete_session(session["id"])
        database.vacuum()
    """)
    after = settled(watch, gateway)
    assert counted(after) == counted(before)
    assert after.value("hermes_usage_calls", period="stored") == 0
    assert after.value("hermes_usage_calls", period="hour") == counted(before)[0]
    assert after.issues("database") == set()

    gateway.restart()
    gateway.ask("RUN echo four")
    assert settled(watch, gateway).value("hermes_tool_calls_total") == 4
    watch.close()


@both_engines
def test_a_turn_in_last_week_s_session_counts_now(gateway):
    gateway.ask("hello")
    with closing(sqlite3.connect(gateway.home / "state.db", timeout=30)) as database, database:
        week = (7 * DAY,)
        database.execute(
            "UPDATE session_model_usage SET first_seen = first_seen - ?1, last_seen = last_seen - ?1", week
        )
    with closing(Watch(gateway.home)) as watch:
        before = watch.scrape()
        gateway.ask("hello again")
        wait_for(lambda: watch.scrape().value("hermes_model_calls_total"), "the call")
        after = watch.scrape()
    gained = after.value("hermes_usage_tokens", period="hour") - before.value("hermes_usage_tokens", period="hour")
    assert gained == after.value("hermes_tokens_total") >= 1050


@pytest.mark.skipif(sys.platform != "linux", reason="open files are read from /proc")
def test_unlinking_a_live_gateway_s_wal_is_critical(gateway):
    gateway.ask("hello")
    with closing(Watch(gateway.home, processes=SystemProcesses())) as watch:
        assert watch.scrape().issues("database") == set()
        (gateway.home / "state.db-wal").unlink()
        assert ("database_wal_deleted", "") in watch.scrape().issues("database")
