"""How to start this very installation from outside its environment."""

import os
import site
import subprocess
import sys
from pathlib import Path

import bridge


def start_of(package: str) -> tuple[list[str], dict[str, str]]:
    """The first words of the command for `bridge` or `exporter`, and the variables that it needs."""
    root = Path(bridge.__file__).parents[1]
    called = Path(sys.argv[0]).absolute()
    script = called.with_name(f"hermes-{package}")
    # Set even where it is empty: a `bridge.py` on the service manager's own PYTHONPATH must not shadow ours.
    if called.name == "hermes-bridge" and script.is_file():
        return [str(script)], {"PYTHONPATH": ""}
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    # -P: nor must one in the service's working folder.
    return [sys.executable, "-P", "-m", package], {"PYTHONPATH": "" if installed else str(root)}


def run_own(package: str, *words: str) -> bool:
    """Run one of our commands on this terminal. True if it worked."""
    start, needed = start_of(package)
    return subprocess.run([*start, *words], env=os.environ | needed).returncode == 0
