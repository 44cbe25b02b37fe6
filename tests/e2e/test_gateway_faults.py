"""A real gateway is made to fail, and its owner gets one alert and one recovery each time."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.gateway_engine import FORK, both_engines
from tests.support.owner import Owner

pytestmark = both_engines

SPAWNER = """
import pathlib, subprocess, sys, time
children = [subprocess.Popen(["cat"], stdin=subprocess.PIPE) for _ in range(40)]
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(env={"HERMES_GATEWAY_MAX_STARTS": "100"})  # at 0 it would not record its starts
    gateway.start()
    return gateway


@pytest.fixture
def owner(gateway):
    with closing(Owner(gateway, gateway={"frozen_after": "1d"})) as owner:
        owner.is_left_alone()
        yield owner


def edit_jobs(gateway, change):
    file = gateway.home / "cron/jobs.json"
    new = file.with_suffix(".new")
    new.write_text(json.dumps({"jobs": change(json.loads(file.read_text())["jobs"])}))
    new.replace(file)


def test_a_job_that_loses_its_script_then_its_skill_then_its_schedule(gateway, owner):
    script = gateway.home / "scripts/collect.sh"
    script.parent.mkdir(exist_ok=True)
    script.write_text("echo PRIVATE; exit 1\n")
    made = "create_job(prompt='PRIVATE', name='digest', schedule='every 1h', script='collect.sh', deliver='local')"
    job = gateway.run_python(f"from cron.jobs import create_job; print({made}['id'])").split()[-1]
    assert gateway.run_cron_job(job)["last_status"] == "ok"
    alert = owner.is_alerted(("cron_hollow", job))
    assert "ran incomplete: digest (script)" in alert and job in alert

    script.write_text("echo '## Script Error'\n")
    gateway.run_cron_job(job)
    assert "no longer runs incomplete: digest" in owner.is_relieved()

    edit_jobs(gateway, lambda jobs: [jobs[0] | {"skills": ["absent"]}])
    assert gateway.run_cron_job(job)["last_status"] == "ok"
    assert "ran incomplete: digest (skill)" in owner.is_alerted(("cron_hollow", job))
    assert owner.seen.value("hermes_cron_runs_total", status="completed") == 3
    edit_jobs(gateway, lambda jobs: [jobs[0] | {"enabled": False, "skills": []}])
    owner.is_relieved()

    gateway.run_cron_job(job)
    edit_jobs(gateway, lambda jobs: [jobs[0] | {"schedule": {}, "next_run_at": None}])
    gateway.run_python("from cron.jobs import get_due_jobs; assert get_due_jobs() == []")
    assert "will never run: digest" in owner.is_alerted(("cron_unscheduled", job))
    assert gateway.cli("cron", "edit", job, "--schedule", "every 1h").returncode == 0  # as the alert advises
    owner.is_relieved()

    with closing(Owner(gateway, gateway={"frozen_after": "1d"}, cron={"expect": {"digest": "1h"}})) as waiting:
        waiting.is_left_alone()
        edit_jobs(gateway, lambda _: [])
        waiting.clock.ahead += 3600
        assert "missed your deadline: digest (deleted" in waiting.is_alerted(("cron_missed", job))


@pytest.mark.parametrize(
    ("addition", "reason"),
    [
        ("display:\n\tcompact: PRIVATE\n", "syntax"),
        ("timezone: Europe/Berln\n", "timezone"),
        ("x: 1\nx: 2\n", "repeated key"),
    ],
)
def test_a_config_that_the_engine_cannot_use(gateway, owner, engine, addition, reason):
    file = gateway.home / "config.yaml"
    good = file.read_text()
    file.write_text(good + addition)
    try:
        if reason == "repeated key" and engine != FORK:
            assert gateway.run_python("from hermes_cli.config import load_config; print(load_config()['x'])") == "2"
            owner.is_left_alone()
            return
        owner.is_alerted(("config_invalid", ""))
        assert owner.seen.issue("config_invalid").reason == reason
    finally:
        file.write_text(good)
    assert "can use its config again" in owner.is_relieved()


