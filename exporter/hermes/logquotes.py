"""Records that hold what a stranger, a model, a tool or a provider wrote, and the lines that they only quote."""

import math
from datetime import datetime

from exporter.hermes.logformat import HEADER, NEXT_RECORD, STAMPS, Search
from exporter.hermes.logpattern import V19, V22, Pattern

QUOTING = (
    Pattern("Tool {} returned error ("),
    Pattern("Prompt: "),
    Pattern("User prompt: "),
    Pattern("Delivered /steer to agent after tool batch"),
    Pattern("Reasoning-only response (no visible content)", V19),
    Pattern("Model declined to respond ("),
    Pattern("Discarding bare tool-call marker ", V22),
    Pattern("Background review auto-denied dangerous command: "),
    Pattern("{:(?:Hardline|Sudo|Runtime|Blocked (?:dangerous|self))\\b.*?} (command: "),
    Pattern("Execution {} - Command: "),
    Pattern("{:Generat|Edit}ing image with {} prompt: "),
    Pattern("API call failed ("),
    Pattern("API call failed after "),
    Pattern("Non-retryable client error: "),
    Pattern("Invalid API response (retry "),
    Pattern("Streaming failed after partial delivery"),
    Pattern("Unauthorized user: "),
    Pattern("Dropping message from unauthorized user "),
    Pattern("[{:Discord|Slack}] Unauthorized "),
    Pattern("[Email] New message from "),
    Pattern("[webhook] Response for "),
    Pattern("[webhook] direct-deliver log-only: "),
    Pattern("[sms] inbound from "),
    Pattern("Voice input from user "),
)
"""Hermes does not escape the line ends in these. They have no traceback, so what looks like one is quoted too."""
QUOTING_WITH_TRACEBACK = (
    Pattern("Job '{}' failed: "),
    Pattern("Streaming failed before delivery: "),
    Pattern("Agent error in session "),
)

_QUOTING = Search({pattern: [pattern.needle] for pattern in (*QUOTING, *QUOTING_WITH_TRACEBACK)})
_LONGEST_QUOTE = 800  # in bytes; Hermes cuts most to 500 characters or fewer
_OUT_OF_ORDER = 0.25  # records of several threads are written a little out of order
_LATEST_ZONE = 15 * 3600


def without_quoted_headers(chunk: bytes, now: float) -> bytes:
    """Only its time gives a quoted line away: it is earlier than the record that quotes it, or later than the next."""
    stamps = STAMPS.findall(b"\n" + chunk)
    if stamps == sorted(stamps) and (not stamps or (_time(stamps[-1], 0) or math.inf) <= now + _LATEST_ZONE):
        return chunk
    text = bytearray(chunk)
    for start, end, patterns in _QUOTING.records(chunk):
        header = HEADER.match(text, start)
        opening = chunk[header.end() : end].decode(errors="replace") if header else ""
        if all(pattern.match(opening) is None for pattern in patterns) or (quoted_at := _time(chunk, start)) is None:
            continue
        earliest, latest = quoted_at - _OUT_OF_ORDER, max(quoted_at, now) + _LATEST_ZONE
        beyond = NEXT_RECORD.search(chunk, end + _LONGEST_QUOTE)
        if beyond and (_time(chunk, beyond.end()) or earliest) < earliest:
            continue  # the clock itself went back
        following = [found.end() for found in NEXT_RECORD.finditer(chunk, end, end + _LONGEST_QUOTE)]
        for at in reversed(following):
            if (time := _time(chunk, at)) is not None and earliest <= time <= latest:
                latest = min(latest, time + _OUT_OF_ORDER)
            else:
                text[at] = ord(">")
    return bytes(text)


def _time(chunk: bytes, at: int) -> float | None:
    try:
        return datetime.fromisoformat(f"{chunk[at : at + 23].decode()}Z").timestamp()
    except ValueError:
        return None
