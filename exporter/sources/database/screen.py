"""The health of `state.db`."""

from collections.abc import Iterator

from exporter.probes.state_db import FILE
from exporter.screen import humanize
from exporter.screen.document import Line, joined
from exporter.screen.topic import Topic, View
from exporter.sources import database
from exporter.sources.database.issues import DATABASE_LOCKED, DATABASE_WAL_LARGE

_WORTH_KNOWING = 10**9


def _size(view: View, file: str, label: str = "") -> str | None:
    size = view.facts.value(database.SIZE, file=file)
    return f"{label}{humanize.size(size)}" if size else None


def _lock_errors(view: View) -> str | None:
    errors = view.facts.value(database.LOCK_ERRORS)
    return f"{humanize.plural(errors, 'lock error')} in 10 min" if errors else None


def _details(view: View) -> Iterator[Line]:
    if _lock_errors(view) or sum(row.value for row in view.facts.rows(database.SIZE)) >= _WORTH_KNOWING:
        yield joined(" · ", (_size(view, FILE), _size(view, database.WAL, "its log "), _lock_errors(view)))


TOPIC = Topic(
    details=_details,
    figures={
        DATABASE_LOCKED: lambda view, _: _lock_errors(view),
        DATABASE_WAL_LARGE: lambda view, _: _size(view, database.WAL),
    },
)
