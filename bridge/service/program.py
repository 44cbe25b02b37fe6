"""How to start this very installation from outside its environment."""

import site
import sys
from pathlib import Path

import bridge


def start_of(package: str) -> tuple[list[str], dict[str, str]]:
    """The first words of the command for `bridge` or `exporter`, and the variables that it needs."""
    called = Path(sys.argv[0]).absolute()
    script = called.with_name(f"hermes-{package}")
    if called.name == "hermes-bridge" and script.is_file():
        return [str(script)], {}
    root = Path(bridge.__file__).parents[1]
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    # -P: a `bridge` in the service's working folder must not shadow ours.
    return [sys.executable, "-P", "-m", package], {} if installed else {"PYTHONPATH": str(root)}
