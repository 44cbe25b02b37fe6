"""`hermesd`, the monitor that we are measured beside: in an environment of its own, and off the network."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks.home import ROOT
from benchmarks.measure import Cost, cost_of_command, cost_of_request, plain_env, started
from scripts.install_test_tools import cache_folder

VERSION = "2026.9.26"

_NO_NETWORK = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
_COLLECT_ON_REQUEST = """
import pathlib, sys
from hermesd.collector import Collector
collector = Collector(pathlib.Path(sys.argv[1]))
for _ in sys.stdin:
    print(len(collector.collect().sessions), flush=True)
"""


def install() -> Path:
    """The folder of its programs."""
    if subprocess.run([*_NO_NETWORK, "true"]).returncode:
        raise click.ClickException("hermesd is run with no network, which needs `unshare --net`; or use --alone")
    programs = cache_folder() / f"hermesd-{VERSION}" / "bin"
    if not (programs / "hermesd").exists():
        finder = ["sh", str(ROOT / "scripts" / "find-python")]
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        wanted = str(next(pyenv.glob("versions/3.12*/bin/python3"), "python3.12"))
        python = subprocess.check_output(finder, env=os.environ | {"PYTHON": wanted}, text=True).strip()
        subprocess.run([python, "-m", "venv", "--clear", programs.parent], check=True)
        install = [programs / "python", "-m", "pip", "install", "--quiet", f"hermesd=={VERSION}"]
        if subprocess.run([*map(str, install)]).returncode:
            raise click.ClickException("hermesd could not be installed; install Python 3.12, or use --alone")
    return programs


class Hermesd:
    def __init__(self, programs: Path, home: Path) -> None:
        self._programs = programs
        self._home = home
        self._env = plain_env(home.parent)

    def one_shot(self) -> Cost:
        flags = ["--hermes-home", str(self._home), "--snapshot", "--snapshot-format", "json"]
        return cost_of_command([*_NO_NETWORK, self._programs / "hermesd", *flags], self._env)

    @contextmanager
    def resident(self) -> Iterator[Callable[[], Cost]]:
        """Gives a function that measures one refresh."""
        with started([*_NO_NETWORK, self._programs / "python", "-c", _COLLECT_ON_REQUEST, self._home], self._env) as it:
            if not int(it.ask()):
                raise RuntimeError("hermesd found no sessions, so its figures would mean nothing")
            yield lambda: cost_of_request(it.pid, it.ask)
