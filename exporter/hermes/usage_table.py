"""`session_model_usage`, in pages of neighbouring rowids, so that no query is long and few rows are fetched.

The table has no index on time, and a clock can step back, so a change is found by each page's sums instead.
"""

import zlib
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from exporter.hermes.sqlite import Database

NANO = 10**9
PAGE_BITS = 9
_MICRO = 10**6

_COUNTS = "api_call_count, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
_IN_PAGE = "FROM session_model_usage WHERE rowid BETWEEN ?1 AND ?2"
_NEXT_ROW = "SELECT min(rowid) FROM session_model_usage WHERE rowid"
_MARK = f"""
    count(*), total({_COUNTS.replace(",", " +")}), total(estimated_cost_usd), total(last_seen),
    (SELECT session_id {_IN_PAGE} ORDER BY rowid LIMIT 1), (SELECT session_id {_IN_PAGE} ORDER BY rowid DESC LIMIT 1)
"""
# Text sorts above every number, and a null makes the whole test null.
_SOUND = f"min({_COUNTS}) >= 0 AND max({_COUNTS}, estimated_cost_usd * 1e7, estimated_cost_usd) < 1e13"
# A router with no fixed price is listed at -1 a token, which Hermes multiplies out.
_COST = f"CAST(max(estimated_cost_usd, 0) * {NANO} + 0.5 AS INTEGER)"
_FREE = "estimated_cost_usd = 0 AND coalesce(cost_status, 'unknown') <> 'unknown'"
_PAGE = f"""
SELECT {_MARK}, json_group_array(json_array(
    CAST(session_id AS TEXT), CAST(model AS TEXT), CAST(billing_provider AS TEXT), task || billing_mode,
    CAST(coalesce(first_seen, last_seen, 0) * {_MICRO} AS INTEGER),
    CAST(coalesce(last_seen, first_seen, 0) * {_MICRO} AS INTEGER),
    {_FREE}, {", ".join(f"CAST({column} AS INTEGER)" for column in _COUNTS.split(", "))}, {_COST}
)) FILTER (WHERE {_SOUND}) {_IN_PAGE}
"""


class Amount(NamedTuple):
    calls: float = 0
    unpriced_calls: float = 0
    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    nano_usd: float = 0

    @property
    def usd(self) -> float | None:
        """`None` when no call had a price."""
        return None if self.unpriced_calls >= self.calls > 0 and not self.nano_usd else round(self.nano_usd) / NANO

    @property
    def uncached(self) -> float:
        return self.input + self.output + self.cache_write

    def plus(self, other: "Amount") -> "Amount":
        return total((self, other))

    def times(self, share: float) -> "Amount":
        return self if share == 1 else Amount(*(value * share for value in self))


def total(amounts: Iterable[Amount]) -> Amount:
    return Amount(*map(sum, zip(*amounts, strict=True)))


class UsageRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What one session has used of one model. The base URL is left out: it can hold a key."""

    session: str | None
    model: str | None
    provider: str | None
    purpose: str | None
    first_micros: int
    last_micros: int
    free: int
    """Its price is known to be nothing, as under a subscription."""
    calls: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    nano_usd: int

    @property
    def key(self) -> tuple[object, ...]:
        """Not the rowid, which is reused and renumbered. The first time tells a row from a deleted namesake."""
        return self.session, self.model, self.provider, self.purpose, self.first_micros

    @property
    def first(self) -> float:
        return self.first_micros / _MICRO

    @property
    def last(self) -> float:
        return self.last_micros / _MICRO


def amount_of(rows: Sequence[UsageRow]) -> Amount:
    # A column at a time is several times faster than a row at a time.
    calls, *others = (sum(map(attrgetter(name), rows)) for name in Amount._fields if name != "unpriced_calls")
    return Amount(calls, sum(row.calls for row in rows if not (row.nano_usd or row.free)), *others)


class Page(msgspec.Struct, frozen=True):
    mark: int
    """Differs when any of its rows has changed."""
    packed: bytes

    @classmethod
    def of(cls, rows: list[UsageRow]) -> "Page":
        text = msgspec.json.encode(rows)
        return cls(zlib.crc32(text), zlib.compress(text, 1))

    def rows(self) -> list[UsageRow] | None:
        """`None` if the stored copy is damaged."""
        try:
            return _ROWS.decode(zlib.decompress(self.packed))
        except (zlib.error, ValueError):
            return None


class Fetched(NamedTuple):
    page: Page
    rows: list[UsageRow]
    bad_rows: int


_ROWS = msgspec.json.Decoder(list[UsageRow])


def read_marks(database: Database, numbers: Iterable[int] = (), onward_from: int = -(2**53)) -> dict[int, int]:
    """By page number: the marks of these pages, and of every page from one onward."""
    marks = {number: _mark(list(database.rows(f"SELECT {_MARK} {_IN_PAGE}", _bounds(number))[0])) for number in numbers}
    following = database.rows(f"{_NEXT_ROW} >= ?", (_bounds(onward_from)[0],))[0][0]
    while following is not None:
        number = following >> PAGE_BITS
        *sums, following = database.rows(f"SELECT {_MARK}, ({_NEXT_ROW} > ?2) {_IN_PAGE}", _bounds(number))[0]
        marks[number] = _mark(sums)
    return marks


def read_page(database: Database, number: int) -> Fetched:
    # One row of JSON, because Python would wait for the GIL after each of many, with the read lock held.
    *sums, text = database.rows(_PAGE, _bounds(number))[0]
    data = text.encode()
    rows = _ROWS.decode(data)
    return Fetched(Page(_mark(sums), zlib.compress(data, 1)), rows, sums[0] - len(rows))


def _bounds(number: int) -> tuple[int, int]:
    return number << PAGE_BITS, ((number + 1) << PAGE_BITS) - 1


def _mark(sums: list[object]) -> int:
    return zlib.crc32(repr(sums).encode())
