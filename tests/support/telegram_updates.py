"""What people send to a bot of the bridge's own, and the queue from which it is fetched.

start_bridge("run", env=telegram.own_env)            # a token that is not Hermes', with commands on
telegram.updates.say("/status")                      # also: user=STRANGER, chat=group, thread_id=7, age=600
tap = telegram.updates.tap(alert, "Ack")             # or data="made up"
wait_for(lambda: tap in telegram.updates.answers)
telegram.updates.webhook = "https://example.org/x"   # polls now get a 409

The queue behaves as that of the Bot API server (`Client::do_get_updates`, and TDLib's `TQueue`).
"""

import itertools
import time

from tests.support import telegram_faults as faults
from tests.support.telegram_chats import USER, user_json
from tests.support.telegram_faults import require

_LONGEST_POLL = 50
_MOST_IN_A_BATCH = 100
_AHEAD_OF_THE_QUEUE = 10
_LONGEST_TAP_ANSWER = 200


class Updates:
    def __init__(self, chat, changed):
        self.webhook = ""
        self.next_id = 500_000_000  # Telegram picks it at random, and anew after a quiet week
        self.waiting = []
        self.answers = {}  # what each tap was answered with
        self._chat = chat
        self._changed = changed
        self._taps = set()
        self._tap_ids = itertools.count(4_000_000_000_000_000_000)
        self._kinds = None
        self._poll = None

    def say(self, text, *, user=USER, chat=None, thread_id=None, age=0, **fields):
        chat = chat or self._chat
        with self._changed:
            message = chat.post(text, user, thread_id)
            message.date -= age
            self.push(message=chat.message_json(message) | fields)
        return message

    def tap(self, message, label=None, *, data=None, user=USER, chat=None, inaccessible=False):
        """A client may send any data with any message. Of one that it no longer has, the server gives only the id."""
        chat, tap = chat or self._chat, str(next(self._tap_ids))
        about = (
            {"chat": chat.as_json(), "message_id": message.id, "date": 0}
            if inaccessible
            else chat.message_json(message)
        )
        query = {"id": tap, "from": user_json(user), "message": about, "chat_instance": "1"}
        self._taps.add(tap)
        self.push(callback_query=query | {"data": message.buttons[label] if data is None else data})
        return tap

    def push(self, **update):
        """Any update, as it is. A kind that the bot has not asked for is not queued."""
        with self._changed:
            if not self._kinds or update.keys() & self._kinds:
                self.waiting.append({"update_id": self.next_id, **update})
                self.next_id += 1
                self._changed.notify_all()

    def fetch(self, offset, limit, timeout, kinds):
        """Call with the lock held. The poll that was waiting is the one that gets the 409."""
        require(not self.webhook, faults.WEBHOOK_ACTIVE)
        self._kinds = self._kinds if kinds is None else set(kinds)
        if offset < 0:
            del self.waiting[:offset]
        elif offset <= self.next_id + _AHEAD_OF_THE_QUEUE:
            self.waiting = [update for update in self.waiting if update["update_id"] >= offset]
        if timeout and not self.waiting:
            self._poll = poll = object()
            self._changed.notify_all()
            until = time.monotonic() + min(timeout, _LONGEST_POLL)
            while not self.waiting and self._poll is poll and time.monotonic() < until:
                self._changed.wait(until - time.monotonic())
            require(self._poll is poll, faults.OTHER_POLLER)
            self._poll = None
        return self.waiting[: max(1, min(limit, _MOST_IN_A_BATCH))]

    @property
    def is_polled(self):
        return self._poll is not None

    def interrupt(self):
        """Another program polls with the same token."""
        with self._changed:
            self._poll = None
            self._changed.notify_all()

    def answer(self, tap, text):
        require(tap in self._taps and tap not in self.answers, faults.QUERY_TOO_OLD)
        require(len(text) <= _LONGEST_TAP_ANSWER, faults.EDIT_TOO_LONG)
        self.answers[tap] = text
        return True
