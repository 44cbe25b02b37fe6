import asyncio

from bridge.channels.telegram.account import Bot
from bridge.channels.telegram.pairing import pair
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import STRANGER, USER


def test_the_owner_is_who_sends_the_code(telegram):
    def follow(_name, code, _came_unsigned):
        telegram.updates.say("/start guess", user=STRANGER, chat=telegram.add_chat(STRANGER))
        telegram.updates.say(f"/start {code}")

    assert asyncio.run(pair(Bot(OWN_TOKEN, telegram.url), follow, 60)).user == USER
    assert telegram.updates.waiting == []


def test_a_code_that_was_posted_in_a_channel_is_replaced_before_a_reader_can_send_it(telegram):
    def follow(_name, code, came_unsigned):
        if came_unsigned:
            telegram.updates.say(f"/start {code}")
            return
        channel = telegram.add_chat(-100777, "channel")
        telegram.updates.push(channel_post=channel.message_json(channel.post(f"/start {code}")))
        telegram.updates.say(f"/start {code}", user=STRANGER, chat=telegram.add_chat(STRANGER))

    assert asyncio.run(pair(Bot(OWN_TOKEN, telegram.url), follow, 60)).user == USER


def test_pairing_gives_up_when_nobody_comes(telegram):
    assert asyncio.run(pair(Bot(OWN_TOKEN, telegram.url), print, 0.05)) is None
