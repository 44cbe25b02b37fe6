"""Telegram's troubles. They are matched by text, because the adapter's logger is named differently in each version."""

import re
from enum import StrEnum

from exporter.hermes.logpattern import Pattern


class ErrorType(StrEnum):
    SEND = "send"
    CONFLICT = "conflict"
    NETWORK = "network"
    CONNECT = "connect"
    RETRY = "retry"
    """Hermes is about to send again for the same reply: a retry, plain text, or its notice of failure."""


TROUBLES = {
    Pattern("[{:Telegram}] Failed to send Telegram message"): ErrorType.SEND,
    Pattern("[{:Telegram}] Telegram polling conflict ("): ErrorType.CONFLICT,
    Pattern("[{:Telegram}] Telegram network error (attempt"): ErrorType.NETWORK,
    Pattern("[{:Telegram}] Failed to connect to Telegram"): ErrorType.CONNECT,
    Pattern("[{:Telegram}] Send failed (attempt"): ErrorType.RETRY,
    Pattern("[{:Telegram}] Send failed: "): ErrorType.RETRY,
    Pattern("[{:Telegram}] Failed to deliver response after"): ErrorType.RETRY,
}
DELAY = re.compile(r"retrying in (\d{1,6})", re.ASCII)
SEND_CAUSES = {
    "rate limit": re.compile(r"flood|too many requests|retry (?:in|after)"),
    "blocked": re.compile(r"forbidden|blocked|kicked|rights"),
    "no such chat": re.compile(r"(?:chat|thread) not found"),
    "token refused": re.compile(r"unauthorized|invalid token"),
    "timeout": re.compile(r"timed out|timeout"),
    "network": re.compile(r"bad gateway|connect|network|unavailable|httpx"),
}
