"""Where the outside programs are. A missing one skips the test, which is a failure under CI.

subprocess.run([tool("systemd-analyze"), "verify", unit])
subprocess.run([*compose_command(), "config", "-q"], cwd=ROOT)
subprocess.run([python, "-m", "pip", "install", wheel], env=OUTSIDE_ENV)
"""

import os
import shutil
from pathlib import Path

import pytest

from scripts import install_test_tools

ROOT = Path(__file__).parents[2]
# Both are taken at import, before the fixtures hide the user's folders and proxies. pip needs them.
OUTSIDE_ENV = dict(os.environ)
CACHE = install_test_tools.cache_folder()


def tool(name):
    """The path of prometheus, promtool, prometheus-alertmanager, amtool, systemd-analyze, git, ..."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed; `make test` says how to get it")


def compose_command():
    return install_test_tools.find_compose(CACHE) or pytest.skip("Compose v2 is not installed; see `make test`")


def ntfy_program():
    return install_test_tools.find_ntfy(CACHE) or pytest.skip("the ntfy server is not installed; see `make test`")


def engine_python(version):
    """The interpreter of an installed Hermes engine. Run it through tests.support.gateway_engine."""
    if not install_test_tools.has_engine(CACHE, version):
        pytest.skip(f"Hermes {version} is not installed; `make test` and `make test-fork` install it")
    return CACHE / f"engine-{version}" / "bin" / "python"
