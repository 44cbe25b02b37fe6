"""What the usage rows have gained since they were last counted. It reads, and changes nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.base.clock import DAY, MINUTE
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_table import Amount, Page, UsageRow, amount_of, read_page
from exporter.sources.usage.ledger import Summary, UsageLedger
from exporter.sources.usage.periods import Calendar, TimeRange
from exporter.sources.usage.sessions import UNKNOWN, Session, Sessions

_CLOCK_MAY_STEP_BACK = DAY
_LONG_UNWATCHED = 10 * MINUTE
_DELETED_ROWS_KEPT = 2000
_NEWEST_ROWS = 200


class Use(NamedTuple):
    """A gain of one row. It may be nothing, for a counter that is to start at 0."""

    session: Session
    row: UsageRow
    amount: Amount


@dataclass
class Growth:
    pages: dict[int, Page] = field(default_factory=dict)
    summaries: dict[int, Summary] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)
    """For the counters."""
    stretches: list[tuple[TimeRange, Session | None]] = field(default_factory=list)
    """For the periods."""
    gains: list[tuple[TimeRange, str, str]] = field(default_factory=list)
    """For what is usual: each with its place and model."""
    deleted: Page | None = None
    rolled_back: Page | None = None
    newest_use: float = 0


class GrowthReader:
    def __init__(self, database: Database, sessions: Sessions, ledger: UsageLedger, calendar: Calendar) -> None:
        self._database = database
        self._sessions = sessions
        self._ledger = ledger
        self._calendar = calendar
        self._growth = Growth(
            deleted=ledger.deleted, rolled_back=ledger.rolled_back, newest_use=min(ledger.newest_use, calendar.now)
        )

    def first(self, marks: dict[int, int]) -> Growth:
        """Nothing is counted, and this month is estimated from each row's first and last call."""
        calendar, newest = self._calendar, list[UsageRow]()
        month, lately = int(calendar.month_start * 1e6), int(min(calendar.today_start, calendar.hour_start) * 1e6)
        needed = min(month, lately)
        for number in marks:
            rows = self._fetch(number)
            earlier = []  # most of the month's rows lie wholly before today, and one sum of them will do
            for row in [row for row in rows if row.last_micros >= needed]:
                if month <= row.first_micros <= row.last_micros < lately:
                    earlier.append(row)
                else:
                    self._estimate(row)
            if earlier:
                start = calendar.month_start
                self._growth.stretches.append((TimeRange(start, start, amount_of(earlier)), None))
            newest = (newest + rows)[-_NEWEST_ROWS:]
        self._growth.uses += (Use(self._sessions.find(row.session), row, Amount()) for row in newest)
        return self._growth

    def since(self, marks: dict[int, int], counted_rows: Callable[[int], list[UsageRow] | None]) -> Growth:
        """`counted_rows` gives a page as last counted, or `None` if that copy is lost."""
        known = {number: summary.mark for number, summary in self._ledger.summaries.items()}
        surplus: dict[
            UsageRow, int
        ] = {}  # how many more times a row is there than before; an unchanged one cancels out
        complete = True
        # All pages are gathered first, since a VACUUM moves rows from one to another.
        for number in sorted(known.keys() | marks.keys()):
            if known.get(number) != marks.get(number):
                old = counted_rows(number) if number in known else []
                complete &= old is not None
                for rows, sign in ((old or (), -1), (self._fetch(number) if number in marks else (), 1)):
                    for row in rows:
                        if times := surplus.pop(row, 0) + sign:
                            surplus[row] = times
        if surplus:
            before = _by_key(row for row, times in surplus.items() for _ in range(-times))
            after = _by_key(row for row, times in surplus.items() for _ in range(times))
            self._compare(before, after, complete=complete)
        return self._growth

    def _compare(
        self, before: dict[object, list[UsageRow]], after: dict[object, list[UsageRow]], *, complete: bool
    ) -> None:
        gone, rolled_back = (
            _by_key(_rows_of(self._ledger.deleted)) | before,
            _by_key(_rows_of(self._ledger.rolled_back)),
        )
        long_ago = min(self._ledger.newest_use, self._calendar.now) - _CLOCK_MAY_STEP_BACK
        for key, rows in after.items():
            row, earlier = rows[-1], gone.pop(key, None)
            if earlier:
                counted = self._put_back(rolled_back.get(key, []), earlier[-1], row) or earlier
                self._count(row, _gain(counted, rows), counted[-1])
                if counted is not earlier or row.calls < earlier[-1].calls:
                    rolled_back[key] = [each for each in rolled_back.get(key, []) if each not in counted] + earlier
            elif not complete and row.first < self._ledger.read_at:
                continue  # it may have been counted
            elif row.last < long_ago:
                self._estimate(row)  # brought in from elsewhere, not spent here and now
            else:
                self._count(row, _gain([], rows), None)
        self._growth.deleted, self._growth.rolled_back = self._kept(gone), self._kept(rolled_back)

    def _put_back(self, rolled_back: list[UsageRow], earlier: UsageRow, row: UsageRow) -> list[UsageRow]:
        """What `row` had reached before a restore, if it has returned to that and not grown from `earlier`."""
        for lost in sorted(rolled_back, key=lambda each: each.calls, reverse=True):
            # If it has grown since, only the database that was put back has the messages that led up to it.
            sql = "SELECT 1 FROM messages WHERE session_id = ? AND timestamp > ? AND timestamp <= ? LIMIT 1"
            start = earlier.last + MINUTE if earlier.last < lost.last else lost.last - MINUTE
            between = (row.session, start, lost.last)
            if lost == row or (earlier.calls < lost.calls < row.calls and self._database.rows(sql, between)):
                return [lost]
        return []

    def _kept(self, by_key: dict[object, list[UsageRow]]) -> Page | None:
        kept = [row for rows in by_key.values() for row in rows if row.last >= self._calendar.month_start - DAY]
        kept.sort(key=lambda row: row.last_micros)
        return Page.of(kept[-_DELETED_ROWS_KEPT:]) if kept else None

    def _fetch(self, number: int) -> list[UsageRow]:
        page, rows, bad_rows = read_page(self._database, number)
        self._growth.pages[number] = page
        self._growth.summaries[number] = Summary(page.mark, amount_of(rows), bad_rows)
        newest = max([row.last_micros for row in rows], default=0) / 1e6
        self._growth.newest_use = min(max(self._growth.newest_use, newest), self._calendar.now)
        return rows

    def _estimate(self, row: UsageRow) -> None:
        end = min(row.last, self._calendar.now)
        session = self._sessions.find(row.session) if end >= self._calendar.hour_start else None
        self._growth.stretches.append((TimeRange(min(row.first, end), end, amount_of([row])), session))

    def _count(self, row: UsageRow, gain: Amount, earlier: UsageRow | None) -> None:
        if any(gain):
            session = self._sessions.find(row.session)
            self._growth.uses.append(Use(session, row, gain))
            for stretch in self._when(row, gain, earlier):
                self._growth.stretches.append((stretch, session))
                self._growth.gains.append((stretch, session.place, row.model or UNKNOWN))

    def _when(self, row: UsageRow, gain: Amount, earlier: UsageRow | None) -> Iterator[TimeRange]:
        now, looked_at = self._calendar.now, min(self._ledger.read_at, self._calendar.now)
        # A known row grew after our last look, whatever the clock that stamped it said.
        end = now if earlier and row.last < looked_at - MINUTE else min(row.last, now)
        start = max(looked_at, earlier.last + MINUTE if earlier else row.first)
        steps = []
        if end - start > _LONG_UNWATCHED:
            # Days of unwatched use must not all land in this hour, so they are shared out like the messages.
            steps = self._database.rows(
                "SELECT max(timestamp), count(*) FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
                " GROUP BY CAST(timestamp / 900 AS INTEGER)",
                (row.session, start, end + MINUTE),
            )
        messages = sum(count for _, count in steps)
        for time, count in steps:
            yield TimeRange(min(time, end), min(time, end), gain.times(count / messages))
        if not steps:
            yield TimeRange(end if earlier else min(start, end), end, gain)


def _rows_of(page: Page | None) -> list[UsageRow]:
    return (page and page.rows()) or []


def _by_key(rows: Iterable[UsageRow]) -> dict[object, list[UsageRow]]:
    grouped: dict[object, list[UsageRow]] = {}
    for row in rows:
        grouped.setdefault(row.key, []).append(row)
    return grouped


def _gain(before: list[UsageRow], after: list[UsageRow]) -> Amount:
    """Never negative: a row that shrank was restored from a backup, and is counted on from there."""
    old, new = amount_of(before), amount_of(after)
    gain = Amount(*(max(0, value - earlier) for value, earlier in zip(new, old, strict=True)))
    return gain._replace(unpriced_calls=0 if gain.nano_usd or after[-1].free else gain.calls)
