import os
import plistlib
import subprocess

import pytest

from exporter.service.job import ServiceJob
from exporter.service.manager import Launchd
from tests.support.machine import Machine

pytestmark = pytest.mark.slow


@pytest.fixture(params=["gui", "user"])
def mac(request, user_home, tmp_path, telegram, monkeypatch):
    with Machine(user_home, tmp_path, telegram) as machine:
        monkeypatch.setenv("PATH", str(machine.manager))
        if request.param == "user":
            (machine.manager / "ssh").touch()
        yield machine, f"{request.param}-{os.getuid()}"


def test_our_agent_is_loaded_anew_in_the_domain_that_there_is_and_removed(mac):
    (machine, domain), manager = mac, Launchd()
    job = ServiceJob("hermes-bridge", "", ("/bin/sleep", "600"), {"A": "b"}, (), machine.config)
    file = machine.write(manager.files(job.name)[0], manager.render(job))
    assert manager.is_running() and manager.words(file)[-3:] == ["/bin/sleep", "600", "A=b"]
    manager.restart(job.name)
    [first] = machine.jobs
    manager.restart(job.name)
    assert machine.jobs not in ([], [first]) and (machine.manager / f"{domain}-local.hermes-bridge.pid").exists()
    (machine.manager / "ssh").unlink(missing_ok=True)
    manager.remove(job.name)
    assert (machine.jobs, file.exists()) == ([], False)


def test_a_gateway_is_restarted_whether_or_not_its_stop_unloaded_it(mac):
    (machine, domain), manager, jobs = mac, Launchd(), set()
    plist = {
        "Label": "ai.hermes.gateway",
        "ProgramArguments": ["/bin/sleep", "600"],
        "EnvironmentVariables": {"HERMES_HOME": str(machine.home)},
        "LimitLoadToSessionType": ["Aqua", "Background"],
    }
    machine.write(manager.files("")[0].with_name("ai.hermes.gateway.plist"), plistlib.dumps(plist).decode())
    for _ in ("unloaded", "loaded"):
        subprocess.run(["launchctl", *manager.gateway_restart(machine.home)[1:]], check=True)
        jobs.add(int((machine.manager / f"{domain}-ai.hermes.gateway.pid").read_text()))
    assert len(jobs) == 2 and len(machine.jobs) == 1
