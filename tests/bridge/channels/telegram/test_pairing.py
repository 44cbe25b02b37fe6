import asyncio

from bridge.channels.telegram.account import Bot
from bridge.channels.telegram.pairing import pair
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import STRANGER, USER


def test_the_owner_is_who_sends_the_code_in_private(telegram):
    def follow(link):
        assert link == "https://t.me/test_status_bot?start=c0de"
        telegram.updates.say("/start guess", user=STRANGER, chat=telegram.add_chat(STRANGER))
        telegram.updates.say("/start c0de", user=STRANGER, chat=telegram.add_chat(-100777, "supergroup"))
        telegram.updates.say("/start c0de")

    assert asyncio.run(pair(Bot(OWN_TOKEN, telegram.url), "c0de", follow, 60)) == USER
    assert telegram.updates.waiting == []


def test_pairing_gives_up_when_nobody_comes(telegram):
    assert asyncio.run(pair(Bot(OWN_TOKEN, telegram.url), "c0de", print, 0.05)) is None
