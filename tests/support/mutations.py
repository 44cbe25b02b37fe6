"""Seeded damage to the files of a home.

with damaged(path, random.Random(1)) as damage:     # undone afterwards
    print(damage.where, damage.invalid)
"""

import contextlib
import json
import os
import sqlite3
from typing import NamedTuple

DROP = object()
# Values that may well be valid where they land, and those that no field of Hermes can mean.
PLAUSIBLE = [DROP, None, "", 0, -1, True, [], {}, "PRIVATE-TEXT " * 900, "\ud800", 1e18, 10**30]
INVALID = [float("nan"), float("inf"), 10**400, [[None]], {"\ud800": [1]}]
IN_A_COLUMN = [None, "", "PRIVATE-TEXT x", b"\xff\x00", -1, 0, 1e308, float("inf"), 2**63 - 1]


class Damage(NamedTuple):
    where: tuple
    what: str
    invalid: bool
    """Whether the file is now one that Hermes could never have written."""


def places(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from places(child, (*path, key))


def at(value, path):
    with contextlib.suppress(LookupError, TypeError):
        for key in path:
            value = value[key]
        return value
    return DROP


def as_json(data):
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(data), dict | list):
            return value
    return None


@contextlib.contextmanager
def damaged(path, chance):
    data, status = path.read_bytes(), path.stat()
    try:
        if data.startswith(b"SQLite format") and chance.random() < 0.8:
            yield _in_database(path, chance)
        elif (document := as_json(data)) and chance.random() < 0.85:
            yield _in_json(path, document, chance)
        else:
            yield _in_bytes(path, data, chance)
    finally:
        path.write_bytes(data)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _in_json(path, document, chance):
    *parents, last = where = chance.choice(list(places(document))[1:])
    invalid = chance.random() < 0.4
    value = chance.choice(INVALID if invalid else PLAUSIBLE)
    if value is DROP:
        del at(document, parents)[last]
    else:
        at(document, parents)[last] = value
    path.write_text(json.dumps(document))
    return Damage(where, "dropped" if value is DROP else ascii(value)[:30], invalid)


def _in_bytes(path, data, chance):
    cut = chance.randrange(len(data) or 1)
    tail = chance.choice([b"", b"\0" * (len(data) - cut), b"\xed\xa0\x80" + data[cut:], b"9" * 400 + data[cut:]])
    path.write_bytes(data[:cut] + tail)
    return Damage((), f"{tail[:3]!r} from byte {cut}", as_json(data) is not None and as_json(path.read_bytes()) is None)


def _in_database(path, chance):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name NOT LIKE '%fts%' ORDER BY 1, 2"
        ).fetchall()
        (table, column), value = chance.choice(columns), chance.choice([DROP, *IN_A_COLUMN])
        with contextlib.suppress(sqlite3.Error):
            if value is DROP:
                database.execute(f'ALTER TABLE "{table}" RENAME "{column}" TO gone')
            else:
                database.execute(f'UPDATE OR IGNORE "{table}" SET "{column}" = ?', (value,))
    return Damage((table, column), "dropped" if value is DROP else repr(value), invalid=False)
