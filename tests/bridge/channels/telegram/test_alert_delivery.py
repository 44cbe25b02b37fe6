import struct

from bridge.channels.interface import Confirmed
from exporter.screen.document import Document, bold, line
from tests.support import telegram_faults as faults


def test_an_alert_rings_only_when_asked_to(telegram, bridge):
    bridge.alert("Down", ring=True)
    bridge.alert("Disk is low")
    assert [(message.text, message.silent) for message in telegram.chat.unpinned] == [
        ("Down", False),
        ("Disk is low", True),
    ]


def test_a_recovery_replies_to_its_alert_and_arrives_even_if_that_was_deleted(telegram, bridge):
    sent = bridge.alert("Down")
    bridge.alert("Up", reply_to=sent.message_id)
    original, reply = telegram.chat.messages
    assert reply.reply_to == original.id
    telegram.chat.delete(original)
    assert isinstance(bridge.alert("Up", reply_to=sent.message_id), Confirmed)


def test_a_recovery_in_a_new_chat_does_not_reply_to_a_strangers_message(telegram, bridge):
    sent = bridge.alert("Down")
    other = telegram.add_chat(-4000000001, "group")
    other.post("has the same id as the alert")
    bridge.restart(alerts={"chat_id": str(other.id)})
    bridge.alert("Up", reply_to=sent.message_id)
    assert (other.messages[-1].text, other.messages[-1].reply_to) == ("Up", None)


def test_alerts_go_to_the_topic_of_the_status_message_or_to_their_own(bridge, group):
    bridge.alert("first")
    bridge.restart(telegram={"chat_id": str(group.id), "thread_id": 7}, alerts={"thread_id": 8})
    bridge.alert("second")
    assert [message.thread_id for message in group.messages] == [7, 8]


def test_an_alert_whose_html_is_refused_goes_as_plain_text(telegram, bridge):
    telegram.fail(faults.BAD_MARKUP, times=1)
    bridge.alert("Down")
    assert [(message.text, message.html) for message in telegram.chat.messages] == [("Down", False)]


def test_an_alert_that_got_no_answer_is_not_confirmed_but_may_have_arrived(telegram, bridge):
    telegram.fail(faults.ANSWER_LOST, times=1)
    outcome = bridge.alert("Down")
    assert (outcome.cause, outcome.maybe_sent) == ("network", True)


def test_a_wrong_alert_chat_does_not_hold_up_the_screen(bridge):
    bridge.restart(alerts={"chat_id": "-4000000404"})
    assert bridge.alert("Down").cause == "chat_not_found"
    assert isinstance(bridge.tick(), Confirmed)


def test_after_a_long_outage_alerts_go_as_soon_as_the_screen_does(telegram, bridge):
    bridge.tick()
    telegram.fail(faults.BAD_GATEWAY)
    for _ in range(20):
        bridge.tick()
        bridge.alert("Down")
    telegram.recover()
    bridge.tick()
    assert isinstance(bridge.alert("Down"), Confirmed)


PNG = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 800, 600)


def send_picture(bridge, lines, picture=PNG):
    document = Document((line(bold("Report")), *(line("A line of the report"),) * lines), picture=picture)
    assert isinstance(bridge.runner.run(bridge.channel.alert(document, ring=False)), Confirmed)
    return [(message.photo, message.text.count("\n")) for message in bridge.server.chat.messages]


def test_a_picture_goes_out_as_a_photo_with_the_text_under_it(bridge):
    assert send_picture(bridge, 5) == [(PNG, 5)]


def test_a_text_too_long_for_a_caption_arrives_whole_before_its_photo(bridge):
    assert send_picture(bridge, 60) == [(None, 60), (PNG, 0)]


def test_a_picture_that_telegram_refuses_costs_only_the_picture(bridge):
    assert send_picture(bridge, 5, b"not a picture") == [(None, 5)]
