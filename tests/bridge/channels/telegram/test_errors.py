"""One test or more for each thing that Telegram can answer."""

import logging

import pytest

from bridge.channels.interface import Confirmed, Failed
from exporter.screen.document import Document, line, name
from tests.support import telegram_faults as faults
from tests.support.loopback import Canned, Response

LONG = Document((line("🟢 Long"),), ((tuple(line(f"line {number} " + "x" * 50) for number in range(200)),),))


def described(fault):
    return getattr(fault, "description", None) or getattr(fault, "name", None)


def test_not_modified_counts_as_confirmed(telegram, bridge):
    bridge.tick(LONG)
    now = bridge.clock.now()
    assert isinstance(bridge.tick(LONG), Confirmed)
    assert telegram.calls[-1].fault == faults.NOT_MODIFIED
    assert bridge.channel.last_confirmed_at == now


@pytest.mark.parametrize("fault", [None, faults.MESSAGE_ID_INVALID], ids=described)
def test_a_deleted_message_is_sent_and_pinned_again_once_and_says_so(telegram, bridge, fault):
    bridge.tick()
    telegram.chat.delete(telegram.chat.pinned)
    if fault:
        telegram.fail(fault, "editMessageText", times=1)
    assert isinstance(bridge.tick(), Confirmed)
    assert "was deleted" in telegram.chat.pinned.text
    bridge.restart()
    bridge.ticks(2)
    [message] = telegram.chat.messages
    assert "was deleted" not in message.text
    assert "Sent anew 2m ago" in message.text


def test_a_message_that_cannot_be_edited_is_replaced_once_only(telegram, bridge):
    bridge.tick()
    telegram.fail(faults.CANNOT_EDIT, "editMessageText")
    first, *later = bridge.ticks(20)
    assert isinstance(first, Confirmed)
    assert {outcome.cause for outcome in later} == {"cannot_edit"}
    assert len(telegram.chat.messages) == 2
    assert "could not be edited" in telegram.chat.pinned.text


@pytest.mark.parametrize("fault", [faults.BAD_MARKUP, faults.bad_request("ENTITY_DATE_INVALID")], ids=described)
def test_refused_html_is_plain_in_the_same_tick_and_tried_again_12_ticks_later(telegram, bridge, fault):
    bridge.tick()
    telegram.fail(fault, "editMessageText", times=1)
    forms = []
    for _ in range(13):
        assert isinstance(bridge.tick(), Confirmed)
        forms.append(telegram.chat.pinned.html)
        bridge.restart()
    assert forms == [False] * 12 + [True]
    assert len(telegram.chat.messages) == 1


@pytest.mark.parametrize("html", [True, False])
def test_a_hostile_name_is_shown_as_typed_and_is_not_tappable(telegram, bridge, html):
    hostile = "<b>Q&A</b> @ops /new run.py"
    telegram.fail(faults.BAD_MARKUP, "sendMessage", times=0 if html else 1)
    bridge.tick(Document((line("🟡 Warning"), line("- ", name(hostile)))))
    message = telegram.chat.pinned
    assert message.html == html
    assert hostile in message.text.replace("\u2060", "")
    assert message.shown.tappable == []


@pytest.mark.parametrize(
    ("fault", "method"),
    [
        (faults.SEND_TOO_LONG, "sendMessage"),
        (faults.EDIT_TOO_LONG, "editMessageText"),
        (faults.TEXT_TOO_LONG, "editMessageText"),
    ],
)
def test_a_text_refused_as_too_long_is_shortened(telegram, bridge, fault, method):
    if method == "editMessageText":
        bridge.tick()
    telegram.fail(fault, method, times=1)
    assert isinstance(bridge.tick(LONG), Confirmed)
    assert 1000 < len(telegram.chat.pinned.text) <= 2048
    assert "more lines left out" in telegram.chat.pinned.text


def test_shortening_gives_up_in_the_end(telegram, bridge):
    telegram.fail(faults.SEND_TOO_LONG, "sendMessage")
    assert bridge.tick(LONG).cause == "too_long"
    assert telegram.methods.count("sendMessage") == 4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (faults.CHAT_NOT_FOUND, "chat_not_found"),
        (faults.BLOCKED, "shut_out"),
        (faults.KICKED, "shut_out"),
        (faults.NOT_A_MEMBER, "shut_out"),
        (faults.USER_DEACTIVATED, "shut_out"),
        (faults.GROUP_DELETED, "shut_out"),
        (faults.NEVER_STARTED, "shut_out"),
        (faults.CANNOT_SEND, "shut_out"),
        (faults.UNAUTHORIZED, "bad_token"),
        (faults.NOT_FOUND, "bad_url"),
    ],
    ids=described,
)
def test_a_fault_that_needs_a_person_keeps_the_message_is_logged_once_and_retried_slowly(
    telegram, bridge, caplog, fault, cause
):
    bridge.tick()
    telegram.fail(fault)
    outcomes = bridge.ticks(10)
    assert {(outcome.cause, bool(outcome.advice)) for outcome in outcomes} == {(cause, True)}
    assert telegram.methods.count("editMessageText") == 2
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    telegram.recover()
    assert isinstance(bridge.tick(), Confirmed)
    assert len(telegram.chat.messages) == 1


