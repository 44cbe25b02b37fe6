"""Who did what and when: by ten minutes for today and yesterday, and by day before that."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import date
from math import ceil

from exporter.base.clock import DAY, HOUR
from exporter.base.store import Stored
from exporter.hermes.admissions import LOCAL, job_named_by
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_table import NANO, UsageRow, amount_of
from exporter.sources.usage.ledger import JOB, SLOT, EarlierDays, Slots, UsageLedger, Work, total_work
from exporter.sources.usage.periods import Calendar, TimeRange
from exporter.sources.usage.sessions import UNKNOWN, Sessions, turn_test
from exporter.sources.usage.usual import USUAL_DAYS

_DAYS_KEPT = 35
_DEAR_RUN = 0.25
_SAMPLE = 8
_MOST_PIECES = 96
_TRANSCRIPTS_AT_ONCE = 50

_Step = tuple[int, int, int]
"""A slot's start, with how many messages and turns a session has in it."""


def book(slots: Slots, gains: Iterable[tuple[TimeRange, str, str]], turns: Iterable[tuple[str, float]]) -> None:
    for stretch, place, model in gains:
        for at, work in _evenly(stretch.start, stretch.end, Work.of(stretch.amount)):
            _add(slots, at, place, model, work)
    for place, at in turns:
        _add(slots, at, place, "", Work(turns=1))


def close_days(ledger: UsageLedger, earlier: Stored[EarlierDays], calendar: Calendar) -> bool:
    """Move what is older than yesterday out of the ledger. True if there was any."""
    slots = ledger.slots or {}
    if earlier.value.days is not None and min(slots, default=calendar.now) >= calendar.yesterday_start:
        return False
    closed: dict[str, dict[str, list[Work]]] = {}
    for start in [start for start in slots if start < calendar.yesterday_start]:
        day = closed.setdefault(calendar.day(start).isoformat(), {})
        for place, models in slots.pop(start).items():
            day.setdefault(place, []).extend(models.values())
    days = {day: {place: total_work(works) for place, works in places.items()} for day, places in closed.items()}
    # A day that is there already was closed before a crash, or has only gained a message that came late.
    earlier.value = EarlierDays(dict(sorted((days | (earlier.value.days or {})).items())[-_DAYS_KEPT:]))
    earlier.save()
    return True


def estimate(database: Database, sessions: Sessions, rows: Iterable[UsageRow], calendar: Calendar) -> Slots:
    """The time before the exporter. A row holds only sums, so they are shared out like its session's messages."""
    now, slots = calendar.now, Slots()
    since, jobs_since = (calendar.today_start - days * DAY - HOUR for days in (USUAL_DAYS + 1, _DAYS_KEPT))
    by_session: dict[str, list[UsageRow]] = {}
    for row in rows:
        # What lies in the future of a slow clock must not all land in this moment.
        if jobs_since <= row.last <= now + HOUR and row.session and (row.last >= since or _may_be_a_dear_run(row)):
            by_session.setdefault(row.session, []).append(row)
    sessions.load(by_session)
    spread, by_day = _sorted_out(by_session, sessions, calendar)
    # Transcripts are slow to read. Where the day is certain, a few tell how many calls make a turn.
    samples = {key: names[:: ceil(len(names) / _SAMPLE)] for key, names in by_day.items()}
    wanted = [*spread, *(name for (_, place), names in samples.items() if not place.startswith(JOB) for name in names)]
    transcripts = _steps(database, wanted, since)

    def turns_of(name: str) -> list[tuple[float, float]]:
        session = sessions.find(name)
        if session.job_id:
            return [(by_session[name][0].first, session.origin == name)]
        return [(at, turns) for at, _, turns in transcripts.get(name, ()) if turns and session.has_turns]

    for (day, place), names in by_day.items():
        work = Work.of(amount_of([row for name in names for row in by_session[name]]))
        told = names if place.startswith(JOB) else samples[day, place]
        turns = sum(count for name in told for _, count in turns_of(name))
        calls, at = sum(row.calls for name in told for row in by_session[name]), by_session[names[0]][0].last
        if at >= since or place.startswith(JOB):
            _add(slots, at, place, "", work._replace(turns=turns * work.calls / calls if calls else 0))
    for name in spread:
        place = sessions.find(name).place
        for row in by_session[name]:
            for at, work in _shares(database, row, transcripts.get(name, []), since):
                if at >= since or place.startswith(JOB):
                    _add(slots, min(at, now), place, row.model or UNKNOWN, work)
        for at, count in turns_of(name):
            _add(slots, min(at, now), place, "", Work(turns=int(count)))
    return slots


