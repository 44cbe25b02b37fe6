import json
import os
from datetime import UTC, datetime

import pytest

from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.outside_services import iso
from tests.support.scraping import Watch, scrape_home
from tests.support.spoiling import SAVED_AS, spoiled

HOUR = 3600
LAST_SUCCESS, OWN = "hermes_backup_last_success_timestamp_seconds", "hermes_backup_own_timestamp_seconds"
GOOD = {"ok": True, "phase": "done", "integrity": "ok", "finished_epoch": NOW - HOUR}
FAILED = {"ok": False, "phase": "upload", "reason": "dépôt is full", "finished_at": iso(NOW - HOUR)}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "hermes").mkdir()
    (tmp_path / "hermes" / "config.yaml").write_text("{}")
    return tmp_path / "hermes"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "status.json"


@pytest.fixture
def watch(home, file, tmp_path):
    settings = {"disabled": ["gateway"], "state_dir": str(tmp_path / "state"), "log_timezone": "Europe/Berlin"}
    return Watch(home, now=NOW, backup={"status_file": str(file)}, **settings)


def after(watch, file, status):
    file.write_bytes(status if isinstance(status, bytes) else json.dumps(status).encode())
    return watch.scrape()


def kinds(seen):
    return {kind for kind, _ in seen.issues(source="backup")}


def archive(path, seconds_ago, content=b"PK"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (NOW - seconds_ago,) * 2)


@pytest.mark.parametrize(("sample", "second"), [("stores-0.19.0", 43), ("stores-0.22.2", 44)])
def test_the_sample_homes_own_backups_are_a_little_under_seven_hours_old(tmp_path, sample, second):
    home = copy_home(sample, tmp_path)
    for path in home.glob("backups/*"):
        os.utime(path, (NOW, NOW))  # as any copy leaves them
    seen = scrape_home(home, now=NOW, log_timezone="UTC")
    made_at = datetime(2026, 12, 25, 5, 9, second, tzinfo=UTC).timestamp()
    assert {row.label("kind"): row.value for row in seen.rows(OWN)} == {"snapshot": made_at, "pre_update": made_at}
    assert seen.value(LAST_SUCCESS) == made_at
    assert "pre-update archive 6h50m ago · snapshot 6h50m ago" in seen.screen
    assert [seen.source("backup", profile).state for profile in ("studio", "attic")] == ["unsupported"] * 2
    assert "✓ Backup" not in seen.screen
    assert kinds(scrape_home(home, now=NOW + 90 * 24 * HOUR)) == set()


@both_engines
def test_what_hermes_backup_writes_is_found(engine, tmp_path):
    home = tmp_path / ".hermes"
    home.mkdir()
    (home / "config.yaml").write_text("model: none\n")
    began = int(datetime.now(UTC).timestamp())
    code = """
        from argparse import Namespace
        from hermes_cli import backup
        backup.create_quick_snapshot()
        backup.run_backup(Namespace(output=None))
    """
    engine.run_python(code, home, env={"HOME": str(tmp_path), "TZ": "Asia/Tokyo"})
    seen = scrape_home(home, log_timezone="Asia/Tokyo")
    assert {row.label("kind") for row in seen.rows(OWN) if began <= row.value <= seen.snapshot.taken_at} == {
        "snapshot",
        "full",
    }


def test_unfinished_snapshots_and_config_copies_are_no_backups(home):
    archive(home / "backups" / "config" / "config.yaml.good.20261225-050944", 60)
    archive(home / "state-snapshots" / ".20261225-110000.7.partial" / "manifest.json", 60, b"{}")
    archive(home / "state-snapshots" / "20261225-100000" / "manifest.json", 60, b'{"failed_dbs": ["state.db"]}')
    archive(home / "state-snapshots" / "20261225-090000" / "state.db", 60)
    seen = scrape_home(home, now=NOW)
    assert (seen.source("backup").state, seen.value(LAST_SUCCESS)) == ("unsupported", None)


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_status_reads_the_same_however_it_was_saved(watch, file, saved_as):
    seen = after(watch, file, SAVED_AS[saved_as](GOOD))
    assert (seen.health, seen.value(LAST_SUCCESS), "✓ Backup" in seen.screen) == ("healthy", NOW - HOUR, True)
    seen = after(watch, file, SAVED_AS[saved_as](FAILED))
    assert seen.issue("backup_failed").reason.replace("d\ufffdp\ufffdt", "dépôt") == "upload: dépôt is full"
    assert "Backup failed" in seen.screen and "last good 1h ago" in seen.screen
    assert "✓ Backup" not in seen.screen


