"""What can go wrong with a Bot API call, in Telegram's own words.

telegram.fail(faults.BLOCKED)                                 # every call, until telegram.recover()
telegram.fail(faults.flood(30), "editMessageText", times=1)
telegram.fail(faults.ANSWER_LOST, "sendMessage", times=1)
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Refusal:
    status: int
    description: str
    parameters: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Mishap:
    """A failure on the way, with no answer from the Bot API itself."""

    name: str
    takes_effect: bool = False


class Refused(Exception):
    """Carries a `Refusal` out of a call."""


def require(condition, refusal):
    if not condition:
        raise Refused(refusal)


def bad_request(text, **parameters):
    return Refusal(400, f"Bad Request: {text}", parameters)


def forbidden(text):
    return Refusal(403, f"Forbidden: {text}")


def flood(seconds):
    return Refusal(429, f"Too Many Requests: retry after {seconds}", {"retry_after": seconds})


def migrated(chat_id):
    return bad_request("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat_id)


NOT_MODIFIED = bad_request(
    "message is not modified: specified new message content and reply markup are exactly the same as "
    "a current content and reply markup of the message"
)
EDIT_NOT_FOUND = bad_request("message to edit not found")
PIN_NOT_FOUND = bad_request("message to pin not found")
UNPIN_NOT_FOUND = bad_request("message to unpin not found")
REPLY_NOT_FOUND = bad_request("message to be replied not found")
MESSAGE_ID_INVALID = bad_request("MESSAGE_ID_INVALID")
CANNOT_EDIT = bad_request("message can't be edited")
BAD_MARKUP = bad_request('can\'t parse entities: Unsupported start tag "tg-time" at byte offset 24')
SEND_TOO_LONG = bad_request("message is too long")
EDIT_TOO_LONG = bad_request("MESSAGE_TOO_LONG")
TEXT_TOO_LONG = bad_request("text is too long")
CHAT_NOT_FOUND = bad_request("chat not found")
BLOCKED = forbidden("bot was blocked by the user")
KICKED = forbidden("bot was kicked from the supergroup chat")
NOT_A_MEMBER = forbidden("bot is not a member of the channel chat")
USER_DEACTIVATED = forbidden("user is deactivated")
GROUP_DELETED = forbidden("the group chat was deleted")
NEVER_STARTED = forbidden("bot can't initiate conversation with a user")
CANNOT_SEND = bad_request("not enough rights to send text messages to the chat")
THREAD_NOT_FOUND = bad_request("message thread not found")
TOPIC_CLOSED = bad_request("TOPIC_CLOSED")
CANNOT_PIN = bad_request("not enough rights to manage pinned messages in the chat")
BAD_BUTTON_DATA = bad_request("BUTTON_DATA_INVALID")
TEXT_BUTTON = bad_request("can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard")
MARKUP_TOO_LONG = bad_request("reply markup is too long")
CAPTION_TOO_LONG = bad_request("message caption is too long")
BAD_PHOTO = bad_request("IMAGE_PROCESS_FAILED")
BAD_PHOTO_SIZE = bad_request("PHOTO_INVALID_DIMENSIONS")
NO_TEXT_TO_EDIT = bad_request("there is no text in the message to edit")
QUERY_TOO_OLD = bad_request("query is too old and response timeout expired or query ID is invalid")
BAD_COMMAND = bad_request("BOT_COMMAND_INVALID")
OTHER_POLLER = Refusal(
    409, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
)
WEBHOOK_ACTIVE = Refusal(
    409, "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
)
UNAUTHORIZED = Refusal(401, "Unauthorized")
NOT_FOUND = Refusal(404, "Not Found")
SERVER_ERROR = Refusal(500, "Internal Server Error")
BAD_GATEWAY = Refusal(502, "Bad Gateway")

DROPPED = Mishap("the connection drops before the call arrives")
ANSWER_LOST = Mishap("the call takes effect and the connection drops", takes_effect=True)
HANGS = Mishap("no answer until recover()")
PROXY_PAGE = Mishap("a proxy's 502 page that repeats the URL, token included")
