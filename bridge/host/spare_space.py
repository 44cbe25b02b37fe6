"""Disk space set aside beside a ledger. A full disk is itself an alert, and `once` has no memory but its files."""

import contextlib
from pathlib import Path
from typing import Any

from exporter.base.store import Problem, Stored

_SIZE = 64 * 1024
_BLOCK = 4096


def save_with_spare_space(stored: Stored[Any]) -> bool:
    """Like `Stored.save`. The reserve is given up for a save that finds no room, and taken back at once."""
    saved = stored.save()
    if stored.path is None or not (saved or stored.problem is Problem.UNSAVED):
        return saved
    reserve = stored.path.with_name(f".{stored.path.stem}.reserve")
    if not saved:
        with contextlib.suppress(OSError):
            reserve.unlink()
            saved = stored.save()
    with contextlib.suppress(OSError):
        _fill(reserve)
    return saved


def _fill(reserve: Path) -> None:
    if not reserve.exists():
        reserve.touch(mode=0o600)
    with reserve.open("ab", buffering=0) as file:
        for _ in range(file.tell(), _SIZE, _BLOCK):
            file.write(bytes(_BLOCK))
