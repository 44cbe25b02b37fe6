"""Remedies through `fix`, around a made-up gateway. tests/e2e/test_remedies.py has the real one."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from bridge.control.remedies import all_remedies
from exporter.model.issues import KINDS
from tests.support.alerting import home, issue
from tests.support.homes import copy_home, fingerprint, read_only
from tests.support.machine import Machine
from tests.support.phone import Phone
from tests.support.programs import Process, clean_env, run_bridge, start_bridge, start_exporter

pytestmark = pytest.mark.slow

GOOD = "model:\n  default: acme/large-1\n  api_key: PRIVATE-KEY\napprovals:\n  mode: manual\n"
BROKEN = GOOD.replace("  mode", "\tmode") + "PRIVATE-PASTED: 1\n"
GATEWAY = """
import json, os, sys, time
home, state = sys.argv[1:]
own = {"pid": os.getpid(), "argv": [__file__]}
told = own | {"gateway_state": "running", "platforms": {"telegram": {"state": state}}}
for name, content in (("gateway.pid", own), ("gateway_state.json", told)):
    with open(f"{home}/{name}", "w") as file:
        json.dump(content, file)
time.sleep(600)
"""
KILLED_AT_A_STEP = """
import os, runpy, sys
home, left = sys.argv.pop(1), [int(sys.argv.pop(1))]
def hook(event, details):
    writes = event in ("tempfile.mkstemp", "os.chown", "os.chmod", "os.rename", "os.remove")
    if writes and str(details[0]).startswith(home):
        left[0] -= 1
        left[0] < 0 and os.kill(os.getpid(), 9)
