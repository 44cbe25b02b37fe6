'''The real Hermes engine, for values that must come from it and not from our own output. It runs off the network.

count = run_engine_python("""
    from cron.jobs import load_jobs
    print(len(load_jobs()))
""", home)                                   # returns what it printed; the engine may write to the home

@both_engines                                # the second run is marked `fork`
def test_something(engine, tmp_path):
    engine.cli(home, "cron", "list").stdout
    engine.run_python(code, home)
'''

import subprocess
import textwrap
from dataclasses import dataclass

import pytest

from tests.support.gateway_network import Isolation
from tests.support.tools import engine_python


@dataclass(frozen=True)
class Engine:
    version: str

    @property
    def python(self):
        return engine_python(self.version)

    def env(self, home):
        user_folder = home.with_name(f"{home.name}-user")  # the engine keeps its token locks under HOME
        user_folder.mkdir(exist_ok=True)
        return {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "HOME": str(user_folder),
            "HERMES_HOME": str(home),
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
            "HERMES_GATEWAY_MAX_STARTS": "0",  # no back-off after quick restarts
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def run(self, home, *args, env=None, ports=(), timeout=180):
        """Run the engine's Python with `args`. It can reach only the loopback `ports`."""
        with Isolation(ports) as isolation:
            full_env = self.env(home) | (env or {}) | isolation.env
            return subprocess.run(
                isolation.command([self.python, *args]),
                env=full_env,
                cwd=full_env["HOME"],
                pass_fds=isolation.fds,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=timeout,
            )

    def cli(self, home, *args, **options):
        return self.run(home, "-m", "hermes_cli.main", *args, **options)

    def run_python(self, code, home, **options):
        done = self.run(home, "-c", textwrap.dedent(code), **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


OFFICIAL = Engine("0.19.0")
FORK = Engine("0.22.2")

both_engines = pytest.mark.parametrize(
    "engine",
    [pytest.param(OFFICIAL, id=OFFICIAL.version), pytest.param(FORK, id=FORK.version, marks=pytest.mark.fork)],
    indirect=True,
    scope="module",
)


def run_engine_python(code, home, engine=OFFICIAL, **options):
    return engine.run_python(code, home, **options)
