"""The chats of the stand-in Bot API, as their members see and change them.

group = telegram.add_chat(-1001234, "supergroup", topics={7})
group.can_pin = False
group.pin(group.post("a member's message"))
telegram.chat.delete(telegram.chat.pinned)
"""

import itertools
import time
from dataclasses import dataclass, field

from tests.support.telegram_html import Shown, check_plain

BOT_ID = 123456789
OWN_BOT_ID = 987654321
USER = 770011001
STRANGER = 880022002


@dataclass(eq=False)
class Message:
    id: int
    sender: int
    shown: Shown
    html: bool = False
    thread_id: int | None = None
    reply_to: int | None = None
    silent: bool = False
    keyboard: list[list[dict]] = field(default_factory=list)
    photo: bytes | None = None  # its text is then the caption
    date: int = field(default_factory=lambda: int(time.time()))
    earlier: list[Shown] = field(default_factory=list)  # what it said before each edit

    @property
    def text(self):
        return self.shown.text

    @property
    def buttons(self):
        """The data of each button, by its label."""
        return {button["text"]: button["callback_data"] for row in self.keyboard for button in row}

    @property
    def top_line(self):
        return self.text.partition("\n")[0]


@dataclass
class Chat:
    id: int
    kind: str = "private"
    topics: set[int] = field(default_factory=set)
    closed_topics: set[int] = field(default_factory=set)
    can_pin: bool = True
    can_send: bool = True
    migrated_to: int | None = None
    messages: list[Message] = field(default_factory=list)
    pins: set[int] = field(default_factory=set)
    menu: dict[str, str] = field(default_factory=dict)
    _ids: itertools.count = field(default_factory=lambda: itertools.count(100), repr=False)

    @property
    def pinned(self):
        """The message in the pinned bar: of all pins, the one sent last."""
        return self.find(max(self.pins, default=None))

    @property
    def unpinned(self):
        """Every message that is not pinned: the alerts, in a chat that holds nothing else."""
        return [message for message in self.messages if message.id not in self.pins]

    def find(self, message_id):
        return next((message for message in self.messages if message.id == message_id), None)

    def add(self, sender, shown, **details):
        message = Message(next(self._ids), sender, shown, **details)
        self.messages.append(message)
        return message

    def post(self, text, sender=USER, thread_id=None):
        """A message from a member, or with `sender=BOT_ID` from a gateway that shares the bot."""
        return self.add(sender, check_plain(text), thread_id=thread_id)

    def pin(self, message):
        self.pins.add(message.id)

    def delete(self, message):
        self.pins.discard(message.id)
        self.messages.remove(message)

    def as_json(self):
        return {"id": self.id, "type": self.kind} | ({"is_forum": True} if self.topics else {})

    def message_json(self, message):
        body = {"message_id": message.id, "date": message.date, "chat": self.as_json()}
        text, entities = ("caption", "caption_entities") if message.photo else ("text", "entities")
        if self.kind == "channel":  # a channel's posts do not say who wrote them
            body["sender_chat"] = self.as_json()
        else:
            body["from"] = user_json(message.sender)
        if message.thread_id:
            body |= {"message_thread_id": message.thread_id, "is_topic_message": True}
        optional = {
            text: message.text,
            entities: message.shown.api_entities(),
            "photo": message.photo and [{"file_id": "photo", "file_unique_id": "photo", "width": 90, "height": 90}],
            "reply_markup": message.keyboard and {"inline_keyboard": message.keyboard},
        }
        return body | {name: value for name, value in optional.items() if value}


def user_json(user):
    return {"id": user, "is_bot": user in (BOT_ID, OWN_BOT_ID), "first_name": "Test"}
