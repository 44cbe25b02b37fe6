"""Each stated limit is refused by name, by a program that has little memory and little CPU time."""

import json
import os
import shutil

import pytest

from exporter.base.errors import Unknown
from exporter.base.files import parse_json
from exporter.hermes import sqlite
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.programs import run_bridge, run_exporter
from tests.support.scraping import Seen

GB = 2**30
ALIAS_BOMB = "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {{<<: [{f'*k{n},' * 9}]}}\n" for n in range(30))
MANY_LOGINS = json.dumps({"credential_pool": {"openrouter": [{}] * 5001}})


@pytest.fixture
def capped():
    if not shutil.which("prlimit"):
        pytest.skip("no prlimit")
    return {"prefix": ["prlimit", f"--data={400 * 2**20}", "--cpu=15"], "env": {"MALLOC_ARENA_MAX": "1"}}


def sparse(size):
    def make(path):
        with path.open("wb") as file:
            file.truncate(size)

    return make


def text(content):
    return lambda path: path.write_text(content)


def device(path):
    path.symlink_to("/dev/zero")


def test_oversized_and_endless_files_in_the_home_cost_only_their_sources(tmp_path, capped):
    home = copy_home("gateway-0.22.2", tmp_path)
    cases = {
        "big-json": ("cron/jobs.json", sparse(8 * GB), "cron", "jobs.json is over the 32 MB limit"),
        "big-text": ("memories/USER.md", sparse(4 * 2**20 + 1), "memory", "USER.md is over the 4 MB limit"),
        "deep-json": ("cron/jobs.json", text("[" * 101 + "]" * 101), "cron", "over the nesting limit of 100"),
        "deeper-json": ("cron/jobs.json", text("[" * 10**5), "cron", "over the nesting limit of 100"),
        "deep-yaml": ("config.yaml", text("{a: " * 10**5), "memory", "over the nesting limit of 100"),
        "many-values": ("cron/jobs.json", text("[" + "{}," * 10**7 + "{}]"), "cron", "limit of 500,000 values"),
        "many-jobs": ("cron/jobs.json", text("[" + "{}," * 5000 + "{}]"), "cron", "limit of 5,000 jobs"),
        "many-logins": ("auth.json", text(MANY_LOGINS), "providers", "limit of 5,000 entries"),
        "many-servers": ("config.yaml", text(f"memory: {list(range(5001))}"), "memory", "limit of 5,000 entries"),
        "bomb": ("config.yaml", text(ALIAS_BOMB), "memory", "aliases expanded"),
        "fifo": ("config.yaml", os.mkfifo, "memory", "config.yaml is not a regular file"),
        "device": ("gateway_state.json", device, "gateway", "gateway_state.json is not a regular file"),
        "fifo-database": ("state.db", os.mkfifo, "usage", "state.db is not a regular file"),
        "device-log": ("logs/errors.log", device, "providers", "errors.log is not a regular file"),
    }
    for profile, (file, make, _, _) in cases.items():
        path = home / "profiles" / profile / file
        path.parent.mkdir(parents=True, exist_ok=True)
        (home / "profiles" / profile / "SOUL.md").write_text("")
        make(path)
    sparse(8 * GB)(home / "logs/errors.log")

    done = run_exporter("--once", "--home", home, **capped)
    seen = Seen(done.stdout.encode(), 0)
    for profile, (_, _, source, reason) in cases.items():
        assert seen.source(source, profile).state == "unknown" and reason in seen.source(source, profile).reason, (
            profile
        )
    assert "crashed" not in done.stdout and seen.source("memory").state == "ok"


@pytest.mark.parametrize(
    ("make", "named"),
    [(sparse(8 * GB), "over the 1 MB limit"), (text(ALIAS_BOMB), "aliases expanded"), (device, "not a regular file")],
    ids=["size", "bomb", "device"],
)
def test_such_a_settings_file_is_one_line_and_exit_2(tmp_path, capped, make, named):
    make(tmp_path / "settings.yaml")
    done = run_exporter("--once", "--config", tmp_path / "settings.yaml", **capped)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and named in done.stderr


def test_an_oversized_scrape_is_a_loud_screen(capped):
    with Canned(Response(200, b"hermes_x 1\n" * (3 * 2**20), "text/plain")) as server:
        done = run_bridge("status", "--exporter", server.url, **capped)
    assert done.stdout.startswith("🔴") and "over the 32 MB limit" in done.stdout


def test_commas_and_brackets_in_a_string_are_no_values():
    prompt = '\\"{,[' * 300_000
    assert parse_json(json.dumps([prompt, *[0] * 499_999]), "jobs.json")[0] == prompt
    with pytest.raises(Unknown, match="limit of 500,000 values"):
        parse_json(json.dumps([prompt, *[0] * 500_000]), "jobs.json")


def test_a_query_with_endless_rows_is_refused(tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    with pytest.raises(Unknown, match="limit of 200,000 rows"):
        sqlite.read(copy_home("gateway-0.22.2", tmp_path) / "state.db", lambda database: database.rows(endless))
