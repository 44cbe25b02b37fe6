"""The Compose stack without Docker.

checkout = Checkout(tmp_path)                      # a copy of what the stack mounts
checkout.setup(home, token=TOKEN)                  # the one documented step
with LocalStack(checkout, image, env={...}) as stack:
    stack.get("prometheus", "/-/ready")

Each service runs its own command, environment and settings files, as `compose config` gives them. Three things are
rewritten: the paths that the service mounts, the addresses of the services, and every wait, which becomes a second.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx

from tests.support.programs import Process, free_port
from tests.support.tools import ROOT, compose_command, tool

PORTS = {"exporter": 19119, "bridge": 19120, "prometheus": 9090, "alertmanager": 9093}
_WAITS = re.compile(r"\b(for|keep_firing_for|scrape_interval|scrape_timeout|evaluation_interval|group_\w+): \d+[sm]\b")
# Silence is a fault only after minutes, and a loaded machine must not look like one.
_LONG_WAITS = ("monitor.yml",)


class Checkout:
    def __init__(self, folder):
        self.path = folder / "checkout"
        for name in ("deploy", "grafana"):
            shutil.copytree(ROOT / name, self.path / name, ignore=shutil.ignore_patterns("secrets", "__pycache__"))
        for name in ("docker-compose.yml", "docker-compose.single.yml"):
            shutil.copy(ROOT / name, self.path)

    def _run(self, command, env=None, stdin=""):
        env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **(env or {})}
        return subprocess.run(command, cwd=self.path, env=env, input=stdin, capture_output=True, text=True)

    def setup(self, home, *flags, token="", zone="UTC"):
        return self._run(["sh", "deploy/setup.sh", *flags], {"HERMES_HOME": str(home), "TZ": zone}, token)

    def compose(self, *args):
        return self._run([*compose_command(), *args])

    def config(self):
        done = self.compose("config", "--format", "json")
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def secret(self, name):
        return (self.path / "deploy" / "secrets" / name).read_text()

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))


class LocalStack(contextlib.ExitStack):
    """All but Grafana. `env` is added to the environment of our two programs."""

    def __init__(self, checkout, image, env):
        super().__init__()
        self.config = checkout.config()
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in PORTS}
        self.processes = {}
        self._checkout, self._image, self._env = checkout, image, env

    def __enter__(self):
        try:
            for name in PORTS:
                self._start(name, self.config["services"][name])
        except BaseException:
            self.close()
            raise
        return self

    @property
    def output(self):
        return "\n".join(f"== {name}\n{process.output[-3000:]}" for name, process in self.processes.items())

    def request(self, method, service, path, **options):
        url = f"http://{self.addresses[service]}{path}"
        if service == "alertmanager":
            options.setdefault("auth", ("admin", self._checkout.secret("alertmanager-password")))
        return httpx.request(method, url, timeout=30, verify=False, trust_env=False, **options)

    def get(self, service, path):
        return self.request("GET", service, path)

    def _start(self, name, service):
        folder = self._checkout.path.with_name(name)
        folder.mkdir()
        local = self._mount(service, folder)
        if "build" in service:
            program, env = [], self._image.env | service["environment"]
            env = {key: self._image.local(local(value)) for key, value in env.items()} | self._env
        else:
            program, env = self._program(name), {"PATH": os.environ["PATH"], **service.get("environment", {})}
        process = Process([*program, *map(local, service["command"])], env=env, cwd=folder)
        self.processes[name] = self.enter_context(process)
        kind, *check = service["healthcheck"]["test"]
        assert kind == "CMD"
        check = [
            self._image.local(local(word).replace(f"127.0.0.1:{PORTS[name]}", self.addresses[name])) for word in check
        ]
        process.wait_for_port(int(self.addresses[name].partition(":")[2]))
        process.wait_for(lambda: self._passes(check, env), f"the health check of {name}")

    def _passes(self, check, env):
        if check[0] == "wget":  # the image's own; this machine need not have one
            return httpx.get(check[-1], verify=False, trust_env=False, timeout=30).is_success
        if check[0] == "amtool":
            tool("amtool")
        return subprocess.run(check, env=env, capture_output=True).returncode == 0

    def _program(self, name):
        if name == "alertmanager":
            return [tool("prometheus-alertmanager")]
        version = subprocess.run([tool("prometheus"), "--version"], capture_output=True, text=True)
        is_old = "version 2." in version.stdout + version.stderr
        # What Prometheus 3, the stack's, does by default.
        return [tool("prometheus"), *(["--enable-feature=expand-external-labels"] if is_old else [])]

    def _mount(self, service, folder):
        """Returns the function that turns the container's paths and addresses into local ones."""
        places = {f"{other}:{port}": self.addresses[other] for other, port in PORTS.items()}
        places |= {f"0.0.0.0:{port}": self.addresses[other] for other, port in PORTS.items()}
        for secret in service.get("secrets", ()):
            places[f"/run/secrets/{secret['source']}"] = self.config["secrets"][secret["source"]]["file"]
        for volume in service["volumes"]:
            own = folder / volume["target"].strip("/").replace("/", "-")
            if volume["type"] == "volume":
                own.mkdir()
            elif Path(volume["source"]).is_relative_to(self._checkout.path):
                shutil.copytree(volume["source"], own)
            else:
                own = volume["source"]
            places[volume["target"]] = str(own)
        pattern = re.compile(r"(?:(?<![\w/])|(?<=//))(?:" + "|".join(map(re.escape, places)) + r")(?![\w-])")

        def local(text):
            return pattern.sub(lambda found: places[found[0]], text)

        for file in folder.rglob("*.y*ml"):
            text = local(file.read_text())
            file.write_text(text if file.name in _LONG_WAITS else _WAITS.sub(r"\1: 1s", text))
        return local
