"""Bringing the ledger up to date with the database, and saving it before anything is served from it."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from exporter.base.clock import DAY
from exporter.base.errors import SchemaMissing, Unknown
from exporter.base.store import Problem, Stored
from exporter.hermes.sqlite import Corrupt, Database
from exporter.hermes.usage_table import UsageRow
from exporter.probes import state_db
from exporter.probes.state_db import Survey
from exporter.sdk.source import Context
from exporter.sources.usage import past, periods, tools
from exporter.sources.usage.growth import Growth, GrowthReader
from exporter.sources.usage.ledger import (
    BASELINE_FORMAT,
    EARLIER_DAYS_FORMAT,
    LEDGER_FORMAT,
    JobSpend,
    OpeningBalance,
    SessionCursor,
    Slots,
    ToolCursor,
    UsageLedger,
    count,
)
from exporter.sources.usage.periods import Calendar
from exporter.sources.usage.sessions import UNKNOWN, Sessions, new_sessions

_PAGES_BESIDE_THE_LEDGER = 6
_IDLE_JOB_KEPT_FOR = 40 * DAY
_ATTEMPTS = 3


class _Progress:
    def __init__(self) -> None:
        self.counted: Survey | None = None
        self.lock = threading.Lock()


class _Increase(NamedTuple):
    marks: dict[int, int]
    growth: Growth
    sessions: Counter[str]
    session_cursor: SessionCursor
    tools: Counter[str]
    turns: list[tuple[str, float]]
    tool_cursor: ToolCursor
    estimate: Slots | None


def current_ledger(context: Context, calendar: Calendar) -> UsageLedger:
    with context.memory(_Progress).lock:  # a total budget asks from another profile's thread
        return _count(context, calendar)


def settle(context: Context) -> None:
    with context.memory(_Progress).lock:
        stored = context.stored(LEDGER_FORMAT)
        stored.value.settled_at = context.now
        stored.save()


def _count(context: Context, calendar: Calendar) -> UsageLedger:
    survey, path = context.shared(state_db.survey), context.path / state_db.FILE
    stored, baseline = context.stored(LEDGER_FORMAT), context.stored(BASELINE_FORMAT)
    ledger, progress = stored.value, context.memory(_Progress)
    first, changed = ledger.began_at is None, False
    earlier = context.stored(EARLIER_DAYS_FORMAT)
    if earlier.value.days is None:
        ledger.slots = None
    if survey is not progress.counted:
        progress.counted = None
        increase = context.files.read(path, lambda database: _read(database, survey, ledger, baseline.value, calendar))
        if increase is None:
            raise SchemaMissing(f"no {state_db.FILE}")
        changed = _enter(increase, ledger, calendar)
        progress.counted = survey
    ledger.read_at = context.now
    changed |= past.close_days(ledger, earlier, calendar)
    if changed or stored.problem is Problem.UNSAVED:
        _save(stored, baseline, first=first)
    if context.files.met_corruption(path):
        raise Corrupt(f"{state_db.FILE} is corrupt")
    return ledger


def _read(
    database: Database, survey: Survey, ledger: UsageLedger, baseline: OpeningBalance, calendar: Calendar
) -> _Increase:
    def counted_rows(number: int) -> list[UsageRow] | None:
        page = ledger.pages.get(number) or baseline.pages.get(number)
        return page.rows() if page and page.mark == ledger.summaries[number].mark else None

    def all_rows(marks: dict[int, int], growth: Growth) -> Iterator[UsageRow]:
        for number in marks:
            yield from (growth.pages[number].rows() if number in growth.pages else counted_rows(number)) or ()

    now, first = calendar.now, ledger.began_at is None
    for _ in range(_ATTEMPTS):
        marks, sessions = survey.usage_marks, Sessions(database)
        if marks is None:
            raise SchemaMissing(f"{state_db.FILE} has no usage table")
        reader = GrowthReader(database, sessions, ledger, calendar)
        growth = reader.first(marks) if first else reader.since(marks, counted_rows)
        if state_db.layout(database) == survey.layout:
            started = new_sessions(database, SessionCursor(now) if first else ledger.session_cursor, now)
            cursor = tools.start_cursor(database, now) if first else ledger.tool_cursor
            calls, turns, cursor = tools.new_calls_and_turns(database, sessions, cursor, now)
            rows = all_rows(marks, growth)
            estimate = past.estimate(database, sessions, rows, calendar) if ledger.slots is None else None
            return _Increase(marks, growth, *started, calls, turns, cursor, estimate)
        survey = state_db.take_survey(database)  # rows were renumbered between two pages
    raise Unknown(f"{state_db.FILE} kept changing")


def _enter(increase: _Increase, ledger: UsageLedger, calendar: Calendar) -> bool:
    """True if there is anything to save."""
    first, growth = ledger.began_at is None, increase.growth
    changed = first or bool(growth.pages or increase.sessions.total() or increase.tools.total() or increase.turns)
    changed |= ledger.slots is None
    changed |= ledger.summaries.keys() != increase.marks.keys()
    for session, row, amount in growth.uses:
        route = ledger.route(session.platform, row.provider or UNKNOWN, row.model or UNKNOWN)
        route.amount = route.amount.plus(amount)
        route.priced |= bool(row.free or row.nano_usd)
        count(ledger.sessions, session.platform, 0)
        if session.job_id and (row.free or row.nano_usd):
            spent = ledger.jobs.get(session.job_id)
            ledger.jobs[session.job_id] = JobSpend(calendar.now, spent.amount.plus(amount) if spent else amount)
    for stretch, spender in growth.stretches:
        periods.book(ledger, calendar, stretch, spender)
    if ledger.slots is None:
        ledger.slots = increase.estimate or {}
    else:
        past.book(ledger.slots, growth.gains, increase.turns)
    for counters, found in ((ledger.sessions, increase.sessions), (ledger.tools, increase.tools)):
        for name, more in found.items():
            count(counters, name, 0 if first else more)
    summaries = ledger.summaries | growth.summaries
    ledger.summaries = {number: summaries[number] for number in increase.marks}
    ledger.pages = {number: page for number, page in (ledger.pages | growth.pages).items() if number in increase.marks}
    ledger.deleted, ledger.rolled_back, ledger.newest_use = growth.deleted, growth.rolled_back, growth.newest_use
    ledger.session_cursor, ledger.tool_cursor = increase.session_cursor, increase.tool_cursor
    ledger.jobs = {
        job: spent for job, spent in ledger.jobs.items() if calendar.now - spent.last_at < _IDLE_JOB_KEPT_FOR
    }
    periods.forget_old(ledger, calendar)
    if first:
        ledger.began_at = calendar.now
    return changed


def _save(stored: Stored[UsageLedger], baseline: Stored[OpeningBalance], *, first: bool) -> None:
    """The baseline is never ahead of a saved ledger, so a kill between the two files loses nothing."""
    ledger = stored.value
    if len(ledger.pages) > _PAGES_BESIDE_THE_LEDGER and (first or stored.save()):
        pages = baseline.value.pages | ledger.pages
        baseline.value.pages = {number: page for number, page in pages.items() if number in ledger.summaries}
        if baseline.save():
            ledger.pages = {}
    stored.save()
