"""Every message gets its answer. tests/e2e/test_unanswered_messages.py has the real gateways."""

import json
import sqlite3
from contextlib import closing

import pytest

from exporter.base.clock import DAY, MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.turns.issues import Lapse
from tests.support.alerting import Bench
from tests.support.chat_log import Chat, play, write
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch

A, B, D = Chat(), Chat(424218), Chat(424219, "discord")
GROUP = Chat(-424217, kind="group", suffix=":424218")
ROOM = Chat("!424217:example.org", "matrix", "group", suffix=":@u:example.org")
TOPIC = Chat(session="topic", suffix=":7")
RAISED = {("message_unanswered", "telegram")}


@pytest.fixture
def stage(tmp_path):
    """With a real engine's empty database."""
    stage = Stage(tmp_path, NOW)
    stage.write("config.yaml", {"model": {"provider": "p", "default": "m"}})
    (copy_home("gateway-0.22.2", tmp_path / "sample") / "state.db").replace(stage.home / "state.db")
    for table in ("messages", "delivery_obligations"):
        sql(stage, f"DELETE FROM {table}")
    return stage


def sql(stage, statement, *parameters):
    with closing(sqlite3.connect(stage.home / "state.db")) as database, database:
        database.execute(statement, parameters)


def record(stage, minutes_ago, role, *tools, session=A.session, parent=None, content="PRIVATE"):
    sql(
        stage,
        "INSERT OR IGNORE INTO sessions (id, source, started_at, parent_session_id) VALUES (?, ?, 0, ?)",
        *(session, "subagent" if parent else "telegram", parent),
    )
    calls = json.dumps([{"function": {"name": tool}} for tool in tools]) if tools else None
    finish = None if role != "assistant" else "tool_calls" if tools else "stop"
    columns = "session_id, role, content, tool_calls, finish_reason, timestamp"
    row = session, role, content, calls, finish, NOW - 60 * minutes_ago
    sql(stage, f"INSERT INTO messages ({columns}) VALUES (?, ?, ?, ?, ?, ?)", *row)


def deliver(stage, minutes_ago, state, chat=A):
    columns = "obligation_id, session_key, platform, chat_id, content, state, created_at, updated_at"
    row = chat.key, chat.platform, str(chat.id), state, *[NOW - 60 * minutes_ago] * 2
    sql(stage, f"INSERT INTO delivery_obligations ({columns}) VALUES (random(), ?, ?, ?, 'PRIVATE', ?, ?, ?)", *row)


