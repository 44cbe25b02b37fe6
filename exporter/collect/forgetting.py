"""How `hermes-exporter forget` reaches the process that holds the state folder: by an empty file for each name."""

import contextlib
import os
from pathlib import Path

from exporter.base.state_folder import Role, StateFolder

_PREFIX = "forget-"


def ask_to_forget(folder: Path, name: str) -> None:
    (folder / f"{_PREFIX}{name}").touch(0o600)


def names_to_forget(state: StateFolder) -> list[str]:
    """A process that may not write here follows the requests too, and leaves them for the one that may."""
    names = []
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(state.path)) if state.path else ():
            if entry.name.startswith(_PREFIX):
                names.append(entry.name.removeprefix(_PREFIX))
                if state.held and state.role is not Role.DRY_RUN:
                    Path(entry).unlink()
    return names