@pytest.mark.parametrize(
    ("status", "expected", "reason"),
    [
        (GOOD | {"finished_epoch": NOW - 26 * HOUR}, None, None),
        (GOOD | {"integrity": "skipped"}, None, None),
        ({"ok": "Yes", "finished_at": "2026-12-25 13:00"}, None, None),
        (GOOD | {"finished_epoch": NOW - 26 * HOUR - 1}, "backup_stale", ""),
        (GOOD | {"integrity": "row 7 missing"}, "backup_failed", "integrity check failed"),
        (GOOD | {"integrity": False}, "backup_failed", "integrity check failed"),
        ({"ok": "False"}, "backup_failed", "no reason given"),
        (FAILED | {"finished_at": "yesterday"}, "backup_failed", "upload: dépôt is full"),
        ({"ok": 0, "reason": "no /home/ann/b for token=abc"}, "backup_failed", "no ~/… for token=***"),
        ({"finished_epoch": NOW}, "backup_unreadable", "the status file has no ok"),
        ({"ok": True}, "backup_unreadable", "the status file has no finished_epoch or finished_at"),
        (GOOD | {"ok": "perhaps"}, "backup_unreadable", "ok in the status file is not true or false"),
        (GOOD | {"finished_epoch": NOW + HOUR}, "backup_unreadable", "the time in the status file is in the future"),
        (b"", "backup_unreadable", "the status file is empty"),
        (b" " * 2**20 + b"{}", "backup_unreadable", "the status file is over the 1 MB limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_status_is_judged_with_its_cause(watch, file, status, expected, reason):
    seen = after(watch, file, status)
    assert kinds(seen) == ({expected} if expected else set())
    assert expected is None or seen.issue(expected).reason == reason


def test_a_missing_file_or_a_fifo_is_unreadable(watch, file):
    assert watch.scrape().issue("backup_unreadable").reason == "the status file does not exist"
    os.mkfifo(file)
    assert watch.scrape().issue("backup_unreadable").reason == "the status file is not a regular file"


def test_the_last_success_outlives_a_failure_and_a_restart(watch, file):
    after(watch, file, GOOD)
    assert after(watch.restarted(), file, FAILED | {"finished_at": iso(NOW)}).value(LAST_SUCCESS) == NOW - HOUR


def test_a_run_under_way_is_calm_until_it_is_overdue_and_mends_no_failure(watch, file):
    after(watch, file, GOOD)
    assert after(watch, file, {"phase": "running"}).health == "healthy"
    watch.clock.advance(26 * HOUR)
    assert kinds(watch.scrape()) == {"backup_stale"}
    after(watch, file, {"ok": False})
    assert "backup_failed" in kinds(after(watch, file, {"phase": "running"}))


@pytest.mark.slow
def test_no_spoiled_status_crashes_the_source_or_turns_a_fault_green(home, file):
    for status, decisive in ((FAILED, "ok"), (GOOD | {"finished_epoch": NOW - 99 * HOUR}, None)):
        for data, key in spoiled(status, 80):
            file.write_bytes(data)
            seen = scrape_home(home, now=NOW, backup={"status_file": str(file)})
            assert kinds(seen) or (key == decisive and json.loads(data)["ok"] is True), data
            assert "crashed" not in seen.text


def test_a_directorys_newest_archive_is_held_to_max_age(home, tmp_path):
    folder = tmp_path / "archives"
    watch = Watch(home, now=NOW, backup={"directory": str(folder), "max_age": "2h"})
    assert watch.scrape().issue("backup_unreadable").reason == "the directory does not exist"
    for name in ("notes.txt", ".new.zip", "new.zip.partial", "folder.zip/inside"):
        archive(folder / name, 0)
    archive(folder / "empty.zip", 0, b"")
    assert watch.scrape().issue("backup_stale").reason == "the directory has no archive"
    archive(folder / "hermes-backup-2026-11-01-030000.zip", 0)  # copied here just now
    archive(folder / "z.tar.gz", 3 * HOUR)
    seen = watch.scrape()
    assert (kinds(seen), seen.value(LAST_SUCCESS)) == ({"backup_stale"}, NOW - 3 * HOUR)
    archive(folder / "A.ZIP", HOUR)
    seen = watch.scrape()
    assert (kinds(seen), seen.value(LAST_SUCCESS), "✓ Backup" in seen.screen) == (set(), NOW - HOUR, True)


@pytest.mark.parametrize(("profiles", "carrier"), [(None, "default"), (["studio"], "studio")])
def test_one_status_file_is_one_issue_whichever_profiles_are_watched(tmp_path, file, profiles, carrier):
    file.write_text(json.dumps(FAILED))
    seen = scrape_home(
        copy_home("stores-0.22.2", tmp_path), now=NOW, profiles=profiles, backup={"status_file": str(file)}
    )
    assert seen.issue("backup_failed").profile == carrier
