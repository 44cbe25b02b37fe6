"""A profile's `state.db`. The `database` and `usage` sources share one survey of it, so that they agree on damage."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from exporter.base.errors import SchemaMissing
from exporter.hermes.admissions import LOCAL, job_named_by, job_of_session
from exporter.hermes.files import database_stamp
from exporter.hermes.inbound import Inbound
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_sweep import Sweep, sweep
from exporter.sdk.source import Context

T = TypeVar("T")

FILE = "state.db"

_TREES = """
SELECT t.name, i.name FROM sqlite_master t LEFT JOIN pragma_index_list(t.name) i ON NOT i.partial
WHERE t.type = 'table' AND t.rootpage > 0
"""


@dataclass(frozen=True, eq=False)
class Survey:
    """The same object for as long as the database is unchanged."""

    layout: int
    usage_marks: dict[int, int] | None
    """`None` if there is no usage table as we know it."""


class _Latest(NamedTuple):
    survey: Survey
    sweep: Sweep | None
    stamp: Hashable
    at: float


class _Memory:
    latest: _Latest | None = None


def query(context: Context, reader: Callable[..., T], *arguments: Hashable) -> T | None:
    """`reader(database, *arguments)`, run again only after a change; `None` if there is no database."""
    return context.files.query(context.path / FILE, reader, *arguments, stamp=context.shared(_stamp))


def _stamp(context: Context) -> Hashable:
    return database_stamp(context.path / FILE)


def job_of(context: Context, session: str) -> str | None:
    """The id of the cron job that a session ran for, if any. The database is asked once for each session."""
    if not session.startswith(LOCAL):
        return job_named_by(session)
    path = context.path / FILE
    return context.files.remember(
        (path, session), None, lambda: context.files.read(path, partial(job_of_session, session=session))
    )


def inbound_times(context: Context, platform: str) -> tuple[float, ...]:
    """When people wrote to the agent there, as `Inbound.times` gives it."""
    return context.memory(Inbound).times(context.files, context.path / FILE, platform, context.now)


def survey(context: Context) -> Survey:
    """Call it through `context.shared`. Raises `Corrupt` if anything that it touches is damaged."""
    memory, path = context.memory(_Memory), context.path / FILE
    latest, memory.latest, stamp = memory.latest, None, context.shared(_stamp)
    if latest is None or latest.stamp != stamp or (latest.sweep and latest.sweep.owed):
        latest = context.files.read(path, partial(_look, last=latest, stamp=stamp, now=context.now))
    if latest is None:
        raise SchemaMissing(f"no {FILE}")
    memory.latest = latest._replace(at=context.now)
    return latest.survey


def take_survey(database: Database) -> Survey:
    """Of every page."""
    return _look(database, None, None, 0).survey


def _look(database: Database, last: _Latest | None, stamp: Hashable, now: float) -> _Latest:
    before = layout(database)
    last = last if last and last.survey.layout == before else None
    written = last is None or last.stamp != stamp
    if written:
        _touch_every_tree(database)
    try:
        swept = sweep(database, last and last.sweep, now, abs(now - last.at) if last else 0, written=written)
    except SchemaMissing:
        return _Latest(Survey(before, None), None, stamp, now)
    is_same = last and not written and last.survey.usage_marks == swept.marks
    return _Latest(last.survey if last and is_same else Survey(before, swept.marks), swept, stamp, now)


def layout(database: Database) -> int:
    """Changes with a VACUUM or a migration, either of which can renumber rows."""
    version: int = database.rows("PRAGMA schema_version")[0][0]
    return version


def _touch_every_tree(database: Database) -> None:
    """One path from root to leaf in each table and index: the same few pages, whatever the file's size."""
    trees = database.rows(_TREES)
    ways = {f"{_quoted(table)} NOT INDEXED" for table, _ in trees}
    ways |= {f"{_quoted(table)} INDEXED BY {_quoted(index)}" for table, index in trees if index}
    for way in ways:
        database.rows(f"SELECT 1 FROM {way} LIMIT 1")
    for table in {"sessions", "messages"} & {table for table, _ in trees}:
        database.rows(f"SELECT max(rowid) FROM {table}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
