"""Who did what and when: by ten minutes for today and yesterday, and by day before that."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from math import ceil

from exporter.base.clock import DAY, HOUR
from exporter.base.store import Stored
from exporter.hermes.admissions import LOCAL, job_named_by
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_table import Row, amount_of
from exporter.sources.usage.ledger import SLOT, EarlierDays, Ledger, Slots, Work, total_work
from exporter.sources.usage.periods import Calendar, Stretch
from exporter.sources.usage.sessions import UNKNOWN, Sessions, turn_test
from exporter.sources.usage.usual import USUAL_DAYS

_DAYS_KEPT = 35
_DEAR_RUN = 0.25
_MOST_PIECES = 96
_TRANSCRIPTS_AT_ONCE = 50

_Step = tuple[int, int, int]
"""A slot's start, with how many messages and turns a session has in it."""


def book(slots: Slots, gains: Iterable[tuple[Stretch, str, str]], turns: Iterable[tuple[str, float]]) -> None:
    for stretch, place, model in gains:
        for at, work in _evenly(stretch.start, stretch.end, Work.of(stretch.amount)):
            _add(slots, at, place, model, work)
    for place, at in turns:
        _add(slots, at, place, "", Work(turns=1))


def close_days(ledger: Ledger, earlier: Stored[EarlierDays], calendar: Calendar) -> bool:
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


def estimate(database: Database, sessions: Sessions, rows: Iterable[Row], calendar: Calendar) -> Slots:
    """The time before the exporter. A row holds only sums, so they are shared out like its session's messages."""
    now, slots = calendar.now, Slots()
    since, jobs_since = (calendar.today_start - days * DAY - HOUR for days in (USUAL_DAYS + 1, _DAYS_KEPT))
    by_session: dict[str, list[Row]] = {}
    for row in rows:
        if row.session and (row.last >= since or (row.last >= jobs_since and _may_be_a_dear_run(row.session, row))):
            by_session.setdefault(row.session, []).append(row)
    transcripts = _steps(database, [name for name in by_session if not job_named_by(name)], since)
    for name, own in by_session.items():
        session, steps = sessions.find(name), transcripts.get(name, [])
        for row in own:
            for at, work in _shares(database, row, steps, since):
                if at >= (jobs_since if session.job_id else since):
                    _add(slots, min(at, now), session.place, row.model or UNKNOWN, work)
        if session.job_id and not steps:
            steps = [(int(min(row.first for row in own)), 0, int(session.origin == name))]
        for at, _, turns in steps:
            if turns and session.has_turns:
                _add(slots, min(at, now), session.place, "", Work(turns=turns))
    return slots


def _may_be_a_dear_run(session: str, row: Row) -> bool:
    if not (job_named_by(session) or session.startswith(LOCAL)):
        return False
    work = Work.of(amount_of([row]))
    return work.size(work.is_paid) >= _DEAR_RUN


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


def _shares(database: Database, row: Row, steps: list[_Step], since: float) -> Iterator[tuple[float, Work]]:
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