def working(minutes, chat=A):
    return [chat.call(), 5, chat.tool(300)] * (minutes // 5)


def said(text):
    return text, "INFO", ""


UNANSWERED = {  # the script, the minutes after which it is overdue, and why
    "made and not sent": ([*A.begins, A.call(), A.ended()], 10, Lapse.UNSENT),
    "ready and not sent": ([*A.begins, A.call(), A.ended(), A.ready()], 10, Lapse.UNSENT),
    "dropped": ([A.received, A.ready(0, 0)], 10, Lapse.DROPPED),
    "dropped by an earlier stop": ([*A.begins, A.ended("interrupted_by_user"), A.ready(0, 0)], 10, Lapse.DROPPED),
    "heard, and never passed on": ([*A.good, A.heard], 10, Lapse.DROPPED),
    "three failed calls, then nothing": ([*A.begins, *[A.failed_call] * 3], 10, Lapse.HANGS),
    "a turn that never starts": ([A.received], 10, Lapse.HANGS),
    "a call after a tool never returns": ([*A.begins, A.call(), A.tool()], 10, Lapse.HANGS),
    "a tool that never returns": ([*A.begins, A.call()], 30, Lapse.HANGS),
    "an apology": (A.apology, 10, Lapse.FAILED),
    "a crash": ([*A.begins, (f"Agent error in session {A.key}", "ERROR", ""), A.sent], 10, Lapse.FAILED),
    "a shutdown": ([*A.begins, A.ended("interrupted_by_system(x)"), A.ready(1, 0)], 10, Lapse.INTERRUPTED),
    "a queued turn hangs": ([*A.begins, A.heard, A.ended(), A.followed_up, A.sent, A.started], 10, Lapse.HANGS),
    "while another chat works": ([*A.begins, *B.good], 10, Lapse.HANGS),
    "in a topic, while another works": ([*A.begins, *TOPIC.good, *TOPIC.begins, TOPIC.stop], 10, Lapse.HANGS),
    "while a job works": ([*A.begins, *Chat("x", "cron").good[2:5]], 10, Lapse.HANGS),
}
QUIET = {
    "answered": A.good,
    "a slow local model": [*A.begins, 5, A.failed_call, 5, A.call(300), A.tool(), 5, *A.is_answered],
    "streamed": [*A.begins, A.call(), A.ended(), A.streamed, A.ready()],
    "silence": [*A.begins, A.call(), A.ended(), A.ready(), A.silent],
    "a slash command": [*A.good, A.sent],
    "/stop": [*A.begins, A.call(), A.stop, A.ended("interrupted_by_user")],
    "/stop of a turn that does not listen": [*A.begins, A.heard, A.stop],
    "a group message that the gateway ignores": [*GROUP.good, GROUP.heard],
    "a stranger's message": [B.heard],
    "a message that a plugin takes": [
        *A.good,
        A.heard,
        said(f"pre_gateway_dispatch skip: reason=PRIVATE platform=telegram chat={A.id}"),
    ],
    "a message that the gateway answers itself": [*A.good, A.heard, A.sent],
    "interrupted by the next": [*A.begins, A.heard, A.ended("interrupted_by_user"), A.started, *A.is_answered],
    "queued": [*A.begins, A.heard, A.ended(), A.followed_up, A.started, *A.is_answered],
    "taken into the running turn": [*A.begins, A.heard, *A.is_answered],
    "an apology, then an answer": [*A.apology, *A.good],
    "two new chats whose turns start in the other order": [
        *(A.received, B.received, B.started, A.started),
        *(*B.is_answered, 1, *A.is_answered),
    ],
    "two topics of one chat": [*A.begins, *TOPIC.good, 1, *A.is_answered],
    "a room with colons in its id": [*ROOM.begins, ROOM.ended(), ROOM.streamed, ROOM.ready()],
    "a picture": [*A.begins, A.ended(), A.ready(), said("[Telegram] extract_images found 1 image(s) in response")],
    "a spoken reply": [*A.begins, A.ended(), A.ready(), said("TTS audio saved: PRIVATE (9 bytes, provider: x)")],
    "a session that compression renames": [
        *A.begins,
        said(f"context compression started: session={A.session} messages=9"),
        *Chat(session="child").is_answered,
    ],
    "a notice of Hermes' own that it drops": [
        said(f"Watch pattern notification — injecting for telegram chat={A.id} thread=None"),
        A.received,
    ],
    "an end that only a newer Hermes knows": [*A.begins, A.ended("new_reason"), A.ready(), A.sent],
    "the terminal": [Chat("local-ab", "local").received, Chat("local-ab", "local").ready()] * 2,
}


@pytest.mark.parametrize("case", UNANSWERED)
def test_a_message_with_no_answer_is_a_warning_until_its_chat_gets_one(stage, case):
    script, minutes, lapse = UNANSWERED[case]
    write(stage, script, then=minutes - 0.5)
    with closing(Watch(stage.home, now=NOW, log_timezone="UTC")) as watch:
        assert watch.scrape().issues("turns") == set()
        watch.clock.advance(MINUTE)
        stage.now += MINUTE
        seen = watch.scrape()
        issue = seen.issue("message_unanswered")
        assert (seen.issues("turns"), issue.severity, issue.reason) == (RAISED, "warning", lapse)
        for script, issues in ((B.good + D.good, RAISED), ([A.stop, *A.begins], RAISED), (A.is_answered, set())):
            watch.clock.advance(MINUTE)
            stage.now += MINUTE
            write(stage, script)
            assert watch.scrape().issues("turns") == issues


@pytest.mark.parametrize("case", QUIET)
def test_what_needs_no_answer_or_got_one_is_quiet(stage, case):
    seen = play(stage, QUIET[case], then=45)
    assert (seen.issues("turns"), seen.source("turns").state) == (set(), "ok")
    assert (seen.value("hermes_turns_total", outcome="provider") or 0) == QUIET[case].count(A.gave_up)


@pytest.mark.slow
@pytest.mark.parametrize("case", [*UNANSWERED, *QUIET])
def test_a_look_after_every_line_gives_what_one_look_at_the_end_does(stage, case):
    def verdict(seen):
        return {issue.reason for issue in seen.installation.issues if issue.source == "turns"}, [
            (row.label("outcome"), row.value) for row in seen.rows("hermes_turns_total")
        ]

    with closing(Watch(stage.home, clock=stage.clock, log_timezone="UTC", disabled=["usage", "database"])) as watch:
        for step in [*(QUIET.get(case) or UNANSWERED[case][0]), 45]:
            stage.clock.advance(1 if isinstance(step, tuple) else 60 * step)
            stage.now = stage.clock.now()
            write(stage, [step])
            seen = watch.scrape()
    assert verdict(seen) == verdict(play(stage))


@pytest.mark.parametrize(
    ("script", "issues"),
    [
        ([*A.begins, *[5, A.failed_call] * 3], set()),
        ([*A.begins, *[5, A.failed_call] * 15], RAISED),
        ([*A.begins, *working(120)], set()),
        ([*A.apology, *A.begins, *working(20)], set()),
        ([*A.begins, *working(35), A.heard, *working(25)], set()),
        (
            [*A.begins, A.heard, ("Delivered /steer to agent after tool batch (9", "INFO", A.session), *working(60)],
            set(),
        ),
        ([A.received, A.ready(0, 0), 4] * 2 + [A.received, 4], RAISED),
    ],
    ids=[
        "retries",
        "endless retries",
        "long work",
        "work since",
        "not long behind",
        "steered",
        "asked again and again",
    ],
)
def test_work_keeps_a_message_waiting(stage, script, issues):
    assert play(stage, script).issues("turns") - {("turns_failing", "")} == issues


def test_two_messages_behind_an_hours_work_are_critical_unless_the_turn_took_them_in(stage):
    seen = play(stage, [*A.begins, *working(10), A.heard, A.heard, *working(50)])
    issue = seen.issue("message_unanswered")
    assert (issue.severity, issue.reason) == ("critical", Lapse.BEHIND) and "2 messages" in seen.screen
    record(stage, 49, "user")
    assert play(stage).issues("turns") == set()


@pytest.mark.parametrize(
    ("script", "severity"),
    [
        ([*A.begins, A.ended()] * 2, "critical"),
        ([*A.begins, A.heard, A.ended("interrupted_by_user"), A.started], "critical"),
        ([*A.begins, *B.begins], "critical"),
        ([*A.begins, *GROUP.good, *B.begins], "warning"),
    ],
)
def test_two_in_a_row_are_critical(stage, script, severity):
    assert play(stage, script, then=11).issue("message_unanswered").severity == severity


def test_one_rings_once_and_ends_after_a_day(stage):
    seen = play(stage, A.begins, then=11)
    (alert,) = Bench().ticks(5, seen.installation)
    assert alert.ring and "/stop" in alert.text
    stage.now += DAY
    assert play(stage).issues("turns") == set()


def test_an_entry_outlasts_thousands_of_other_turns(stage):
    others = [line for number in range(1000) for line in Chat(number).good]
    seen = play(stage, [*A.begins, A.ended(), *others])
    assert seen.issues("turns") == RAISED and seen.value("hermes_chat_unanswered_messages") == 1


@pytest.mark.parametrize("other", [B, TOPIC], ids=["chat", "topic"])
def test_a_chat_that_fails_twice_is_failing_while_another_works(stage, other):
    seen = play(stage, [*A.apology, *other.good] * 2, then=11)
    assert seen.issues("turns") == {("turns_failing", ""), *RAISED}
    (alert,) = Bench().ticks(5, seen.installation)
    assert "Chat turns are failing: one chat on telegram" in alert.text
    assert play(stage, A.good).issues("turns") == set()


def test_a_failing_chat_that_is_left_for_another_is_forgotten_after_a_day(stage):
    assert play(stage, [*A.apology * 2, 24 * 60, *B.good]).issues("turns") == set()


@pytest.mark.parametrize(
    ("rows", "config", "issues"),
    [
        ([("assistant", "terminal")], {}, RAISED),
        ([("assistant", "terminal")], {"approvals": {"timeout": 3600}}, set()),
        ([("assistant", "clarify")], {}, set()),
        ([("assistant", "clarify")], {"agent": {"clarify_timeout": 600}}, RAISED),
        ([("assistant", "clarify"), ("tool",)], {}, RAISED),
    ],
)
def test_a_turn_may_wait_for_its_owner_as_long_as_hermes_does(stage, rows, config, issues):
    stage.write("config.yaml", config)
    for row in rows:
        record(stage, 45, *row)
    assert play(stage, [*A.begins, A.call()], then=45).issues("turns") == issues


def test_the_second_of_two_tools_and_a_helper_are_work_too(stage):
    record(stage, 20, "assistant", "terminal", "delegate_task")
    record(stage, 19.99, "tool")
    assert play(stage, [*A.begins, A.call(), A.tool()], then=20).issues("turns") == set()
    stage.now += 15 * MINUTE
    assert play(stage).issues("turns") == RAISED
    record(stage, -10, "assistant", session="helper", parent=A.session)
    assert play(stage).issues("turns") == set()


@pytest.mark.parametrize("proof", ["a file", "a delivery"])
def test_the_database_tells_of_a_send_that_is_not_logged(stage, proof):
    deliver(stage, 30, "delivered")
    assert play(stage, [*A.begins, A.ended(), A.ready()], then=20).issues("turns") == RAISED
    if proof == "a file":
        record(stage, 20, "assistant", content="MEDIA:/PRIVATE.pdf")
    else:
        deliver(stage, 19, "delivered")
    assert play(stage).issues("turns") == set()


@pytest.mark.parametrize("state", ["failed", "attempting", "abandoned"])
def test_an_answer_that_does_not_arrive_is_none_though_another_chat_gets_its_own(stage, state):
    write(stage, B.good, then=30)
    deliver(stage, 20, state)
    seen = play(stage, A.good, then=20)
    assert seen.value("hermes_chat_last_heard_timestamp_seconds", platform="telegram") == NOW - 20 * MINUTE - 5
    assert seen.value("hermes_chat_last_answered_timestamp_seconds", platform="telegram") == NOW - 30 * MINUTE
    deliver(stage, 15, "delivered", B)
    assert play(stage, B.good, then=15).issue("message_unanswered").reason == Lapse.UNDELIVERED
    assert play(stage, QUIET["streamed"]).issues("turns") == set()


def test_an_apology_that_is_delivered_is_no_answer(stage):
    deliver(stage, 20, "delivered")
    seen = play(stage, A.apology, then=20)
    assert seen.issues("turns") == RAISED and seen.value("hermes_chat_last_answered_timestamp_seconds") is None


@pytest.mark.parametrize("form", ["no start and no end", "no end", "only old errors"])
def test_a_log_that_does_not_tell_of_good_turns_is_unknown(stage, form):
    good = [A.received, *[A.started] * (form == "no end"), A.ready(), A.sent]
    if form == "no end":
        record(stage, 21 * 24 * 60 + 0.02, "assistant")
    script = [("API call failed after 3 retries.", "ERROR", "")] * 2 + good * 3 * (form != "only old errors")
    seen = play(stage, script, then=21 * 24 * 60)
    assert (seen.issues("turns"), seen.source("turns").state) == (set(), "unknown")
    assert "old Hermes" in seen.source("turns").reason
    assert play(stage, A.good).source("turns").state == "ok"


@pytest.mark.parametrize("before", [[], A.good], ids=["first turns", "after a good one"])
def test_a_chat_too_long_to_compress_is_failing_though_its_old_answers_were_stored_again(stage, before):
    compression = said(f"context compression started: session={A.session} messages=19")
    record(stage, 3 / 60, "assistant")
    seen = play(stage, before + [*A.begins, A.failed_call, compression, A.failed_call, A.ready(), A.sent] * 2)
    assert (seen.issues("turns"), seen.source("turns").state) == ({("turns_failing", "")}, "ok")


def test_chats_that_write_at_once_again_and_again_all_count_as_answered(stage):
    chats = a, b, c = Chat(1), Chat(2), Chat(3)
    received = [chat.received for chat in chats]
    together = [*received, c.started, a.started, b.started, a.ended(), b.ended(), c.ended()]
    together += [line for chat in (b, a, c) for line in (chat.ready(), chat.sent)]
    apart = [*received, *(chat.started for chat in chats), *a.is_answered, *b.is_answered, *c.is_answered]
    seen = play(stage, [*together, 5, *apart], then=45)
    assert (seen.issues("turns"), seen.value("hermes_turns_total", outcome="answered")) == (set(), 6)
    assert seen.value("hermes_turns_total", outcome="provider") == 0
