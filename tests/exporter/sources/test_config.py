import os
import tempfile
import time
from pathlib import Path

import pytest

from exporter.probes.gateway.files import parse_heartbeat
from tests.support.gateway_engine import both_engines
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
OWNER = 1234


def reason_for(tmp_path, content, version="0.19.0"):
    home = copy_home(f"gateway-{version}", tmp_path)
    (home / "config.yaml").write_bytes(content)
    seen = scrape_home(home)
    assert seen.source("config").state == "ok" and "PRIVATE" not in seen.text
    return seen.issue("config_invalid").reason if seen.issues("config") else None


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"model:\n\tdefault: PRIVATE\n", "syntax"),
        (b"- PRIVATE\n", "syntax"),
        ("model: x".encode("utf-16"), "syntax"),
        (b"timezone: Europe/Berln\n", "timezone"),
        (b"timezone: +2\n", "timezone"),
        (b"timezone: ../PRIVATE\n", "timezone"),
        (b"\xef\xbb\xbftimezone: ' Europe/Berlin '\r\nmemory:\r\n", None),
        (b"timezone: ${ZONE}\n", None),
        (b"timezone: ''\n", None),
        (b"", None),
    ],
)
def test_a_config_is_invalid_only_if_hermes_cannot_use_it(tmp_path, content, reason):
    assert reason_for(tmp_path, content) == reason


@pytest.mark.parametrize(
    ("version", "content", "reason"),
    [
        ("0.22.2", b"a:\n  - b: 1\n    'b': 2\n", "repeated key"),
        ("0.19.0", b"a:\n  - b: 1\n    'b': 2\n", None),
        ("0.22.2", b"a: &a {b: 1}\nc: {<<: *a, b: 2}\n", None),
    ],
)
def test_a_repeated_key_counts_where_the_engine_refuses_it(tmp_path, version, content, reason):
    assert reason_for(tmp_path, content, version) == reason


@pytest.mark.parametrize(("logged_after", "issues"), [(5, {("config_invalid", "")}), (-5, set())])
def test_the_engines_own_refusal_of_the_present_file_counts_whatever_its_version(tmp_path, logged_after, issues):
    home = copy_home("gateway-0.19.0", tmp_path)
    (home / "config.yaml").write_text("a: 1\na: 2\n")
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + logged_after))
    line = "Failed to process config.yaml — falling back to .env / gateway.json values. PRIVATE"
    (home / "logs/errors.log").write_text(f"{stamp},000 WARNING gateway.config: {line}\n")
    assert scrape_home(home, log_timezone="UTC").issues("config") == issues


def test_a_config_past_our_own_limits_is_unknown_and_not_invalid(tmp_path):
    home = copy_home("gateway-0.19.0", tmp_path)
    (home / "config.yaml").write_text("a: " + "[" * 200 + "]" * 200)
    seen = scrape_home(home)
    assert (seen.source("config").state, seen.issues("config")) == ("unknown", set())


def test_a_section_is_dated_when_its_values_change_and_a_broken_file_changes_nothing(tmp_path):
    home = copy_home("gateway-0.19.0", tmp_path)
    watch = Watch(home, state_dir=tmp_path / "state")

    def changed(text):
        (home / "config.yaml").write_text(text)
        rows = watch.scrape().rows("hermes_config_section_changed_timestamp_seconds")
        return {row.label("section") for row in rows}

    assert changed("model: {default: big-1, provider: custom}\nagent: {a: 1}\n") == set()
    assert watch.scrape().value("hermes_config_model_info", provider="custom", model="big-1") == 1
    assert changed("\tbroken") == set()
    assert changed("_config_version: 3\nagent: {a: 1}\nmodel: {provider: custom, default: big-1}\n") == set()
    watch = watch.restarted()
    assert changed("model: {provider: custom, default: big-1}\nmemory: {}\n") == {"agent", "memory"}


@as_root
@pytest.mark.parametrize(
    ("name", "user", "group", "mode", "severity"),
    [
        ("cron/jobs.json", 0, 0, 0o600, "critical"),
        ("cron", 0, 0, 0o700, "critical"),
        ("cron/.tick.lock", 0, 0, 0o644, "critical"),
        ("auth.json", 77, 77, 0o640, "critical"),
        ("logs/agent.log", 0, 0, 0o644, "warning"),
        ("cron/jobs.json", 0, 0, 0o644, None),
        ("auth.json", 0, OWNER, 0o640, None),
        ("auth.json", OWNER, 0, 0o600, None),
    ],
)
def test_a_file_is_unreadable_if_it_is_anothers_and_closed_to_the_owner(tmp_path, name, user, group, mode, severity):
    home = copy_home("stores-0.19.0", tmp_path)
    (home / name).parent.mkdir(exist_ok=True)
    (home / name).touch()
    for path in (home, *home.rglob("*")):
        os.chown(path, OWNER, OWNER)
    for path in (home / name, *(home / name).rglob("*")):
        os.chown(path, user, group)
        path.chmod(mode)
    found = [(each.subject, each.severity) for each in scrape_home(home).installation.issues if each.source == "config"]
    assert found == ([(name, severity)] if severity else [])


@as_root
def test_nothing_is_closed_to_a_gateway_that_runs_as_root(tmp_path):
    home = copy_home("gateway-0.19.0", tmp_path)
    os.chown(home, OWNER, OWNER)
    (home / "state/gateway.heartbeat").chmod(0o600)
    watch = Watch(home, now=parse_heartbeat((home / "state/gateway.heartbeat").read_bytes()).at)
    assert watch.scrape().issues("config") == set()
    watch.clock.advance(3600)
    assert ("file_unreadable", "cron") in watch.scrape().issues("config")


@as_root
@both_engines
def test_the_engine_cannot_read_the_jobs_that_it_made_under_sudo_until_they_are_given_back(engine):
    as_owner = f"""
        import os
        from cron.jobs import load_jobs
        load_jobs()
        os.setuid({OWNER})
        try:
            print(len(load_jobs()))
        except (RuntimeError, OSError):
            print("refused")
    """
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        Path(folder).chmod(0o755)
        home = Path(folder, "home")
        (home / "cron").mkdir(parents=True)
        engine.run_python("from cron.jobs import create_job; create_job(prompt='x', schedule='every 1h')", home)
        for path in {home, *home.rglob("*")} - {home / "cron/jobs.json"}:
            os.chown(path, OWNER, OWNER)
        assert engine.run_python(as_owner, home) == "refused"
        assert scrape_home(home).issues("config") == {("file_unreadable", "cron/jobs.json")}
        os.chown(home / "cron/jobs.json", OWNER, -1)
        assert (scrape_home(home).issues("config"), engine.run_python(as_owner, home)) == (set(), "1")


def test_a_config_that_is_moved_away_and_back_has_not_changed(tmp_path):
    file = copy_home("gateway-0.19.0", tmp_path) / "config.yaml"
    watch = Watch(file.parent)
    for move in (lambda: None, lambda: file.rename(tmp_path / "away"), lambda: (tmp_path / "away").rename(file)):
        move()
        assert watch.scrape().rows("hermes_config_section_changed_timestamp_seconds") == []
    watch.close()
