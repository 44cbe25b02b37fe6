"""The one place that reads Telegram's errors."""

import socket
import ssl
import warnings
from datetime import timedelta

import httpx
import socksio
from telegram import error as errors
from telegram.warnings import PTBDeprecationWarning

from bridge.channels.telegram.causes import BotError, BotRefused

# The library re-cases the text and drops its prefix, so these are lower-case fragments.
_BAD_REQUESTS = {
    "message is not modified": BotError.NOT_MODIFIED,
    "message to edit not found": BotError.MESSAGE_GONE,
    "message to pin not found": BotError.MESSAGE_GONE,
    "message to unpin not found": BotError.MESSAGE_GONE,
    "message_id_invalid": BotError.MESSAGE_GONE,
    "message can't be edited": BotError.CANNOT_EDIT,
    "can't parse entities": BotError.BAD_MARKUP,
    "message is too long": BotError.TOO_LONG,
    "message_too_long": BotError.TOO_LONG,
    "text is too long": BotError.TOO_LONG,
    "caption is too long": BotError.TOO_LONG,
    "chat not found": BotError.CHAT_NOT_FOUND,
    "not enough rights to send": BotError.SHUT_OUT,
    "need administrator rights": BotError.SHUT_OUT,
    "message thread not found": BotError.TOPIC_GONE,
    "topic_closed": BotError.TOPIC_GONE,
    "topic_deleted": BotError.TOPIC_GONE,
    "not enough rights to manage pinned": BotError.CANNOT_PIN,
    "not enough rights to pin": BotError.CANNOT_PIN,
}
_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_HOW_IT_FAILED: dict[type[BaseException], str] = {
    httpx.ProxyError: "the proxy refused its password or the address",
    socksio.SOCKSError: "the proxy refused its password, or does not speak SOCKS5",
    socket.gaierror: "the host's name was not found",
    ssl.SSLCertVerificationError: "the certificate was refused",
    httpx.ConnectTimeout: "connecting timed out",
    httpx.ConnectError: "the connection was refused",
    httpx.TimeoutException: "the answer timed out",
    TimeoutError: "the answer timed out",
}
_FLOOD_WAIT_IF_UNSAID = 30.0

# At every flood limit the library announces that this number will become a timedelta. We take either.
warnings.filterwarnings("ignore", ".*`retry_after`", PTBDeprecationWarning)


def interpret(error: Exception) -> BotRefused:
    text = str(error).lower()
    is_json = not isinstance(error.__cause__, errors.TelegramError)
    match error:
        case errors.RetryAfter():
            return BotRefused(BotError.FLOOD, wait=_retry_after(error))
        case errors.ChatMigrated():
            return BotRefused(BotError.MIGRATED, new_chat=str(error.new_chat_id))
        case errors.Conflict():
            return BotRefused(BotError.CONFLICT)
        case errors.InvalidToken():  # 401 and 404 alike
            return BotRefused(BotError.BAD_TOKEN if is_json and "unauthorized" in text else BotError.BAD_URL)
        case errors.BadRequest() | errors.Forbidden() if not is_json:  # a proxy's page
            return BotRefused(BotError.BAD_ANSWER)
        case errors.Forbidden():
            return BotRefused(BotError.SHUT_OUT)
        case errors.BadRequest():  # before NetworkError, from which it derives
            return BotRefused(
                next((cause for words, cause in _BAD_REQUESTS.items() if words in text), BotError.REFUSED)
            )
        case errors.NetworkError() if text.startswith("too many requests"):
            return BotRefused(BotError.FLOOD, wait=_FLOOD_WAIT_IF_UNSAID)
        case errors.NetworkError() | TimeoutError():
            return BotRefused(
                BotError.NETWORK, maybe_done=not isinstance(error.__cause__, _NEVER_LEFT), detail=_how(error)
            )
    return BotRefused(BotError.BAD_ANSWER, maybe_done=True)


def _how(error: BaseException) -> str:
    chain = [error]
    while len(chain) < 10 and (earlier := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(earlier)
    known = (words for kind, words in _HOW_IT_FAILED.items() if any(isinstance(each, kind) for each in chain))
    if found := next(known, None):
        return found
    if "(407)" in str(error):
        return _HOW_IT_FAILED[httpx.ProxyError]
    return "the connection dropped" if isinstance(error.__cause__, httpx.HTTPError) else "a server on the way failed"


def _retry_after(error: errors.RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else float(wait)
