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
Only the bot of `telegram.own_env`, which no gateway shares, may poll and show buttons: see telegram_updates.py.
"""

import email.policy
import json
import math
import re
import struct
import threading
import time
from dataclasses import dataclass, field
from typing import ClassVar

from tests.support import telegram_faults as faults
from tests.support.loopback import LoopbackServer, Response
from tests.support.telegram_chats import BOT_ID, OWN_BOT_ID, USER, Chat, user_json
from tests.support.telegram_faults import Refused, require
from tests.support.telegram_html import Rejected, Shown, check_html, check_plain
from tests.support.telegram_updates import Updates

TOKEN = f"{BOT_ID}:" + "TEST" * 8 + "xyz"
OWN_TOKEN = f"{OWN_BOT_ID}:" + "MINE" * 8 + "xyz"
_OWN_BOT_ONLY = {"getUpdates", "answerCallbackQuery", "setMyCommands", "editMessageReplyMarkup"}
_LONGEST_CAPTION = 1024


@dataclass(frozen=True)
class Call:
    method: str
    params: dict
    fault: faults.Refusal | faults.Mishap | None
    at: float = field(default_factory=time.monotonic, compare=False)


@dataclass
class _Rule:
    fault: faults.Refusal | faults.Mishap
    method: str | None
    times: float


class FakeTelegram(LoopbackServer):
    def __init__(self):
        self.tokens = {TOKEN, OWN_TOKEN}
        self.chats = {}
        self.chat = self.add_chat(USER)
        self.calls = []
        self.violations = []
        self._sent_here = set()
        self._rules = []
        self._lock = threading.Condition()
        self.updates = Updates(self.chat, self._lock)
        super().__init__()

    @property
    def env(self):
        return {
            "HERMES_BRIDGE_TELEGRAM_TOKEN": TOKEN,
            "HERMES_BRIDGE_TELEGRAM_CHAT_ID": str(self.chat.id),
            "HERMES_BRIDGE_TELEGRAM_API_URL": self.url,
        }

    @property
    def own_env(self):
        return self.env | {"HERMES_BRIDGE_TELEGRAM_TOKEN": OWN_TOKEN, "HERMES_BRIDGE_TELEGRAM_COMMANDS": "true"}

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
        self.updates.interrupt()
        super().close()

    def answer(self, request):
        token, _, method = request.path.removeprefix("/bot").partition("/")
        params = _parameters(request)
        with self._lock:
            fault, result = self._next_fault(method), None
            if method not in self._METHODS | self._CHATLESS or (method in _OWN_BOT_ONLY and token != OWN_TOKEN):
                self.violations.append(f"{method} is not harmless beside a gateway")
            if fault is None or (isinstance(fault, faults.Mishap) and fault.takes_effect):
                try:
                    result = self._call(token, method, params)
                except Refused as refused:
                    fault = fault or refused.args[0]
            self.calls.append(Call(method, params, fault))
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
        require(":" in token and method in self._METHODS | self._CHATLESS, faults.NOT_FOUND)
        require(token in self.tokens, faults.UNAUTHORIZED)
        if "reply_markup" in params and token != OWN_TOKEN:
            self.violations.append("a button's presses would reach the gateway")
        bot = int(token.partition(":")[0])
        if method in self._CHATLESS:
            return self._CHATLESS[method](self, bot, params)
        return self._METHODS[method](self, bot, self._find_chat(params), params)

    def _find_chat(self, params):
        chat = next((chat for chat in self.chats.values() if str(chat.id) == str(params.get("chat_id"))), None)
        require(chat, faults.CHAT_NOT_FOUND)
        return chat

    def _get_updates(self, _bot, params):
        offset, limit, timeout, kinds = (_decoded(params, n) for n in ("offset", "limit", "timeout", "allowed_updates"))
        return self.updates.fetch(offset or 0, limit or 100, timeout or 0, kinds)

    def _get_webhook(self, _bot, _params):
        return {"url": self.updates.webhook, "has_custom_certificate": False, "pending_update_count": 0}

    def _answer_tap(self, _bot, params):
        return self.updates.answer(params.get("callback_query_id"), params.get("text", ""))

    def _set_menu(self, _bot, params):
        menu = {each["command"]: each["description"] for each in _decoded(params, "commands")}
        for command, description in menu.items():
            require(re.fullmatch("[a-z0-9_]{1,32}", command) and 0 < len(description) <= 256, faults.BAD_COMMAND)
        if (scope := _decoded(params, "scope") or {}).get("type") != "chat":
            self.violations.append("strangers would see the menu")
        else:
            self._find_chat(scope).menu = menu
        return True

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
        require(not chat.migrated_to, faults.migrated(chat.migrated_to))
        require(chat.can_send, faults.CANNOT_SEND)
        thread_id = _decoded(params, "message_thread_id")
        require(thread_id is None or thread_id in chat.topics - {1}, faults.THREAD_NOT_FOUND)
        require(thread_id not in chat.closed_topics, faults.TOPIC_CLOSED)
        reply = _decoded(params, "reply_parameters") or {}
        original = chat.find(reply.get("message_id"))
        require(not reply or original or reply.get("allow_sending_without_reply"), faults.REPLY_NOT_FOUND)
        photo = params.get("photo")
        message = chat.add(
            bot,
            self._read_caption(photo, params) if photo else self._read_text(params, faults.SEND_TOO_LONG),
            photo=photo,
            keyboard=_keyboard(params),
            html="parse_mode" in params,
            thread_id=thread_id,
            reply_to=original and original.id,
            silent=bool(_decoded(params, "disable_notification")),
        )
        self._sent_here.add(message)
        return chat.message_json(message)

    def _edit(self, bot, chat, params):
        message = self._own_message(chat, params, faults.EDIT_NOT_FOUND)
        require(message.sender == bot, faults.CANNOT_EDIT)
        require(not message.photo, faults.NO_TEXT_TO_EDIT)
        # An edit that names no buttons removes them.
        shown, keyboard = self._read_text(params, faults.EDIT_TOO_LONG), _keyboard(params)
        require((shown, keyboard) != (message.shown, message.keyboard), faults.NOT_MODIFIED)
        message.earlier.append(message.shown)
        message.shown, message.html, message.keyboard = shown, "parse_mode" in params, keyboard
        return chat.message_json(message)

    def _edit_buttons(self, bot, chat, params):
        message = self._own_message(chat, params, faults.EDIT_NOT_FOUND)
        require(message.sender == bot, faults.CANNOT_EDIT)
        require(_keyboard(params) != message.keyboard, faults.NOT_MODIFIED)
        message.keyboard = _keyboard(params)
        return chat.message_json(message)

    def _pin(self, _bot, chat, params):
        require(not chat.migrated_to, faults.migrated(chat.migrated_to))
        require(chat.can_pin, faults.CANNOT_PIN)
        if not _decoded(params, "disable_notification"):
            self.violations.append("a pin without disable_notification rings every member")
        chat.pin(self._own_message(chat, params, faults.PIN_NOT_FOUND))
        return True

    def _unpin(self, _bot, chat, params):
        if "message_id" not in params:
            self.violations.append("an unpin with no id removes the newest pin, whoever made it")
        require(chat.can_pin, faults.CANNOT_PIN)
        chat.pins.discard(self._own_message(chat, params, faults.UNPIN_NOT_FOUND).id)
        return True

    def _own_message(self, chat, params, when_missing):
        message = chat.find(_decoded(params, "message_id"))
        require(message, when_missing)
        if message not in self._sent_here:
            self.violations.append(f"touched someone else's message: {message.text!r}")
        return message

    def _read_caption(self, photo, params):
        require(isinstance(photo, bytes) and photo.startswith(b"\x89PNG\r\n\x1a\n"), faults.BAD_PHOTO)
        short, long = sorted(struct.unpack(">II", photo[16:24]))
        require(short + long <= 10_000 and long <= 20 * short, faults.BAD_PHOTO_SIZE)
        if not params.get("caption"):
            return Shown("", ())
        as_text = params | {"text": params["caption"], "link_preview_options": {"is_disabled": True}}
        shown = self._read_text(as_text, faults.CAPTION_TOO_LONG)
        require(len(shown.text) <= _LONGEST_CAPTION, faults.CAPTION_TOO_LONG)
        return shown

    def _read_text(self, params, when_too_long):
        check = {None: check_plain, "html": check_html}.get(params.get("parse_mode", "").lower() or None)
        require(check, faults.bad_request("unsupported parse_mode"))
        try:
            shown = check(params.get("text", ""))
        except Rejected as rejected:
            too_long = str(rejected) == "message is too long"
            raise Refused(when_too_long if too_long else faults.bad_request(rejected)) from None
        except AssertionError as excess:
            self.violations.append(str(excess))
            raise Refused(faults.bad_request("ENTITIES_TOO_LONG")) from None
        previews_off = (_decoded(params, "link_preview_options") or {}).get("is_disabled")
        if shown.covered_by("url", "text_link") and not previews_off:
            self.violations.append("a link preview would be fetched and shown")
        return shown

    _CHATLESS: ClassVar = {
        "getMe": lambda _, bot, _params: _bot_json(bot),
        "getUpdates": _get_updates,
        "getWebhookInfo": _get_webhook,
        "answerCallbackQuery": _answer_tap,
        "setMyCommands": _set_menu,
    }
    _METHODS: ClassVar = {
        "getChat": _get_chat,
        "getChatMember": _get_chat_member,
        "sendMessage": _send,
        "sendPhoto": _send,
        "editMessageText": _edit,
        "editMessageReplyMarkup": _edit_buttons,
        "pinChatMessage": _pin,
        "unpinChatMessage": _unpin,
    }


def _parameters(request):
    """A call with a file comes as a multipart form."""
    content_type = request.headers.get("Content-Type", "")
    if not content_type.startswith("multipart/"):
        return request.params
    head = f"Content-Type: {content_type}\r\n\r\n".encode()
    found = {}
    for part in email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts():
        value = part.get_payload(decode=True)
        found[part.get_param("name", header="Content-Disposition")] = value if part.get_filename() else value.decode()
    return found


def _keyboard(params):
    rows = (_decoded(params, "reply_markup") or {}).get("inline_keyboard", [])
    for button in (button for row in rows for button in row):
        require(button.get("callback_data"), faults.TEXT_BUTTON)
        require(len(button["callback_data"].encode()) <= 64, faults.BAD_BUTTON_DATA)
    require(sum(map(len, rows)) <= 100 and all(len(row) <= 8 for row in rows), faults.MARKUP_TOO_LONG)
    return [row for row in rows if row]


def _decoded(params, name):
    """A form carries every value that is not text as JSON."""
    value = params.get(name)
    return json.loads(value) if isinstance(value, str) else value


def _bot_json(bot):
    return user_json(bot) | {"is_bot": True, "username": "test_status_bot"}
