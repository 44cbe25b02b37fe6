"""Real processes as workers, on a board that the real dispatcher filled."""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import time

import psutil
import pytest

from bridge.demo.scenes import DemoStage
from exporter.hermes.processes import SystemProcesses
from exporter.sources.gateway import demo as gateway_scene
from exporter.sources.kanban.demo import ORCHARD, WORKER, populate
from tests.support.gateway_engine import both_engines
from tests.support.scraping import scrape_home, scrape_stage
from tests.support.waiting import wait_for

ROLES = ("alive", "retitled", "killed", "zombie", "swapped", "remote")

PREAMBLE = """
import json, os
from hermes_cli import kanban_db as kb
try:
    from hermes_cli import kanban_db_dispatch as dispatcher
    from hermes_cli.kanban_db_connect import connect
except ImportError:
    dispatcher, connect = kb, kb.connect
connection = connect()
"""
CREATE = f"""{PREAMBLE}
print(json.dumps({{role: kb.create_task(connection, title=role, assignee="default") for role in {ROLES}}}))
"""
DISPATCH = f"""{PREAMBLE}
cards, pids = json.loads(os.environ["CARDS"]), json.loads(os.environ["PIDS"])
kb.claim_task(connection, cards["remote"], claimer="other-box:812")
dispatcher._set_worker_pid(connection, cards["remote"], pids["remote"])
while kb.list_tasks(connection, status="ready"):
    dispatcher.dispatch_once(connection, spawn_fn=lambda task, *_, **__: pids[task.title], max_in_progress=20)
"""


@contextlib.contextmanager
def worker(*arguments, **environment):
    command = ["sh", "-c", "echo up; read line", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={"PATH": os.defpath, **environment}, **pipes) as process:
        process.stdout.readline()
        yield process


@pytest.fixture(scope="module")
def dispatched(engine, tmp_path_factory):
    home = tmp_path_factory.mktemp("board") / "hermes"
    home.mkdir()
    (home / "config.yaml").write_text("{}")
    cards = json.loads(engine.run_python(CREATE, home).splitlines()[-1])
    with contextlib.ExitStack() as stack:
        commands = {role: ("hermes", "chat", "-q", f"work kanban task {card}") for role, card in cards.items()}
        commands |= {"retitled": ("hermes",), "swapped": commands["alive"]}
        workers = {role: stack.enter_context(worker(*command)) for role, command in commands.items()}
        pids = {role: process.pid for role, process in workers.items()}
        first_pids = pids | {"swapped": stack.enter_context(worker()).pid}
        engine.run_python(DISPATCH, home, env={"CARDS": json.dumps(cards), "PIDS": json.dumps(first_pids)})
        time_of_dispatch = time.time()
        # No test can make the kernel reuse a pid, so the rows are pointed at the other card's worker.
        with contextlib.closing(sqlite3.connect(home / "kanban.db")) as database, database:
            for table in ("tasks", "task_runs"):
                swap = (pids["swapped"], first_pids["swapped"])
                database.execute(f"UPDATE {table} SET worker_pid = ? WHERE worker_pid = ?", swap)
        for role in ("killed", "zombie", "remote"):
            workers[role].kill()
        workers["killed"].wait()
        workers["remote"].wait()
        wait_for(lambda: psutil.Process(pids["zombie"]).status() == psutil.STATUS_ZOMBIE)
        yield home, cards, time_of_dispatch


def dead_roles(home, cards, now, processes):
    issues = scrape_home(home, now=now, processes=processes).issues("kanban")
    assert {kind for kind, _ in issues} <= {"kanban_worker_dead"}
    return {role for role, card in cards.items() if ("kanban_worker_dead", f"default/{card}") in issues}


@both_engines
def test_gone_zombie_and_swapped_workers_are_dead_and_the_others_are_not(dispatched):
    home, cards, then = dispatched
    assert dead_roles(home, cards, then + 200, SystemProcesses()) == {"killed", "zombie", "swapped"}


@both_engines
def test_a_young_run_is_not_judged(dispatched):
    home, cards, then = dispatched
    assert dead_roles(home, cards, then + 5, SystemProcesses()) == set()


@both_engines
def test_from_a_container_with_the_hosts_name_no_worker_is_dead(dispatched, tmp_path):
    home, cards, then = dispatched
    stage = DemoStage(tmp_path, then + 200)
    gateway_scene.populate(stage)
    shutil.copy(home / "kanban.db", stage.home)
    container = type(stage.processes)(socket.gethostname())
    container.add(1, 10**12, then)
    assert dead_roles(stage.home, cards, stage.now, container) == set()


@pytest.mark.parametrize(
    ("arguments", "environment", "started_ago", "dead"),
    [
        (["hermes"], {"HERMES_KANBAN_TASK": "t_0f0f0f0f"}, 7200, True),
        (["hermes"], {}, 60, False),
        (None, None, 60, False),
        (["vim"], {}, 60, True),
        (["wrapper"], {}, 7200, False),
    ],
)
def test_a_process_with_no_marker_in_its_arguments(tmp_path, arguments, environment, started_ago, dead):
    stage = DemoStage(tmp_path, 1798200000)
    gateway_scene.populate(stage)
    populate(stage)
    process = stage.processes.add(WORKER, 5, stage.now - started_ago)
    process.arguments, process.environment = arguments, environment
    assert bool(scrape_stage(stage).issues("kanban")) == dead


@pytest.mark.parametrize(("recorded_later", "dead"), [(45, False), (-60, True)])
def test_on_macos_a_worker_recorded_after_sleep_is_alive(tmp_path, recorded_later, dead):
    stage = DemoStage(tmp_path, 1798200000)
    gateway_scene.populate(stage)
    populate(stage)
    started_at = stage.now - 7200
    stage.processes.add(WORKER, started_at * 100, started_at)
    with stage.database(ORCHARD) as database:
        database.execute("ALTER TABLE tasks ADD COLUMN worker_started_at")
        database.execute("UPDATE tasks SET worker_started_at = ?", (str((started_at + recorded_later) * 100),))
    assert bool(scrape_stage(stage).issues("kanban")) == dead
