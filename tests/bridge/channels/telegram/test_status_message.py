import asyncio
import json
import shutil
from pathlib import Path

import pytest

from bridge.channels.interface import Confirmed, Failed
from exporter.screen.document import Document, line
from tests.support import telegram_faults as faults
from tests.support.telegram import TOKEN
from tests.support.telegram_chats import BOT_ID, USER

STOPPED = Document((line("⚪ Monitor stopped"),))


def test_one_message_is_sent_and_pinned_silently_then_edited_across_restarts(telegram, bridge):
    bridge.ticks(2)
    bridge.restart()
    assert isinstance(bridge.tick(), Confirmed)
    [message] = telegram.chat.messages
    assert message is telegram.chat.pinned
    assert message.silent and message.html and message.top_line.startswith("🟢 Tick 3")
    assert telegram.methods == ["getChat", "sendMessage", "pinChatMessage", "editMessageText", "editMessageText"]


def test_the_record_is_private_and_holds_the_bot_and_chat_but_no_token(bridge):
    bridge.tick()
    stored = json.loads(bridge.record_file.read_text())
    assert (stored["version"], stored["data"]["bot_id"], stored["data"]["chat"]) == (1, BOT_ID, str(USER))
    assert TOKEN.partition(":")[2] not in bridge.record_file.read_text()
    assert bridge.record_file.stat().st_mode & 0o777 == 0o600


def test_a_record_of_version_1_is_still_understood(telegram, bridge):
    bridge.tick()
    telegram.chat.pins.clear()  # so that only the record can lead to the message
    shutil.copy(Path(__file__).parents[3] / "formats" / "telegram.v1.json", bridge.record_file)
    bridge.restart()
    assert bridge.channel.last_confirmed_at == 1798199940
    bridge.tick()
    assert [len(message.earlier) for message in telegram.chat.messages] == [1]


def test_another_chat_starts_anew_and_leaves_the_old_message_alone(telegram, bridge):
    bridge.tick()
    other = telegram.add_chat(-4000000001, "group")
    other.post("has the same id as the old status message")
    bridge.restart(telegram={"chat_id": str(other.id)})
    bridge.tick()
    assert other.pinned.top_line.startswith("🟢 Tick 2")
    assert telegram.chat.pinned.earlier == []


def test_another_bot_starts_anew_but_a_new_token_of_the_same_bot_does_not(telegram, bridge):
    renewed, other_bot = f"{BOT_ID}:renewed", "555000555:other"
    telegram.tokens |= {renewed, other_bot}
    for token in (TOKEN, renewed, other_bot):
        bridge.restart(token=token)
        bridge.tick()
    assert [(message.sender, len(message.earlier)) for message in telegram.chat.messages] == [
        (BOT_ID, 1),
        (555000555, 0),
    ]


@pytest.mark.parametrize("kind", ["private", "channel"])
def test_with_a_lost_record_our_pinned_message_is_adopted_even_after_a_stop(telegram, bridge, kind):
    telegram.chat.kind = kind
    bridge.tick()
    bridge.tick(STOPPED, final=True)
    bridge.restart(lose_record=True)
    bridge.tick()
    [message] = telegram.chat.messages
    assert message.top_line.startswith("🟢 Tick 2")


def test_a_damaged_record_is_set_aside_and_the_message_adopted(telegram, bridge):
    bridge.tick()
    bridge.record_file.write_text('{"version": 1, "da')
    bridge.restart()
    bridge.tick()
    assert len(telegram.chat.messages) == 1
    assert bridge.record_file.with_suffix(".json.damaged").exists()


def test_a_pinned_reply_of_the_gateway_that_looks_like_the_screen_is_not_adopted(telegram, bridge):
    reply = telegram.chat.post("🟢 Healthy · updated Dec 25 09:40 UTC", sender=BOT_ID)
    telegram.chat.pin(reply)
    bridge.ticks(2)
    assert reply.earlier == []
    assert telegram.chat.pins == {reply.id, reply.id + 1}


def test_a_members_pinned_copy_of_our_message_is_not_adopted(telegram, bridge):
    bridge.tick()
    copy = telegram.chat.post(telegram.chat.pinned.text)
    telegram.chat.pin(copy)
    bridge.restart(lose_record=True)
    bridge.tick()
    assert copy.earlier == []
    assert telegram.chat.pinned.sender == BOT_ID


def test_the_message_of_another_bridge_with_the_same_bot_is_not_adopted(telegram, bridge):
    bridge.tick()
    bridge.restart(lose_record=True, watcher="another machine")
    bridge.tick()
    assert [message.earlier for message in telegram.chat.messages] == [[], []]


def test_nothing_is_sent_while_the_pin_cannot_be_looked_at(telegram, bridge):
    bridge.tick()
    bridge.restart(lose_record=True)
    telegram.fail(faults.BAD_GATEWAY, "getChat", times=1)
    assert [type(outcome) for outcome in bridge.ticks(2)] == [Failed, Confirmed]
    assert len(telegram.chat.messages) == 1


def test_the_pin_is_looked_at_hourly_and_restored(telegram, bridge):
    bridge.tick()
    telegram.chat.pins.clear()
    bridge.ticks(59)
    assert telegram.chat.pinned is None
    bridge.tick()
    assert telegram.chat.pinned is telegram.chat.messages[0]
    assert telegram.methods.count("getChat") == 2


def test_a_pin_that_covers_ours_is_mentioned_and_left_alone(telegram, bridge):
    bridge.tick()
    ours, theirs = telegram.chat.pinned, telegram.chat.post("shopping list")
    telegram.chat.pin(theirs)
    bridge.clock.advance(3600)
    bridge.ticks(2)
    assert "Another pinned message covers" in ours.text
    assert telegram.chat.pinned is theirs
    telegram.chat.delete(theirs)
    bridge.clock.advance(3600)
    bridge.ticks(2)
    assert "covers" not in ours.text


def test_a_pin_in_another_topic_does_not_cover_ours(bridge, group):
    bridge.tick()
    ours = group.pinned
    group.pin(group.post("elsewhere", thread_id=8))
    bridge.clock.advance(3600)
    bridge.ticks(2)
    assert ours.thread_id == 7
    assert "covers" not in ours.text


def test_the_last_screen_makes_no_message_and_is_no_confirmation(telegram, bridge):
    assert isinstance(bridge.tick(STOPPED, final=True), Failed)
    assert telegram.calls == []
    bridge.tick()
    confirmed_at = bridge.channel.last_confirmed_at
    bridge.tick(STOPPED, final=True)
    assert telegram.chat.pinned.top_line.startswith("⚪ Monitor stopped")
    assert bridge.channel.last_confirmed_at == confirmed_at


def test_a_shutdown_during_the_first_send_still_learns_the_messages_id(telegram, bridge):
    async def interrupt():
        tick = asyncio.create_task(bridge.channel.show(bridge.screen))
        while "sendMessage" not in telegram.methods:
            await asyncio.sleep(0)
        tick.cancel()
        await bridge.channel.show(lambda _: STOPPED, final=True)

    bridge.runner.run(interrupt())
    bridge.restart()
    bridge.tick()
    assert len(telegram.chat.messages) == 1
