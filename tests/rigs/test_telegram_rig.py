"""The stand-in Bot API must refuse what Telegram refuses, or the tests that use it prove nothing."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support import telegram_faults as faults
from tests.support.telegram import OWN_TOKEN, TOKEN, FakeTelegram
from tests.support.telegram_chats import BOT_ID
from tests.support.telegram_html import Rejected, check_html, check_plain
from tests.support.waiting import wait_for


def call(server, method, token=TOKEN, **params):
    return httpx.post(
        f"{server.url}/bot{token}/{method}", json={"chat_id": server.chat.id, **params}, verify=False
    ).json()


def test_markup_becomes_text_and_entities_in_utf16_units():
    shown = check_html(
        '🟢 <tg-time unix="5" format="r">now</tg-time>\n<blockquote expandable>&lt;&#65;&nbsp;</blockquote>'
    )
    assert shown.text == "🟢 now\n<A&nbsp;"
    assert shown.api_entities() == [
        {"type": "date_time", "offset": 3, "length": 3, "unix_time": 5, "date_time_format": "r"},
        {"type": "expandable_blockquote", "offset": 7, "length": 8},
    ]


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        ("a<br>b", "Unsupported start tag"),
        ("1 < 2", "Unclosed start tag"),
        ("<b>a", "Can't find end tag"),
        ("<b><i>a</b></i>", "Unmatched end tag"),
        ("a</b>", "Unexpected end tag"),
        ('<tg-time unix="5" format="rt">a</tg-time>', "Invalid date format"),
        ("<b> </b>", "empty"),
        ("\ud800", "UTF-8"),
        pytest.param("x" * 4097, "message is too long", id="4097 characters"),
        pytest.param("<b></b>" * 5000 + "x", "text is too long", id="35 kB of markup"),
    ],
)
def test_what_telegram_refuses_is_refused(markup, reason):
    with pytest.raises(Rejected, match=reason):
        check_html(markup)


@pytest.mark.parametrize(
    "word", ["@ops_team", "/new", "#tag", "$USD", "run.py", "web.prod", "a@b.example.org", "4242 4242 4242 4242"]
)
def test_words_are_linked_unasked_except_in_code(word):
    assert check_html(f"see <b>{word}</b> now").tappable == [word]
    assert check_html(f"see <code>{word}</code> now").tappable == []


def test_ordinary_figures_are_not_linked():
    assert check_plain("Hermes 0.22.2 · ~$1.84 · sources 15/16 · #1").tappable == []


def test_calls_that_would_disturb_a_gateway_are_violations():
    with FakeTelegram() as server:
        call(server, "getUpdates")
        call(server, "sendMessage", text="a", reply_markup={})
        call(server, "editMessageText", text="a", message_id=server.chat.post("a reply", sender=BOT_ID).id)
        call(server, "sendMessage", text="<b>a</b> " * 101, parse_mode="HTML")
    assert len(server.violations) == 4


def test_a_lost_answer_takes_effect_and_an_outage_does_not(telegram):
    telegram.fail(faults.ANSWER_LOST, "sendMessage", times=1)
    with pytest.raises(httpx.RemoteProtocolError):
        call(telegram, "sendMessage", text="first")
    with telegram.outage(), pytest.raises(httpx.ConnectError):
        call(telegram, "sendMessage", text="second")
    assert call(telegram, "sendMessage", text="third")["ok"]
    assert [message.text for message in telegram.chat.messages] == ["first", "third"]


def test_an_update_comes_again_until_a_later_offset_confirms_it(telegram):
    def fetch(**params):
        return [each["update_id"] for each in call(telegram, "getUpdates", OWN_TOKEN, **params)["result"]]

    telegram.updates.say("/status")
    [first] = fetch()
    assert fetch(offset=first + 1000) == [first]  # an offset from another run of ids confirms nothing
    assert fetch(offset=first + 1) == fetch() == []


def test_of_two_polls_the_earlier_gets_the_conflict(telegram):
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(call, telegram, "getUpdates", OWN_TOKEN, timeout=50)
        wait_for(lambda: telegram.updates.is_polled)
        later = pool.submit(call, telegram, "getUpdates", OWN_TOKEN, timeout=50)
        assert earlier.result()["error_code"] == 409
        telegram.updates.say("/status")
        assert len(later.result()["result"]) == 1


def test_button_data_is_limited_and_an_edit_without_buttons_removes_them(telegram):
    def send(data):
        keyboard = {"inline_keyboard": [[{"text": "Ack", "callback_data": data}]]}
        return call(telegram, "sendMessage", OWN_TOKEN, text="a", reply_markup=keyboard)

    assert "BUTTON_DATA_INVALID" in send("é" * 33)["description"]
    call(telegram, "editMessageText", OWN_TOKEN, text="a", message_id=send("x")["result"]["message_id"])
    assert telegram.chat.messages[0].buttons == {}
