"""A real gateway dispatches a card to a real worker."""

import json
import time
from contextlib import closing

import psutil
import pytest

from exporter.hermes.processes import SystemProcesses
from tests.support.gateway_engine import both_engines
from tests.support.scraping import Watch
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(config={"kanban": {"dispatch_interval_seconds": 1}})
    gateway.start()
    return gateway


@both_engines
def test_a_working_worker_raises_nothing_and_a_killed_one_is_dead(gateway):
    with gateway.model.held():
        card = json.loads(gateway.cli("kanban", "create", "Prune", "--assignee", "default", "--json").stdout)["id"]
        gateway.wait_for(lambda: gateway.model.started, "the worker's first model call")
        children = psutil.Process(gateway.pid).children()
        (worker,) = (child for child in children if child.environ().get("HERMES_KANBAN_TASK") == card)
        past_grace, processes = time.time() + 10, SystemProcesses()
        with closing(Watch(gateway.home, now=past_grace, processes=processes)) as watch:
            try:
                seen = watch.scrape()
                gateway.kill()  # or it would take the card back within a second
            finally:
                worker.kill()
            assert seen.value("hermes_kanban_tasks", board="default", status="running") == 1
            assert seen.issues("kanban") == set()
            wait_for(lambda: processes.find(worker.pid) is None, "the worker's death")
            assert watch.scrape().issues("kanban") == {("kanban_worker_dead", f"default/{card}")}
