"""Starts the installed commands, even where another `bridge.py` or `exporter.py` comes first on Python's path.

It is installed beside the two packages, as `hermes_exporter_launcher`, to load before either name is looked up.
"""

import importlib
import os
import sys
from pathlib import Path


def _run(package: str) -> None:
    ours = [folder for folder in sys.path if os.access(Path(folder, "exporter/console/launcher.py"), os.F_OK)]
    sys.path, usual = ours + sys.path, sys.path
    for name in ("exporter", "bridge"):
        importlib.import_module(name)
    sys.path = usual
    importlib.import_module(f"{package}.cli").main()


def exporter() -> None:
    _run("exporter")


def bridge() -> None:
    _run("bridge")
