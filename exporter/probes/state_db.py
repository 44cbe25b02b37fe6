"""The one look at `state.db` that the `database` and `usage` sources share, so that they agree on damage."""

from dataclasses import dataclass

from exporter.base.errors import SchemaMissing
from exporter.hermes.sqlite import Database
from exporter.hermes.usage_table import read_marks
from exporter.sdk.source import Context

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


def survey(context: Context) -> Survey:
    """Call it through `context.shared`. Raises `Corrupt` if anything that it touches is damaged."""
    found = context.files.query(context.path / FILE, take_survey)
    if found is None:
        raise SchemaMissing(f"no {FILE}")
    return found


def take_survey(database: Database) -> Survey:
    before = layout(database)
    _touch_every_tree(database)
    try:
        return Survey(before, read_marks(database))
    except SchemaMissing:
        return Survey(before, None)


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
