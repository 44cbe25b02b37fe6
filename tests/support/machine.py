"""A new user's machine: Hermes in ~/.hermes, a terminal, and on PATH nothing but a stand-in service manager.

with Machine(user_home, tmp_path, telegram) as machine:
    machine.run("setup", "--yes", "--use-hermes-bot")        # with no terminal
    with machine.terminal("setup") as terminal:
        terminal.answer("Use a bot of its own?", "n")
        assert terminal.finish() == 0
"""

import contextlib
import io
import json
import os
import shlex
import signal
import sys
from functools import partial
from pathlib import Path

import pexpect
import yaml

from tests.support.homes import copy_home
from tests.support.programs import clean_env, free_port, run_bridge
from tests.support.telegram import TOKEN
from tests.support.telegram_chats import USER


class Terminal(pexpect.spawn):
    def __init__(self, command, env):
        # Tests that were started in the background would pass on their deafness to Ctrl-C.
        hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        super().__init__(
            command[0], command[1:], env=env, cwd=env["HOME"], encoding="utf-8", timeout=60, preexec_fn=hear
        )
        self.logfile_read = io.StringIO()

    @property
    def shown(self):
        return self.logfile_read.getvalue()

    def answer(self, question, typed=""):
        self.expect_exact(question)
        self.expect_exact(": ")
        self.sendline(typed)

    def finish(self):
        self.expect(pexpect.EOF)
        return self.wait()


class Machine:
    def __init__(self, user_home, folder, telegram):
        self.home = copy_home("gateway-0.19.0", user_home, state="killed").rename(user_home / ".hermes")
        (self.home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_HOME_CHANNEL={USER}\n")
        self.config = user_home / ".config/hermes-exporter/config.yaml"
        self.unit = user_home / ".config/systemd/user/hermes-bridge.service"
        self.state = user_home / ".local/state/hermes-exporter"
        self.manager = folder / "manager"
        self.manager.mkdir()
        script = Path(__file__).with_name("manager_program.py")
        for name in ("systemctl", "loginctl", "launchctl", "docker"):
            command = shlex.join(map(str, (sys.executable, "-I", script, self.manager, name)))
            (self.manager / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self.manager / name).chmod(0o755)
        self.env = {
            "PATH": self.manager,
            "HERMES_BRIDGE_TELEGRAM_API_URL": telegram.url,
            **{name: f"127.0.0.1:{free_port()}" for name in ("HERMES_EXPORTER_LISTEN", "HERMES_BRIDGE_LISTEN")},
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for job in self.jobs:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job, signal.SIGKILL)
        violations = self.manager / "violations"
        assert not violations.exists(), violations.read_text()

    @property
    def jobs(self):
        """The process ids of the services that were started and not stopped."""
        return [int(file.read_text()) for file in self.manager.glob("*.pid")]

    @property
    def settings(self):
        return yaml.load(self.config.read_bytes(), yaml.BaseLoader)

    def add_container(self, name, source, command=("gateway", "run"), env=()):
        """As `docker inspect` shows one of Hermes' image."""
        file = self.manager / "containers.json"
        config = {"Image": "nousresearch/hermes-agent", "Cmd": command, "Env": ["HERMES_HOME=/opt/data", *env]}
        mount = {"Type": "bind", "Source": str(source), "Destination": "/opt/data", "RW": True}
        new = {"Name": f"/{name}", "Config": config, "State": {"Running": True}, "Mounts": [mount]}
        file.write_text(json.dumps([*(json.loads(file.read_text()) if file.exists() else ()), new]))

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *words, env=None, exits=0, prefix=()):
        """Its standard output and standard error."""
        done = run_bridge(*words, env=self.env | (env or {}), prefix=prefix)
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stdout + done.stderr

    def terminal(self, *words):
        return Terminal([sys.executable, "-m", "bridge", *map(str, words)], clean_env(self.env))
