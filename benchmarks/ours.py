"""Our programs on a home, with every local source set up."""

import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.home import ROOT
from benchmarks.measure import Command, Cost, cost_of_command, cost_of_request, free_address, plain_env, started

_NOT_READ = re.compile(r'^hermes_source_state\{.*source="(\w+)".*state="(?:unknown|stale)".*\} 1', re.MULTILINE)
_CALLS = re.compile(r"^hermes_model_calls_total\{.*\} (\S+)", re.MULTILINE)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Serving:
    def __init__(self, pid: int, address: str) -> None:
        self.pid = pid
        self._url = f"http://{address}/metrics"
        self._latest = b""

    def scrape(self) -> None:
        with _DIRECT.open(self._url, timeout=60) as response:
            self._latest = response.read()

    def refresh(self) -> Cost:
        cost = cost_of_request(self.pid, self.scrape)
        if dark := _NOT_READ.findall(self._latest.decode()):
            raise RuntimeError(f"a scrape that did not read {', '.join(dark)} is no measurement")
        return cost

    @property
    def calls(self) -> float:
        """The model calls that the last scrape had counted."""
        return sum(map(float, _CALLS.findall(self._latest.decode())))


class Ours:
    def __init__(self, home: Path) -> None:
        folder = home.parent
        self._state, self._address = folder / "state", free_address()
        self.config = folder / "settings.yaml"
        self.env = plain_env(folder) | {"PYTHONPATH": str(ROOT)}
        exporter = {
            "home": str(home),
            "state_dir": str(self._state),
            "listen": self._address,
            "offline": True,
            "backup": {"directory": str(home / "backups")},
            "budget": {"daily_usd": 100, "monthly_usd": 2000},
            "checks": {"model-server": {"command": ["true"]}},
        }
        bridge = {"state_dir": str(folder / "bridge-state"), "listen": free_address()}
        self.config.write_text(json.dumps({"exporter": exporter, "bridge": bridge}), encoding="utf-8")
        self.forget()

    def forget(self) -> None:
        """As before the first start, but for the drift baseline."""
        shutil.rmtree(self._state, ignore_errors=True)
        subprocess.run(self.command("baseline"), env=self.env, stdout=subprocess.DEVNULL, check=True)

    def command(self, *words: str) -> Command:
        return [sys.executable, "-m", "exporter", *words, "--config", self.config]

    def one_shot(self) -> Cost:
        return cost_of_command(self.command("--once"), self.env)

    @contextmanager
    def resident(self) -> Iterator[Serving]:
        with started(self.command("--log-level", "warning"), self.env) as child:
            serving = Serving(child.pid, self._address)
            while True:
                child.check_running()
                try:
                    serving.scrape()
                    break
                except OSError:
                    time.sleep(0.1)
            yield serving
