"""Log lines that a record only quotes, as when the agent read a log and the tool's output was logged."""

from datetime import datetime

from exporter.hermes.logformat import HEADER, NEXT_RECORD, Search
from exporter.hermes.logpattern import V19, Pattern

LONGEST_QUOTE = 800
"""In bytes. Hermes cuts each of these to 500 characters or fewer."""

QUOTING = (
    Pattern("Tool {} returned error ("),
    Pattern("Prompt: "),
    Pattern("User prompt: "),
    Pattern("Delivered /steer to agent after tool batch"),
    Pattern("Reasoning-only response (no visible content)", V19),
    Pattern("{} (command: "),
    Pattern("Execution {} - Command: "),
    Pattern("[webhook] Response for "),
    Pattern("[sms] inbound from "),
    Pattern("Voice input from user "),
    Pattern("{}ing image with {} prompt: "),
)
"""Records that hold what a user, a model or a tool wrote, with its line ends."""

_QUOTING = Search({pattern: [pattern.needle] for pattern in QUOTING})
_OUT_OF_ORDER = 2.0  # records of several threads are written a little out of order
_LATEST_ZONE = 15 * 3600


def without_quoted_headers(chunk: bytes, now: float) -> bytes:
    """Hermes does not escape line ends, so only its time gives a quoted line away: the past, or the far future."""
    text = bytearray(chunk)
    for start, end, patterns in _QUOTING.records(chunk):
        header = HEADER.match(text, start)
        opening = chunk[header.end() : end].decode(errors="replace") if header else ""
        if header is None or all(pattern.match(opening) is None for pattern in patterns):
            continue
        for line_end in NEXT_RECORD.finditer(chunk, end, header.end() + LONGEST_QUOTE):
            if _can_follow(chunk, start, line_end.end(), now):
                break
            text[line_end.end()] = ord(">")
    return bytes(text)


def _can_follow(chunk: bytes, earlier: int, later: int, now: float) -> bool:
    try:
        first, second = (datetime.fromisoformat(f"{chunk[at : at + 23].decode()}Z") for at in (earlier, later))
    except ValueError:
        return False
    return first.timestamp() - _OUT_OF_ORDER <= second.timestamp() <= max(first.timestamp(), now) + _LATEST_ZONE
