"""The Hermes plugin of hermes-exporter. It only observes, and writes what it sees to `status/` beside this file.

This folder is copied into a Hermes home and runs in the engine's Python: standard library and relative imports only.
"""

import contextlib
from pathlib import Path
from typing import Any


def register(ctx: Any) -> None:
    with contextlib.suppress(Exception):
        from .hooks import attach

        attach(ctx, Path(__file__).parent)
