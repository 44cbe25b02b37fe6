"""Where the records of a log begin and end. A record is a header line and every line up to the next one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from ahocorasick_rs import BytesAhoCorasick

T = TypeVar("T")

_LONGEST_RECORD = 64 * 1024
_STAMP = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}"

HEADER = re.compile(rb"(?P<stamp>%b) (?P<level>[A-Z]+) (?:\[(?P<session>[^\]\n]*)\] )?(?P<logger>[^\s:]+): " % _STAMP)
NEXT_RECORD = re.compile(rb"\n(?=%b [A-Z]+ )" % _STAMP)
STAMPS = re.compile(rb"\n(%b) [A-Z]+ " % _STAMP)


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


class Search(Generic[T]):
    """The needles of many seekers, found in one pass."""

    def __init__(self, needles: Mapping[T, Iterable[str]]) -> None:
        self._seekers = [seeker for seeker, own in needles.items() for _ in own]
        self._automaton = BytesAhoCorasick([needle.encode() for own in needles.values() for needle in own])

    def records(self, chunk: bytes) -> Iterator[tuple[int, int, set[T]]]:
        """The start and end of each record that holds a needle, in order, and whose needles it holds."""
        records: list[tuple[int | None, int, set[T]]] = []
        end = 0
        for needle, found, _ in self._automaton.find_matches_as_indexes(chunk, overlapping=True):
            if found >= end:
                following = NEXT_RECORD.search(chunk, found)
                end = following.start() if following else len(chunk)
                records.append((record_start(chunk, found), end, set()))
            records[-1][2].add(self._seekers[needle])
        return ((start, end, seekers) for start, end, seekers in records if start is not None)
