"""A stand-in Bot API that is as strict as Telegram. The `telegram` fixture fails the test on any violation.

def test_something(telegram):
    run_bridge("once", env=telegram.env)             # token, chat id and URL
    assert telegram.chat.pinned.top_line.startswith("🟢")
    assert telegram.chat.pinned.shown.tappable == []
    telegram.fail(faults.flood(5), "sendMessage", times=1)      # see telegram_faults.py
    with telegram.outage():                          # connections are refused
        ...
    [alert] = telegram.chat.unpinned                 # .text .silent .reply_to .thread_id .html
    assert telegram.methods == ["sendMessage", "pinChatMessage"]

A violation is a call that would disturb a gateway sharing the token (polling, webhooks, commands, buttons, touching
a message that this client did not send), a pin that rings, a link preview, or more entities than Telegram keeps.
"""

import json
import math
import threading
from dataclasses import dataclass
from typing import ClassVar

from tests.support import telegram_faults as faults
from tests.support.loopback import LoopbackServer, Response
from tests.support.telegram_chats import BOT_ID, USER, Chat
from tests.support.telegram_html import Rejected, check_html, check_plain

TOKEN = f"{BOT_ID}:" + "TEST" * 8 + "xyz"


@dataclass(frozen=True)
class Call:
    method: str
    params: dict
    fault: faults.Refusal | faults.Mishap | None


@dataclass
class _Rule:
    fault: faults.Refusal | faults.Mishap
    method: str | None
    times: float


class _Refused(Exception):
    pass


