"""How `hermes-exporter forget` reaches the process that holds the state folder: by an empty file for each name."""

import contextlib
from pathlib import Path

from exporter.base.state_folder import Role, StateFolder

_PREFIX = "forget-"


def ask_to_forget(folder: Path, name: str) -> None:
    (folder / f"{_PREFIX}{name}").touch(0o600)


def names_to_forget(state: StateFolder) -> list[str]:
    """A process that may not write here follows the requests too, and leaves them for the one that may."""
    names = []
    with contextlib.suppress(OSError):
        for request in state.path.glob(f"{_PREFIX}*") if state.path else ():
            names.append(request.name.removeprefix(_PREFIX))
            if state.held and state.role is not Role.DRY_RUN:
                request.unlink()
    return names
