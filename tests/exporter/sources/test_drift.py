"""Drift by the operator's own command or report."""

import json
import sys

import psutil
import pytest

from exporter.base.command import run_command
from exporter.base.errors import Unknown
from tests.support.homes import STORES_NOW as NOW
from tests.support.outside_services import iso
from tests.support.scraping import Watch
from tests.support.spoiling import SAVED_AS, spoiled
from tests.support.tools import ROOT
from tests.support.waiting import wait_for

CHANGED, TOTAL = "hermes_drift_changed_keys", "hermes_drift_compared_keys"
REPORT = {"checked_at": iso(NOW - 60), "exit_code": 1, "stdout": "Vérifié\r\nkeys_changed=3 keys_total=84\r\n"}


@pytest.fixture
def watching(tmp_path):
    home = tmp_path / "hermes"
    home.mkdir()
    (home / "config.yaml").write_text("{}")
    environment = {"PATH": "/usr/bin:/bin", "HERMES_BRIDGE_TELEGRAM_TOKEN": "ours"}
    return lambda **drift: Watch(home, now=NOW, disabled=["gateway"], environment=environment, drift=drift)


@pytest.fixture
def reported(watching, tmp_path):
    watch = watching(report_file=str(tmp_path / "report.json"))

    def scrape(report):
        (tmp_path / "report.json").write_bytes(report if isinstance(report, bytes) else json.dumps(report).encode())
        return watch.scrape()

    return scrape


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_with_nothing_set_up_there_is_no_zero(watching):
    seen = watching().scrape()
    assert (seen.source("drift").state, seen.value(CHANGED), seen.health) == ("unsupported", None, "healthy")


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_report_reads_the_same_however_it_was_saved(reported, saved_as):
    assert "Config has changed (3 of 84 keys)" in reported(SAVED_AS[saved_as](REPORT)).screen


@pytest.mark.parametrize(
    ("code", "stdout", "changed", "total"),
    [
        (0, None, 0, None),
        (0, "keys_changed=0 keys_total=84", 0, 84),
        (1, "[1] model: 2\r[2] tools: a: 1,200\rsee 9: 9", 1202, None),
        (1, "[1] model: 9\nKeys_Changed = 3, KEYS_TOTAL: 1,084.", 3, 1084),
        (1, "\x1b[31mkeys_changed=3\x1b[0m", 3, None),
        (1, ["  [1] model: 2 keys", "[2] memory:\t1"], 3, None),
    ],
)
def test_the_count_is_the_stated_one_or_the_sum_of_the_sections(reported, code, stdout, changed, total):
    seen = reported(REPORT | {"exit_code": code, "stdout": stdout})
    assert (seen.value(CHANGED), seen.value(TOTAL)) == (changed, total)
    assert (seen.health, "✓ Baseline" in seen.screen) == (("warning", False) if changed else ("healthy", True))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"exit_code": 2}, "the check could not tell"),
        ({"exit_code": 127}, "the check ended with code 127"),
        ({"stdout": "Traceback: PRIVATE-TEXT"}, "the check ended with 1 but gave no count"),
        ({"exit_code": 0}, "the check ended with 0 but counts changed keys"),
        ({"exit_code": False}, "exit_code in the report is not a number"),
        ({"checked_at": None}, "the report has no checked_at"),
        ({"checked_at": iso(NOW + 3600)}, "the time in the report is in the future"),
    ],
)
def test_a_check_with_no_clear_answer_is_unknown(reported, change, reason):
    seen = reported(REPORT | change)
    assert (seen.health, seen.source("drift").reason, seen.value(CHANGED)) == ("unknown", reason, None)


@pytest.mark.parametrize(("hours", "health"), [(25, "healthy"), (27, "unknown")])
def test_a_report_that_nobody_renews_stops_vouching(reported, hours, health):
    assert reported({"checked_at": NOW - hours * 3600, "exit_code": 0}).health == health


@pytest.mark.slow
def test_no_spoiled_report_crashes_the_source_or_turns_drift_green(reported):
    for data, _ in spoiled(REPORT, 120):
        seen = reported(data)
        assert seen.health != "healthy" and seen.value(CHANGED) in (None, 3) and "crashed" not in seen.text, data


def test_a_command_runs_once_per_interval_with_the_home_and_without_our_token(watching, tmp_path):
    script = 'echo "$HERMES_HOME $HERMES_BRIDGE_TELEGRAM_TOKEN" >> "$0"; echo "[1] PRIVATE-TEXT: 4"; exit 1'
    watch = watching(command=["sh", "-c", script, str(tmp_path / "runs; no shell")], every="10m")
    for seconds, runs in ((0, 1), (599, 1), (1, 2)):
        watch.clock.advance(seconds)
        seen = watch.scrape()
        assert (tmp_path / "runs; no shell").read_text().split() == [str(tmp_path / "hermes")] * runs
    assert (seen.value(CHANGED), seen.issues()) == (4, {("config_drift", "")})
    assert "PRIVATE-TEXT" not in seen.text


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["no-such-check"], "the command was not found"),
        ([str(ROOT / "LICENSE")], "the command is not executable"),
        (["head", "-c", "1073741824", "/dev/zero"], "the output is over the 1 MB limit"),
        (["sh", "-c", r"printf '\377\376\330'; exit 1"], "the check ended with 1 but gave no count"),
        (["sh", "-c", "kill -9 $$"], "the check ended with code -9"),
    ],
)
def test_a_broken_command_costs_only_its_own_line(watching, command, reason):
    seen = watching(command=command).scrape()
    assert [(each.name, each.reason) for each in seen.installation.profiles[0].sources.values() if each.is_unread] == [
        ("drift", reason)
    ]


def test_scrapes_go_on_beside_a_hanging_command_and_start_no_second(watching, tmp_path):
    runs, release = tmp_path / "runs", tmp_path / "release"
    watch = watching(
        command=["sh", "-c", 'echo x >> "$0"; until [ -e "$1" ]; do sleep 0.05; done', str(runs), str(release)]
    )
    for _ in range(3):
        assert watch.scrape(wait=False).source("drift").reason == "no answer yet"
        watch.clock.advance(3600)
    release.touch()
    assert watch.scrape().value(CHANGED) == 0
    assert runs.read_text() == "x\n"


@pytest.mark.slow
def test_the_deadline_ends_the_command_and_its_children(tmp_path):
    child = tmp_path / "child"
    with pytest.raises(Unknown, match="timed out"):
        run_command(["/bin/sh", "-c", 'sleep 600 & echo $! > "$0"; wait', str(child)], {}, 2)
    wait_for(lambda: is_gone(child), "the child's end")


def test_a_child_that_holds_the_pipe_does_not_hold_up_the_answer(tmp_path):
    child = tmp_path / "child"
    script = 'sleep 600 & echo $! > "$0"; echo keys_changed=2; exit 1'
    assert run_command(["/bin/sh", "-c", script, str(child)], {}, 200) == (1, b"keys_changed=2\n")
    wait_for(lambda: is_gone(child), "the child's end")


def test_output_in_utf16_is_read(tmp_path):
    code = "import sys; sys.stdout.buffer.write('keys_changed=5\\r\\n'.encode('utf-16')); sys.exit(1)"
    (tmp_path / "config.yaml").touch()
    seen = Watch(tmp_path, now=NOW, drift={"command": [sys.executable, "-IS", "-c", code]}).scrape()
    assert seen.value("hermes_drift_changed_keys") == 5
