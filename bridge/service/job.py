"""What a service manager is to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BAD_SETTINGS = 2
"""The exit status that no retry mends. Under `HERMES_SUPERVISED`, a fault that may pass has another."""


@dataclass(frozen=True)
class Job:
    name: str
    description: str
    command: tuple[str, ...]
    environment: Mapping[str, str]
    secrets: tuple[str, ...]
    """Names of the variables that it needs, but that a file which all may read must not hold."""
    secrets_file: Path
    every: int | None = None
    """Seconds between runs; `None` for one that stays running."""


class Printout(NamedTuple):
    file: str
    steps: list[str]
