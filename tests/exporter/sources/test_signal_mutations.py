"""Seeded damage to all that the providers, telegram, replies and rules sources parse."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.homes import copy_home
from tests.support.scraping import Watch

pytestmark = pytest.mark.slow

SOURCES = ("providers", "telegram", "replies", "rules")
NOW = 1798175600
ODD = (None, "", "odd word", -1, 0, 2**63 - 1, 1e308, float("inf"), "\0", "9" * 5000)
ODD_JSON = (*ODD, True, [], {}, [None], [[]], float("nan"), 10**400, "\ud800")
AUTH = {
    "active_provider": "nous",
    "credential_pool": {"nous": [{"last_status": "dead", "last_status_at": NOW - 60, "access_token": "PRIVATE-TEXT"}]},
    "providers": {
        "nous": {
            "tokens": {},
            "last_refresh": "2026-12-24T00:00:00Z",
            "last_auth_error": {"message": "PRIVATE-TEXT", "relogin_required": True, "at": "2026-12-25T01:00:00Z"},
        }
    },
}
COLUMNS = {
    "sessions": ("id", "source", "started_at", "system_prompt", "model_config"),
    "messages": ("session_id", "role", "timestamp"),
    "delivery_obligations": ("state", "updated_at"),
    "session_model_usage": ("billing_provider", "task", "api_call_count", "last_seen"),
}


@pytest.fixture(params=["0.19.0", "0.22.2"])
def home(request, tmp_path):
    home = copy_home(f"gateway-{request.param}", tmp_path)
    with (home / "logs/errors.log").open("ab") as log:
        log.write((home / "extra/errors-gemini-memory.log").read_bytes().replace(b"-25 05:14", b"-25 06:12") * 3)
    return home


def scrape(home):
    with closing(Watch(home, now=NOW, log_timezone="Europe/Berlin")) as watch:
        seen = watch.scrape()
    assert [name for name in SOURCES if seen.source(name).reason == "crashed"] == [], seen
    assert "PRIVATE" not in seen.text + seen.screen
    return seen


def damaged(data, chance):
    at = chance.randrange(len(data))
    noise = chance.choice((b"\0", b"\xff\xfe", b"\n", b"9" * 400, b"\xed\xa0\x80", b"1e999", b"."))
    return chance.choice((data[:at], data[at:], data[:at] + noise + data[at:], data[:at] + data[at + 9 :]))


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def test_no_single_change_to_auth_json_hides_a_login_that_is_dead_twice_over(tmp_path):
    for index in range(len(list(slots(AUTH)))):
        for odd in random.Random(index).sample(ODD_JSON, 6):
            store = json.loads(json.dumps(AUTH))
            holder, key = list(slots(store))[index]
            holder[key] = odd
            (tmp_path / "auth.json").write_text(json.dumps(store))
            seen = scrape(tmp_path)
            assert seen.issues("providers") or seen.source("providers").state == "unknown", store


def test_a_damaged_log_crashes_nothing(home):
    log, chance = home / "logs/errors.log", random.Random(1)
    lines = log.read_bytes().splitlines(keepends=True)
    for _ in range(15):
        log.write_bytes(b"".join(damaged(line, chance) if chance.random() < 0.5 else line for line in lines))
        scrape(home)


def test_odd_values_in_the_database_crash_nothing_and_hide_no_lost_reply(home):
    database, original = home / "state.db", home / "original.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE delivery_obligations SET state = 'failed'")
    shutil.copy(database, original)
    for table, columns in COLUMNS.items():
        for column in columns:
            for odd in random.Random(column).sample((*ODD, b"\xff\0"), 3):
                shutil.copy(original, database)
                with closing(sqlite3.connect(database)) as connection, connection:
                    connection.execute(f"UPDATE OR IGNORE {table} SET {column} = ?", (odd,))
                seen = scrape(home)
                assert seen.issues("replies") or seen.source("replies").state == "unknown", (table, column, odd)


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_no_damage_to_a_rules_file_reads_as_loaded(version, tmp_path):
    home, chance = copy_home(f"stores-{version}", tmp_path), random.Random(2)
    files = {file: file.read_bytes() for file in sorted(home.glob("work/*/*"))}
    rules = home / "work/loaded/AGENTS.md"
    for _ in range(15):
        for file, data in files.items():
            file.write_bytes(damaged(data, chance))
        loaded = scrape(home).rows("hermes_rules_info", platform="telegram", state="loaded")
        assert bool(loaded) == (rules.read_bytes().strip() == files[rules].strip())
