"""Where the records of a log begin and end. A record is a header line and every line up to the next one."""

import re
from collections.abc import Iterator

_LONGEST_RECORD = 64 * 1024
_STAMP = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}"

HEADER = re.compile(rb"(?P<stamp>%b) (?P<level>[A-Z]+) (?:\[(?P<session>[^\]\n]*)\] )?(?P<logger>[^\s:]+): " % _STAMP)
NEXT_RECORD = re.compile(rb"\n(?=%b [A-Z]+ )" % _STAMP)


def whole_records(chunk: bytes) -> int:
    """Where the chunk's last record, which may go on in the next chunk, begins."""
    return record_start(chunk, len(chunk) - 1) or len(chunk)


def record_start(chunk: bytes, position: int) -> int | None:
    earliest = max(0, position - _LONGEST_RECORD)
    while position > earliest:
        position = chunk.rfind(b"\n", earliest, position)
        if HEADER.match(chunk, position + 1) and (position >= 0 or earliest == 0):
            return position + 1
    return None


def records_with(chunk: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each record that holds `needle`."""
    found = chunk.find(needle)
    while found >= 0:
        following = NEXT_RECORD.search(chunk, found)
        end = following.start() if following else len(chunk)
        if (start := record_start(chunk, found)) is not None:
            yield start, end
        found = chunk.find(needle, max(end, found + 1))