def _sorted_out(
    by_session: dict[str, list[UsageRow]], sessions: Sessions, calendar: Calendar
) -> tuple[list[str], dict[tuple[date, str], list[str]]]:
    """The sessions that are recent or span days; and the others, by their day and place."""
    spread, by_day = list[str](), dict[tuple[date, str], list[str]]()
    for name, own in by_session.items():
        first, last = min([row.first for row in own]), max([row.last for row in own])
        if first <= last < calendar.yesterday_start and (day := calendar.day(first)) == calendar.day(last):
            by_day.setdefault((day, sessions.find(name).place), []).append(name)
        else:
            spread.append(name)
    return spread, by_day


def _may_be_a_dear_run(row: UsageRow) -> bool:
    """A loose test that spares looking its session up."""
    is_dear = row.nano_usd >= _DEAR_RUN * NANO or row.input + row.cache_read / 10 >= _DEAR_RUN * 1e6
    return is_dear and bool(row.session and (row.session.startswith(LOCAL) or job_named_by(row.session)))


def _steps(database: Database, names: list[str], since: float) -> dict[str, list[_Step]]:
    steps: dict[str, list[_Step]] = {}
    is_turn = turn_test(database)
    for start in range(0, len(names), _TRANSCRIPTS_AT_ONCE):
        batch = names[start : start + _TRANSCRIPTS_AT_ONCE]
        for name, at, messages, turns in database.rows(
            f"SELECT CAST(session_id AS TEXT), CAST(timestamp / {SLOT} AS INTEGER) * {SLOT}, count(*), total({is_turn})"
            f" FROM messages WHERE session_id IN ({', '.join('?' * len(batch))}) AND timestamp BETWEEN ? AND 1e11"
            " GROUP BY 1, 2 ORDER BY 1, 2",
            (*batch, since),
        ):
            steps.setdefault(name, []).append((at, messages, turns))
    return steps


def _shares(database: Database, row: UsageRow, steps: list[_Step], since: float) -> Iterator[tuple[float, Work]]:
    work = Work.of(amount_of([row]))
    own = steps[bisect_left(steps, (row.first - SLOT,)) : bisect_right(steps, (row.last,))]
    if not own:
        yield from _evenly(min(row.first, row.last), row.last, work)
        return
    messages = sum(count for _, count, _ in own)
    if row.first < since:
        sql = "SELECT count(*) FROM messages WHERE session_id = ? AND timestamp >= ? AND timestamp < ?"
        messages += database.rows(sql, (row.session, row.first, since))[0][0]
    yield from ((at, work.times(count / messages)) for at, count, _ in own)


def _evenly(start: float, end: float, work: Work) -> Iterator[tuple[float, Work]]:
    pieces = max(1, min(_MOST_PIECES, ceil((end - start) / SLOT)))
    share = work.times(1 / pieces)
    return ((end - (end - start) * piece / pieces, share) for piece in range(pieces))


def _add(slots: Slots, at: float, place: str, model: str, work: Work) -> None:
    models = slots.setdefault(int(at // SLOT) * SLOT, {}).setdefault(place, {})
    models[model] = total_work((models[model], work)) if model in models else work