def test_the_details_tell_of_a_slot_that_the_engine_skipped(gateway, owner):
    gateway.add_cron_job("late", script="true")
    edit_jobs(gateway, lambda jobs: [jobs[0] | {"next_run_at": "2020-01-01T00:00:00+00:00"}])
    assert gateway.cli("cron", "tick").returncode == 0
    gateway.wait_for(lambda: "late skipped a scheduled run" in owner.look().screen, "the detail")
    owner.is_left_alone()
    edit_jobs(gateway, lambda _: [])


def test_chats_that_the_database_refuses(gateway, owner):
    def run(statement):
        with closing(sqlite3.connect(gateway.home / "state.db", timeout=30)) as database:
            database.execute(statement)

    gateway.ask("hello")
    run("CREATE TRIGGER refuse BEFORE INSERT ON messages BEGIN SELECT RAISE(FAIL, 'PRIVATE'); END")
    try:
        gateway.say("PRIVATE")
        assert "Chats are not being saved" in owner.is_alerted(("database_unwritable", ""))
    finally:
        run("DROP TRIGGER refuse")
    gateway.ask("hello")
    owner.is_relieved()


def test_the_owners_check_of_a_model_server_that_goes_away(gateway):
    with closing(Owner(gateway, checks={"model": {"url": f"{gateway.model.url}/v1/models", "every": "1s"}})) as owner:
        owner.is_left_alone()
        with gateway.model.outage():
            assert "Your check fails: model (no connection)" in owner.is_alerted(("check_failed", "model"))
        assert "no longer fails: model" in owner.is_relieved()


def test_children_that_outstay_ten_minutes(gateway, owner, tmp_path):
    (tmp_path / "spawn.py").write_text(SPAWNER)
    gateway.say(f"RUN {gateway.engine.python} {tmp_path}/spawn.py {tmp_path}/end")

    def children():
        owner.clock.ahead = 60 - owner.clock.ahead  # the table is walked once a minute
        return owner.look().value("hermes_gateway_children")

    try:
        gateway.wait_for(lambda: children() > 40, "the children")
        owner.is_left_alone()
        owner.clock.ahead = 660
        assert "leaves programs running" in owner.is_alerted(("gateway_children_many", ""))
        assert owner.seen.value("hermes_gateway_children_resident_memory_bytes") > 40 * 100_000
        assert (
            0
            < owner.seen.value("hermes_host_memory_available_bytes")
            < owner.seen.value("hermes_host_memory_total_bytes")
        )
    finally:
        (tmp_path / "end").touch()
    gateway.wait_for(lambda: gateway.state()["active_agents"] == 0, "the end of the turn")
    owner.clock.ahead += 60
    owner.is_relieved()


def test_a_stop_on_purpose_and_a_start_without_the_platform(gateway, owner):
    gateway.ask("PRIVATE")
    gateway.stop()
    alert = owner.is_alerted(("gateway_down", ""))
    assert "Gateway was stopped" in alert and "errors.log" not in alert

    files = {file: file.read_text() for file in (gateway.home / ".env", gateway.home / "config.yaml")}
    (gateway.home / ".env").write_text("")
    gateway.configure({"platforms": None})
    gateway.start(telegram=False)
    gateway.wait_for(lambda: owner.look().value("hermes_gateway_heartbeat_timestamp_seconds"), "a heartbeat")
    owner.clock.ahead += 121
    messages = owner.messages_once(("platform_missing", "telegram"))
    assert sum("Platform is missing: telegram" in message for message in messages) == 1, messages
    assert owner.seen.health == "critical" and "Telegram" in owner.seen.screen

    for file, text in files.items():
        file.write_text(text)
    owner.clock.ahead = 0
    gateway.restart()
    assert "no longer missing: telegram" in owner.is_relieved()


def test_planned_restarts_are_no_loop(gateway, owner):
    """It follows the three starts above."""
    for _ in range(2):
        gateway.process.send_signal(signal.SIGUSR1)  # what `hermes gateway restart` sends under a service manager
        assert gateway.process.wait() == 75
        assert (owner.look().issues(), owner.seen.source("gateway").reason) == (set(), "restarting")
        gateway.start()
    starts = (gateway.home / "gateway-starts.log").read_text().split()
    assert len(starts) == 5
    owner.is_left_alone()