sys.addaudithook(hook)
runpy.run_module("bridge", run_name="__main__")
"""


@pytest.fixture
def machine(user_home, tmp_path, telegram):
    with Machine(user_home, tmp_path, telegram) as machine:
        machine.env |= telegram.env
        yield machine
        with suppress(OSError, ValueError):
            os.kill(int((tmp_path / "started").read_text()), signal.SIGKILL)


@pytest.fixture
def gateway_command(machine, tmp_path):
    return [sys.executable, str(machine.write(tmp_path / "gateway.py", GATEWAY)), str(machine.home), "connected"]


def program(machine, path, script):
    machine.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def install_engine(machine, tmp_path, script):
    """The home then names a Hermes on this machine, which is that script."""
    program(machine, tmp_path / "venv/bin/hermes", script)
    for name in ("gateway.pid", "gateway_state.json"):
        content = json.loads((machine.home / name).read_text()) | {"argv": [str(tmp_path / "venv/bin/hermes")]}
        machine.write(machine.home / name, json.dumps(content))


def answer(machine, *, began=0.0, model="acme/large-1"):
    with closing(sqlite3.connect(machine.home / "state.db")) as database, database:
        [(session,)] = database.execute("SELECT id FROM sessions LIMIT 1")
        add = "INSERT INTO messages (session_id, role, finish_reason, timestamp) VALUES (?, ?, ?, ?)"
        database.execute(add, (session, "user", None, time.time() + began))
        database.execute(add, (session, "assistant", "stop", time.time()))
        database.execute("DELETE FROM session_model_usage")
        used = "INSERT INTO session_model_usage (session_id, model, last_seen) VALUES (?, ?, ?)"
        database.execute(used, (session, model, time.time()))


def copies(machine):
    return list(machine.state.rglob("*remedy-*"))


@pytest.fixture
def config(machine):
    """It has worked, and the bridge has seen that."""
    file = machine.write(machine.home / "config.yaml", GOOD)
    answer(machine)
    machine.run("once")
    return file


def test_every_remedy_that_a_kind_names_exists():
    known = set(all_remedies())
    named = {name for kind in KINDS.values() for name in kind.remedies}
    assert "restart" in named and named <= known


def test_the_copy_is_of_a_config_under_which_a_turn_began_and_its_own_model_answered(machine, config):
    def is_kept():
        machine.run("once")
        return "already the last one that worked" in machine.run("fix", "restore-config", exits=2)

    config.write_text(GOOD.replace("large-1", "large-2.5"))
    answer(machine, began=-60, model="large-2-5")
    assert not is_kept()
    answer(machine, model="the/fallback")
    assert not is_kept()
    answer(machine, model="large-2-5")
    assert is_kept()


def test_a_restore_asks_first_tells_no_secret_and_keeps_link_owner_and_mode(machine, config, tmp_path):
    real = config.rename(tmp_path / "config.yaml")
    config.symlink_to(real)
    real.write_text(BROKEN)
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 1234)
    status, before = real.stat(), fingerprint(machine.home)
    assert "Restore config: hermes-bridge fix restore-config" in machine.run("fix")
    assert "add --yes" in machine.run("fix", "restore-config", exits=2)
    with machine.terminal("fix", "restore-config") as terminal:
        terminal.answer("Go on?", "n")
        assert terminal.finish() == 1
    assert fingerprint(machine.home) == before

    said = machine.run("fix", "restore-config", "--yes")
    assert "It differs in: approvals." in said and "PRIVATE" not in said
    [kept] = tmp_path.glob("config.yaml.replaced-*")
    assert config.is_symlink() and (real.read_text(), kept.read_text()) == (GOOD, BROKEN)
    assert {(each.st_mode, each.st_uid, each.st_gid) for each in (status, real.stat(), kept.stat())} == {
        (status.st_mode, status.st_uid, status.st_gid)
    }
    machine.run("once")
    assert "“Restore config” was confirmed in the terminal" in machine.run("history")


def test_a_kill_at_any_step_of_a_restore_leaves_a_whole_config(machine, config):
    left = []
    for step in range(30):
        config.write_text(BROKEN)
        command = [sys.executable, "-c", KILLED_AT_A_STEP, machine.home, str(step), "fix", "restore-config", "--yes"]
        code = subprocess.run(command, env=clean_env(machine.env), capture_output=True).returncode
        left.append(config.read_text())
        assert left[-1] == BROKEN or BROKEN in {each.read_text() for each in machine.home.glob("config.yaml.rep*")}
        if code != -signal.SIGKILL:
            break
    assert code == 0 and len(left) > 6 and set(left[:-1]) == {BROKEN, GOOD}


def test_a_bridge_that_is_killed_in_a_restore_says_so_and_does_not_repeat_it(machine, config, telegram):
    def messages(words):
        return [each for each in telegram.chat.messages if words in each.text]

    config.write_text(BROKEN)
    env = machine.env | telegram.own_env
    command = [sys.executable, "-c", KILLED_AT_A_STEP, machine.home, "6", "run"]
    with Process(command, env=clean_env(env)) as bridge:
        telegram.updates.say("/do restore-config")
        [question] = bridge.wait_for(lambda: messages("Restore config?"))
        confirm = question.buttons["Confirm"]
        telegram.updates.tap(question, "Confirm")
        assert bridge.wait() == -signal.SIGKILL
    before = fingerprint(machine.home)
    with start_bridge("run", env=env) as bridge:
        bridge.wait_for(lambda: messages("the result is unknown"))
        again = telegram.updates.tap(question, data=confirm)
        assert "over" in bridge.wait_for(lambda: telegram.updates.answers.get(again))
    assert config.read_text() == BROKEN and fingerprint(machine.home) == before


def test_the_copy_goes_when_remedies_are_turned_off_and_at_uninstall(machine, config):
    off = {"HERMES_BRIDGE_REMEDIES": "false"}
    assert [each.stat().st_mode & 0o777 for each in copies(machine)] == [0o600]
    machine.run("once", env=off)
    assert not copies(machine) and "turned off" in machine.run("fix", "restore-config", "--yes", env=off, exits=2)
    machine.run("once")
    assert copies(machine)
    machine.run("uninstall", "--yes")
    assert not copies(machine)


def test_where_the_home_is_read_only_no_copy_is_kept_and_the_command_is_given(machine, tmp_path):
    install_engine(machine, tmp_path, "exit 0")
    machine.write(machine.home / "config.yaml", GOOD)
    answer(machine)
    prefix, env = read_only(machine.home), machine.env | {"PATH": f"{machine.manager}:/bin:/usr/bin"}
    assert run_bridge("once", env=env, prefix=prefix).returncode == 0 and not copies(machine)
    done = run_bridge("fix", "restart", "--yes", env=env, prefix=prefix)
    assert done.returncode == 2 and "may not write" in done.stderr and "`hermes gateway restart`" in done.stderr


def test_with_a_broken_config_the_restore_comes_first_and_then_the_restart(machine, config, tmp_path):
    install_engine(machine, tmp_path, "exit 0")
    config.write_text(BROKEN)
    assert "fix restart" not in machine.run("fix").partition("You can also")[0]
    assert "Run this first: hermes-bridge fix restore-config" in machine.run("fix", "restart", exits=2)
    assert "Next: hermes-bridge fix restart" in machine.run("fix", "restore-config", "--yes")


def test_a_command_that_exits_with_0_and_does_nothing_has_failed(machine, tmp_path):
    install_engine(machine, tmp_path, f'echo "$@" > {tmp_path}/words')
    job = {"id": "a1b2", "name": "stock; sync", "prompt": "x", "schedule": {"kind": "interval", "minutes": 60}}
    machine.write(machine.home / "cron/jobs.json", json.dumps({"jobs": [job]}))
    said = machine.run("fix", "pause", "Stock; Sync", "--yes", exits=1)
    assert "❌ Pause job: stock; sync: the job is active, not paused (its command: exit code 0" in said
    assert (tmp_path / "words").read_text() == "cron pause -- a1b2\n"
    assert "no job of that name" in machine.run("fix", "pause", "a1b2; id", "--yes", exits=2)


def test_a_command_is_aimed_at_the_jobs_own_profile(machine, tmp_path):
    install_engine(machine, tmp_path, f'echo "$HERMES_HOME $*" > {tmp_path}/words')
    work = machine.home / "profiles/work"
    machine.write(work / "cron/jobs.json", json.dumps({"jobs": [{"id": "c3d4", "name": "digest"}]}))
    assert "Pause job: digest in work?" in machine.run("fix", "pause", "digest", "--yes", exits=1)
    assert (tmp_path / "words").read_text() == f"{work} --profile work cron pause -- c3d4\n"


def test_a_separate_exporter_is_local_only_if_it_runs_for_this_home(machine, tmp_path):
    install_engine(machine, tmp_path, "exit 1")
    listen, other = machine.env["HERMES_EXPORTER_LISTEN"], copy_home("gateway-0.19.0", tmp_path, state="killed")
    for watched, words in ((machine.home, "add --yes"), (other, f"on {listen}, run `hermes gateway restart`")):
        with start_exporter("--home", watched, env=machine.env) as exporter:
            exporter.wait_for_port(int(listen.partition(":")[2]))
            assert words in machine.run("fix", "restart", "--exporter", f"http://{listen}/metrics", exits=2)


def test_a_gateway_that_ends_at_its_start_is_told(machine, tmp_path):
    install_engine(machine, tmp_path, "exit 1")
    assert "❌ Restart: no new gateway came up (its command: exit code 1" in machine.run(
        "fix", "restart", "--yes", exits=1
    )


def test_a_gateway_of_systemd_is_restarted_by_it(machine, gateway_command):
    unit = f'[Service]\nExecStart={shlex.join(gateway_command)}\nEnvironment="HERMES_HOME={machine.home}"\n'
    machine.write(machine.unit.with_name("hermes-gateway.service"), unit)
    subprocess.run([machine.manager / "systemctl", "--user", "daemon-reload"], check=True)
    for _ in ("while it is down", "while it is up"):
        before = machine.jobs
        assert "the gateway is up and Telegram is connected" in machine.run("fix", "restart", "--yes")
        assert machine.jobs != before


def test_a_gateway_in_a_container_is_restarted_through_docker(machine, gateway_command, tmp_path):
    start = f"{shlex.join(gateway_command)} >/dev/null 2>&1 & echo $! > {tmp_path}/started"
    program(machine, machine.manager / "docker", f'echo "$@" >> {tmp_path}/words; [ "$1" = restart ] && exit; {start}')
    env = {"HERMES_BRIDGE_CONTAINER": "hermes"}
    assert "Telegram is connected" in machine.run("fix", "restart", "--yes", env=env)
    assert (tmp_path / "words").read_text() == "restart -t 60 hermes\nexec hermes hermes -p default gateway start\n"
    machine.write(machine.home / "cron/jobs.json", json.dumps({"jobs": [{"id": "a1b2", "name": "sync"}]}))
    assert "`docker exec hermes hermes cron pause a1b2`" in machine.run("fix", "pause", "sync", env=env, exits=2)


def test_a_bridge_that_is_a_service_starts_the_gateway_outside_its_control_group(machine, gateway_command, tmp_path):
    install_engine(machine, tmp_path, f"echo $$ > {tmp_path}/started; exec {shlex.join(gateway_command)}")
    scope = f'echo "$@" "[$INVOCATION_ID]" > {tmp_path}/words; while [ "$1" != -- ]; do shift; done; shift; exec "$@"'
    program(machine, machine.manager / "systemd-run", scope)
    assert "☑️" in machine.run("fix", "restart", "--yes", env={"INVOCATION_ID": "1", "MANAGERPID": "1"})
    words = (tmp_path / "words").read_text()
    assert words.startswith("--user --scope ") and words.endswith(" gateway run --replace []\n")


@pytest.mark.parametrize(
    ("details", "is_offered"),
    [
        ({"cause": "out_of_credit"}, False),
        ({"cause": "model_gone"}, False),
        ({"cause": "crash"}, False),
        ({"cause": "crash", "updated_at": 1.0}, True),
    ],
)
def test_a_restart_is_offered_only_for_a_cause_that_it_cures(telegram, tmp_path, actions, details, is_offered):
    with Phone(telegram, tmp_path, actions=actions) as phone:
        alert = phone.alert_for(replace(issue("turns_failing"), **details))
        assert [each for each in alert.buttons if "Restart" in each] == ["Restart the gateway"] * is_offered


def test_another_machines_alert_has_the_command_and_no_button(telegram, tmp_path):
    with Phone(telegram, tmp_path) as phone:
        phone.installations = (home(), home(issue("gateway_down"), name="shop", profile="work"))
        [alert] = phone.look_until(lambda: phone.said)
        assert "Restart" not in alert.buttons
        assert alert.text.endswith("Restart: on shop, run hermes -p work gateway restart")
