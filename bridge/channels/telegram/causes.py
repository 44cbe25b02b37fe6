"""Why a call to Telegram failed, in our own words. None of Telegram's text goes further than `answers.py`."""

from enum import StrEnum

from bridge.channels.interface import Failed


class BotError(StrEnum):
    NOT_MODIFIED = "not_modified"
    MESSAGE_GONE = "message_gone"
    CANNOT_EDIT = "cannot_edit"
    BAD_MARKUP = "bad_markup"
    TOO_LONG = "too_long"
    CHAT_NOT_FOUND = "chat_not_found"
    SHUT_OUT = "shut_out"
    MIGRATED = "migrated"
    TOPIC_GONE = "topic_gone"
    CANNOT_PIN = "cannot_pin"
    FLOOD = "flood"
    BAD_TOKEN = "bad_token"
    BAD_URL = "bad_url"
    CONFLICT = "conflict"
    NETWORK = "network"
    BAD_ANSWER = "bad_answer"
    REFUSED = "refused"

    @property
    def advice(self) -> str:
        return ADVICE.get(self, self.value)


ADVICE = {
    BotError.MESSAGE_GONE: "the status message was deleted; the next tick sends a new one",
    BotError.CANNOT_EDIT: "the bot may not edit its message; in a channel, give it the right to edit messages",
    BotError.BAD_MARKUP: "Telegram refused the text's markup; please report this as a bug",
    BotError.TOO_LONG: "Telegram refused even a shortened text as too long; please report this as a bug",
    BotError.CHAT_NOT_FOUND: "chat not found; check the chat id, and press Start on the bot or add it to the group",
    BotError.SHUT_OUT: "the bot is shut out of the chat; press Start on it, unblock it, or add it back and let it post",
    BotError.MIGRATED: "the group became a supergroup; the bridge follows it there",
    BotError.TOPIC_GONE: "the topic is closed or gone; reopen it, or set `thread_id` to another",
    BotError.CANNOT_PIN: "the bot may not pin; make it an admin who can pin messages (in a channel: edit messages)",
    BotError.FLOOD: "calls wait out Telegram's flood limit; if it recurs, raise `bridge.period`",
    BotError.BAD_TOKEN: "Telegram refused the bot token; copy the current one from BotFather and restart the bridge",
    BotError.BAD_URL: "no Bot API answers at that address; check `bridge.telegram.api_url` and the token",
    BotError.CONFLICT: "another program takes this bot's messages; give the bridge a bot of its own and restart it",
    BotError.NETWORK: "Telegram gave no answer; check the network, any proxy and `bridge.telegram.api_url`",
    BotError.BAD_ANSWER: "the answer was not Telegram's; check any proxy and `bridge.telegram.api_url`",
    BotError.REFUSED: "Telegram refused the call for a reason unknown to this release; "
    "check the bot's rights in the chat",
}

_NEEDS_A_PERSON = frozenset(
    {
        BotError.CANNOT_EDIT,
        BotError.CHAT_NOT_FOUND,
        BotError.SHUT_OUT,
        BotError.TOPIC_GONE,
        BotError.BAD_TOKEN,
        BotError.BAD_URL,
    }
)


class BotRefused(Exception):
    def __init__(
        self, cause: BotError, *, maybe_done: bool = False, wait: float = 0, new_chat: str = "", detail: str = ""
    ) -> None:
        """`detail` says in a few fixed words how a connection failed."""
        super().__init__(cause.value)
        self.cause = cause
        self.maybe_done = maybe_done
        self.wait = wait
        self.new_chat = new_chat
        self.detail = detail


def failed(cause: BotError, *, maybe_sent: bool = False) -> Failed:
    return Failed(cause.value, cause.advice, maybe_sent, cause in _NEEDS_A_PERSON)