class FakeTelegram(LoopbackServer):
    def __init__(self):
        self.tokens = {TOKEN}
        self.chats = {}
        self.chat = self.add_chat(USER)
        self.calls = []
        self.violations = []
        self._sent_here = set()
        self._rules = []
        self._lock = threading.Condition()
        super().__init__()

    @property
    def env(self):
        return {
            "HERMES_BRIDGE_TELEGRAM_TOKEN": TOKEN,
            "HERMES_BRIDGE_TELEGRAM_CHAT_ID": str(self.chat.id),
            "HERMES_BRIDGE_TELEGRAM_API_URL": self.url,
        }

    @property
    def methods(self):
        return [call.method for call in self.calls]

    def add_chat(self, chat_id, kind="private", **details):
        self.chats[chat_id] = Chat(chat_id, kind, **details)
        return self.chats[chat_id]

    def fail(self, fault, method=None, *, times=math.inf):
        with self._lock:
            self._rules.append(_Rule(fault, method, times))

    def recover(self):
        with self._lock:
            self._rules.clear()
            self._lock.notify_all()

    def close(self):
        self.recover()
        super().close()

    def answer(self, request):
        token, _, method = request.path.removeprefix("/bot").partition("/")
        with self._lock:
            fault, result = self._next_fault(method), None
            if method not in self._METHODS:
                self.violations.append(f"{method} is not harmless beside a gateway")
            if fault is None or (isinstance(fault, faults.Mishap) and fault.takes_effect):
                try:
                    result = self._call(token, method, request.params)
                except _Refused as refused:
                    fault = fault or refused.args[0]
            self.calls.append(Call(method, request.params, fault))
            if fault is faults.HANGS:
                self._lock.wait()
        if fault is faults.PROXY_PAGE:
            return Response(502, f"<html><h1>Cannot reach {self.url}{request.path}</h1></html>", "text/html")
        if isinstance(fault, faults.Refusal):
            body = {"ok": False, "error_code": fault.status, "description": fault.description}
            return Response(fault.status, body | ({"parameters": fault.parameters} if fault.parameters else {}))
        return None if fault else Response(200, {"ok": True, "result": result})

    def _next_fault(self, method):
        for rule in self._rules:
            if rule.times > 0 and rule.method in (None, method):
                rule.times -= 1
                return rule.fault
        return None

    def _call(self, token, method, params):
        _require(":" in token and method in self._METHODS, faults.NOT_FOUND)
        _require(token in self.tokens, faults.UNAUTHORIZED)
        if "reply_markup" in params:
            self.violations.append("a button's presses would reach the gateway")
        bot = int(token.partition(":")[0])
        if method == "getMe":
            return _bot_json(bot)
        chat = next((chat for chat in self.chats.values() if str(chat.id) == str(params.get("chat_id"))), None)
        _require(chat, faults.CHAT_NOT_FOUND)
        return self._METHODS[method](self, bot, chat, params)

    def _get_chat(self, _bot, chat, _params):
        gifts = ["unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels"]
        body = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": dict.fromkeys(gifts, False)}
        if chat.kind in ("group", "supergroup"):
            body["permissions"] = {"can_send_messages": chat.can_send, "can_pin_messages": False}
        return chat.as_json() | body | ({"pinned_message": chat.message_json(chat.pinned)} if chat.pinned else {})

    def _get_chat_member(self, bot, chat, _params):
        if chat.kind == "private" or not chat.can_pin:
            return {"status": "member", "user": _bot_json(bot)}
        lacks = "be_edited change_info delete_messages delete_stories edit_stories invite_users manage_video_chats"
        rights = {f"can_{right}": False for right in f"{lacks} post_stories promote_members restrict_members".split()}
        has = ["can_edit_messages", "can_post_messages"] if chat.kind == "channel" else ["can_pin_messages"]
        rights |= dict.fromkeys(["can_manage_chat", *has], True)
        return {"status": "administrator", "user": _bot_json(bot), "is_anonymous": False, **rights}

    def _send(self, bot, chat, params):
        _require(not chat.migrated_to, faults.migrated(chat.migrated_to))
        _require(chat.can_send, faults.CANNOT_SEND)
        thread_id = _decoded(params, "message_thread_id")
        _require(thread_id is None or thread_id in chat.topics - {1}, faults.THREAD_NOT_FOUND)
        _require(thread_id not in chat.closed_topics, faults.TOPIC_CLOSED)
        reply = _decoded(params, "reply_parameters") or {}
        original = chat.find(reply.get("message_id"))
        _require(not reply or original or reply.get("allow_sending_without_reply"), faults.REPLY_NOT_FOUND)
        message = chat.add(
            bot,
            self._read_text(params, faults.SEND_TOO_LONG),
            html="parse_mode" in params,
            thread_id=thread_id,
            reply_to=original and original.id,
            silent=bool(_decoded(params, "disable_notification")),
        )
        self._sent_here.add(message)
        return chat.message_json(message)

    def _edit(self, bot, chat, params):
        message = self._own_message(chat, params, faults.EDIT_NOT_FOUND)
        _require(message.sender == bot, faults.CANNOT_EDIT)
        shown = self._read_text(params, faults.EDIT_TOO_LONG)
        _require(shown != message.shown, faults.NOT_MODIFIED)
        message.earlier.append(message.shown)
        message.shown, message.html = shown, "parse_mode" in params
        return chat.message_json(message)

    def _pin(self, _bot, chat, params):
        _require(not chat.migrated_to, faults.migrated(chat.migrated_to))
        _require(chat.can_pin, faults.CANNOT_PIN)
        if not _decoded(params, "disable_notification"):
            self.violations.append("a pin without disable_notification rings every member")
        chat.pin(self._own_message(chat, params, faults.PIN_NOT_FOUND))
        return True

    def _own_message(self, chat, params, when_missing):
        message = chat.find(_decoded(params, "message_id"))
        _require(message, when_missing)
        if message not in self._sent_here:
            self.violations.append(f"touched someone else's message: {message.text!r}")
        return message

    def _read_text(self, params, when_too_long):
        check = {None: check_plain, "html": check_html}.get(params.get("parse_mode", "").lower() or None)
        _require(check, faults.bad_request("unsupported parse_mode"))
        try:
            shown = check(params.get("text", ""))
        except Rejected as rejected:
            too_long = str(rejected) == "message is too long"
            raise _Refused(when_too_long if too_long else faults.bad_request(rejected)) from None
        except AssertionError as excess:
            self.violations.append(str(excess))
            raise _Refused(faults.bad_request("ENTITIES_TOO_LONG")) from None
        previews_off = (_decoded(params, "link_preview_options") or {}).get("is_disabled")
        if shown.covered_by("url", "text_link") and not previews_off:
            self.violations.append("a link preview would be fetched and shown")
        return shown

    _METHODS: ClassVar = {
        "getMe": None,
        "getChat": _get_chat,
        "getChatMember": _get_chat_member,
        "sendMessage": _send,
        "editMessageText": _edit,
        "pinChatMessage": _pin,
    }


def _require(condition, refusal):
    if not condition:
        raise _Refused(refusal)


def _decoded(params, name):
    """A form carries every value that is not text as JSON."""
    value = params.get(name)
    return json.loads(value) if isinstance(value, str) else value


def _bot_json(bot):
    return {"id": bot, "is_bot": True, "first_name": "Test", "username": "test_status_bot"}