def test_a_group_that_became_a_supergroup_is_followed_and_remembered(telegram, bridge):
    supergroup = telegram.add_chat(-1009876543210, "supergroup")
    telegram.chat.migrated_to = supergroup.id
    assert isinstance(bridge.tick(), Confirmed)
    bridge.restart()
    bridge.tick()
    assert supergroup.messages == [supergroup.pinned]
    assert len(supergroup.pinned.earlier) == 1
    assert telegram.chat.messages == []


def test_a_migration_that_an_alert_discovers_moves_the_status_message_too(telegram, bridge):
    bridge.tick()
    supergroup = telegram.add_chat(-1009876543210, "supergroup")
    telegram.chat.migrated_to = supergroup.id
    assert isinstance(bridge.alert("Down"), Confirmed)
    bridge.tick()
    assert [message.text[:6] for message in supergroup.messages] == ["Down", "🟢 Tick"]


@pytest.mark.parametrize("fate", ["deleted", "closed"])
def test_a_lost_topic_is_reported_and_nothing_spills_into_general(bridge, group, fate):
    group.topics.discard(7) if fate == "deleted" else group.closed_topics.add(7)
    assert {outcome.cause for outcome in [*bridge.ticks(7), bridge.alert("Down")]} == {"topic_gone"}
    assert group.messages == []


def test_without_the_right_to_pin_it_keeps_editing_warns_once_and_pins_when_allowed(bridge, group, caplog):
    group.can_pin = False
    assert all(isinstance(outcome, Confirmed) for outcome in bridge.ticks(62))
    [message] = group.messages
    assert "Not pinned" in message.text
    assert len(caplog.records) == 1
    group.can_pin = True
    bridge.clock.advance(3600)
    bridge.ticks(2)
    assert group.pinned is message
    assert "Not pinned" not in message.text


def test_a_flood_limit_holds_every_call_even_across_a_restart(telegram, bridge):
    bridge.tick()
    telegram.fail(faults.flood(200), times=1)
    assert bridge.tick().cause == "flood"
    calls = len(telegram.calls)
    bridge.restart()
    assert {each.cause for each in (bridge.alert("Down"), *bridge.ticks(2), bridge.tick(final=True))} == {"flood"}
    assert len(telegram.calls) == calls
    assert isinstance(bridge.tick(), Confirmed)


def test_a_clock_set_back_does_not_prolong_a_flood_limit(telegram, bridge):
    telegram.fail(faults.flood(5), times=1)
    bridge.tick()
    bridge.clock.jump(-86400)
    assert isinstance(bridge.tick(), Confirmed)


@pytest.mark.parametrize("method", ["editMessageText", "pinChatMessage"])
@pytest.mark.parametrize(
    "fault",
    [faults.SERVER_ERROR, faults.BAD_GATEWAY, faults.DROPPED, faults.ANSWER_LOST, faults.PROXY_PAGE],
    ids=described,
)
def test_an_unanswered_edit_or_pin_is_repeated_at_the_next_tick(telegram, bridge, fault, method):
    telegram.fail(fault, method, times=1)
    assert isinstance(bridge.ticks(3)[-1], Confirmed)
    assert telegram.methods.count(method) == 2
    assert telegram.chat.messages == [telegram.chat.pinned]


def test_a_read_timeout_fails_the_tick_and_keeps_the_message(telegram, bridge):
    bridge.tick()
    bridge.restart(timeout=0.2)
    telegram.fail(faults.HANGS)
    assert bridge.tick().cause == "network"
    telegram.recover()
    bridge.restart()
    assert isinstance(bridge.tick(), Confirmed)
    assert len(telegram.chat.messages) == 1


def test_sends_that_may_have_arrived_are_repeated_ever_more_slowly(telegram, bridge):
    telegram.fail(faults.ANSWER_LOST, "sendMessage")
    assert bridge.tick().maybe_sent
    bridge.ticks(29)
    assert len(telegram.chat.messages) == 5  # at ticks 1, 2, 4, 8 and 16


def test_a_refused_connection_sent_nothing_so_the_next_tick_tries_again(telegram, bridge):
    with telegram.outage():
        outcomes = [*bridge.ticks(5), bridge.alert("Down")]
    assert {(outcome.cause, outcome.maybe_sent) for outcome in outcomes} == {("network", False)}
    assert isinstance(bridge.tick(), Confirmed)


@pytest.mark.parametrize(
    "response",
    [
        Response(200, "<html>Sign in</html>", "text/html"),
        Response(200, {"ok": True, "result": True}),
        Response(200, []),
        Response(403, "<html>Denied</html>", "text/html"),
    ],
)
def test_an_answer_that_is_not_telegrams_is_a_failure(bridge, response):
    with Canned(response) as impostor:
        bridge.restart(telegram={"api_url": impostor.url})
        outcome = bridge.tick()
    assert isinstance(outcome, Failed)
    assert outcome.cause == "bad_answer"


def test_a_page_in_place_of_the_answer_to_an_edit_is_no_confirmation(bridge):
    bridge.tick()
    with Canned(Response(200, {"ok": True, "result": {}})) as impostor:
        bridge.restart(telegram={"api_url": impostor.url})
        assert isinstance(bridge.tick(), Failed)
