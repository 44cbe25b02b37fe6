"""The installed plugin, in a process of its own that stands for a Hermes command line.

with Host(home) as host:                     # installs the plugin if the home lacks it
    host.call("pre_llm_call", turn_id="t1", platform="cli")
    status = wait_for_status(home, lambda status: status.turns)
"""

import json
import subprocess
import sys

from click.testing import CliRunner

from exporter.collect.live_status import live_status
from exporter.commands import plugin
from exporter.hermes.processes import SystemProcesses
from exporter.probes.plugin.files import plugin_folder, status_folder
from tests.support.scraping import Watch
from tests.support.waiting import wait_for

ENABLED = {"plugins": {"enabled": ["hermes-exporter"]}}

# -I -S: nothing but the standard library can be imported.
_HOST = """
import importlib.util, json, sys, types
spec = importlib.util.spec_from_file_location("loaded", sys.argv[1] + "/__init__.py")
module = sys.modules["loaded"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
hooks = {}
module.register(types.SimpleNamespace(register_hook=hooks.__setitem__))
for line in sys.stdin:
    hook, arguments = json.loads(line)
    print(json.dumps(hooks[hook](**arguments) if hook else list(hooks)), flush=True)
"""


def install(home, *flags, listen=None):
    """Copies the files only: with no PATH, no `hermes` is found."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.yaml").touch()
    env = {"PATH": "", "HERMES_BRIDGE_LISTEN": listen}
    done = CliRunner().invoke(plugin.command, ["install", "--home", str(home), *flags], env=env)
    assert done.exit_code == 0, done.output


def process_files(home):
    return sorted(status_folder(home).glob("process-*.json"))


def watch_home(home, **arguments):
    return Watch(home, **{"processes": SystemProcesses(), **arguments})


def status_of(watch):
    return live_status(watch.runner.contexts())


def wait_for_status(home, condition, **arguments):
    watch = watch_home(home, **arguments)
    try:
        return wait_for(
            lambda: status if condition(status := status_of(watch)) else None,
            "the status",
            show=lambda: repr(status_of(watch)),
        )
    finally:
        watch.close()


class Host:
    def __init__(self, home):
        if not plugin_folder(home).exists():
            install(home)
        command = [sys.executable, "-I", "-S", "-c", _HOST, plugin_folder(home)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.hooks = self.call(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def call(self, hook, /, **arguments):
        """What the callback returned."""
        print(json.dumps([hook, arguments]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def whole_turn(self, turn_id):
        self.call("pre_llm_call", turn_id=turn_id, platform="cli")
        self.call("on_session_end", turn_id=turn_id, completed=True)

    def exit(self):
        self.process.communicate(timeout=60)

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()
